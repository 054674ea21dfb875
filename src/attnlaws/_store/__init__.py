"""Keys, the layout of a results folder, and atomic writes."""
