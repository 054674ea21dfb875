"""Pooling of real embeddings: the rules, their estimates, and their tests on held-out sequences."""
