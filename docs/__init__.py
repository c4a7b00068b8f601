"""The manual, which ships with the package so that a server can show it."""
