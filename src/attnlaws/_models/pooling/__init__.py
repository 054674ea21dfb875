"""Signal recovery from pooled sequences (arXiv 2605.06826): problem, simulation and theory."""
