"""Figures, claims and the HTML page. Each model has a folder, and one line in `registry.py`."""
