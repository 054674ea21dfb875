"""Training of a layer's queries, keys and values."""
