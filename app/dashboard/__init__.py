"""The browser dashboard. It holds no numerics."""
