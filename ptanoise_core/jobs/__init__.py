"""The run store, and runs on Dask."""
