"""Work on Dask: the cluster, and what drives jobs on it."""
