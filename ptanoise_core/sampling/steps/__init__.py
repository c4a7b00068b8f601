"""The updates of which a sweep is made."""
