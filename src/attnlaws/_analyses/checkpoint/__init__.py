"""The spectra of a model's attention heads: alone, against a baseline, or over a series."""
