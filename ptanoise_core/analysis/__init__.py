"""What is derived from posterior draws."""
