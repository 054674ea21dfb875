"""The analysis of users' learning curves."""
