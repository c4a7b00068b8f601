"""Files that already hold residuals."""
