"""The run store: runs, data sets and bundles on disk."""
