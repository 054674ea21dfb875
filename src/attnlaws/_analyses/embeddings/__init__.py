"""The analysis of users' embeddings."""
