"""Batches, their jobs, and what they need and report."""
