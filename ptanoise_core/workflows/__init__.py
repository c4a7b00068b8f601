"""Analyses that take several runs: ranking, diagnosis, model selection, the array."""
