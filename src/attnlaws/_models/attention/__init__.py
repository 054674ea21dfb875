"""Tied single-head attention (arXiv 2509.24914): the problem, its training and its theory."""
