"""The Python interface. The command line and the dashboard are built on the same functions."""
