# The slowest exponent, trained at up to d = 2,000. It needs 13 GB of memory and 10 GB of disk.
version: 1

studies:
  large_approach_to_law:
    description: As d grows, the trained slope for γ = 0.75 falls toward its law of 1/3.
    model: attention
    problem:
      target: {kind: power_law, exponent: 0.75}
      noise: 0.5
      weight_decay: 0.5
      weight_decay_exponent: 0.5
    training: {solver: lbfgs}
    cases:
      d = 100: {dim: 100}
      d = 300: {dim: 300}
      d = 1,000: {dim: 1000, repeats: 3}
      d = 2,000: {dim: 2000, repeats: 2}
      d = 10⁶: {dim: 1e6, repeats: 0}
    sweep:
      samples_per_dim: [30, 100, 300]
    repeats: 8
    theory_resolution: 6
    figures: [local_slopes]
