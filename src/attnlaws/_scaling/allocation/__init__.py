"""The model size that gives the least loss for a budget of compute."""
