"""Evidences and Bayes factors, and which of them may be compared."""
