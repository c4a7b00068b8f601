"""Figures as plain data, which the dashboard draws with Bokeh and `paper` with Matplotlib."""
