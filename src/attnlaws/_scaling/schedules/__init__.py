"""Loss curves under a schedule of learning rates."""
