"""The exact high-dimensional theory. docs/attention.md states the equations."""
