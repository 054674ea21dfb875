"""Fits of scaling laws, with intervals that say when the data do not determine them."""
