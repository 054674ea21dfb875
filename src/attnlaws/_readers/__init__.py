"""Readers that turn users' files into arrays. Whatever is wrong with a file is a ValueError."""
