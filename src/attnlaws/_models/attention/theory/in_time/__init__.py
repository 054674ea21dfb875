"""The theory of a run on fresh batches: an optimiser is fed with the law of a batch's gradient.

In whitened coordinates, and in each channel, the gradient in S of the mean loss of B sequences is

    G = (a·S − pull)/d + √(v/2B)·Z,

with a new random matrix Z at each step. The output side gives a, v and the pull from the few numbers
by which the logits know S. docs/dynamics.md has the rest.
"""
