"""The science: problems, their theory and their simulation. It neither prints nor touches files."""
