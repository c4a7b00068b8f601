"""Results in words, and the HTML report."""
