# Each study varies one problem, trains it, solves its theory and draws both.
# A run that results/ already holds is never computed again, so edit freely and rerun.
# Every key is described in docs/configuration.md.
version: 1

studies:
  learning_curve:
    description: Test error and rank of a trained attention head, against the number of samples.
    model: attention
    problem: &wishart # The other studies reuse these settings with <<: *wishart.
      dim: 100
      target: {kind: wishart, rank_ratio: 0.5}
      noise: 0.5
      weight_decay: 0.01
    sweep: # The product of all axes is run. An axis may also be {from, to, points, scale: log}.
      sample_ratio: [0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1]
    repeats: 8 # Data sets for each point; 0 gives the theory alone.
    theory_resolution: 12 # Further theory points for each decade, which make the lines smooth.
    figures: [learning_curve]

  spectra:
    description: The learned spectrum, from low-rank collapse to a bulk that has split in two.
    model: attention
    problem: {<<: *wishart, dim: 60}
    sweep:
      sample_ratio: [0.05, 0.5, 4, 20]
    repeats: 4
    figures: [spectra]

  power_law:
    description: >-
      A power-law target. The exponent is the effective one at this dimension, which is too small
      to show the asymptotic law.
    model: attention
    problem:
      dim: 100
      target: {kind: power_law, exponent: 0.75}
      noise: 0.5
      weight_decay: 0.1
      weight_decay_exponent: 0.5 # The decay used is 0.1·√α.
    sweep:
      sample_ratio: {from: 0.1, to: 2, points: 7, scale: log}
    repeats: 3
    theory_resolution: 12
    fit: {quantity: test_error, shape: power_law}
    figures: [scaling]
