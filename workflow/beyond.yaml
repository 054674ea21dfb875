# Seven questions that the papers leave open. Their answers are derived here: docs/heads.md.
# Run it from the checkout, where it finds its table of tokens.
version: 1

studies:
  tying:
    description: What is tying worth? Both heads learn one symmetric target under the strict mask.
    model: attention
    problem: &strict
      dim: 100
      tokens: 4
      mask: strict
      target: {kind: wishart, rank_ratio: 0.2}
      noise: 0.2
      weight_decay: optimal
    training: &lbfgs {solver: lbfgs}
    sweep:
      head: [tied, untied]
      sample_ratio: &ratios [0.04, 0.08, 0.16, 0.32, 0.64]
    repeats: 4
    theory_resolution: 8
    figures: [errors]

  symmetry:
    description: How symmetric must a target be for tying to pay? Its two factors have this correlation.
    model: attention
    problem: {<<: *strict, target: {kind: product, rank_ratio: 0.2}}
    training: *lbfgs
    sweep:
      sample_ratio: [0.08, 0.32]
      head: [tied, untied]
      target.symmetry: [0.4, 0.7, 0.85, 0.95, 1]
    repeats: 3
    figures: [{x: target.symmetry, y: test_error, by: head}]

  losses:
    description: What does cross-entropy gain over the squared loss? Both are judged by the matrix error.
    model: attention
    problem: {<<: *strict, tokens: 6, head: untied, target: {kind: product, rank_ratio: 0.2}}
    training: *lbfgs
    sweep:
      noise: [0.02, 0.2]
      loss: [squared, cross_entropy]
      sample_ratio: [0.025, 0.05, 0.1, 0.2]
    repeats: 3
    figures: [{y: matrix_error, by: loss}]

  tokens_or_sequences:
    description: More tokens or more sequences? At one x, all curves have as many logits in their data.
    model: attention
    problem: &untied {<<: *strict, head: untied, target: {kind: product, rank_ratio: 0.2}}
    training: *lbfgs
    sweep:
      tokens: [3, 6, 12]
      scaled_sample_ratio: [0.6, 1, 1.7, 3]
    repeats: 4
    theory_resolution: 6
    figures: [errors]

  anisotropy:
    description: What does anisotropy cost? A power law of variances, and distilgpt2's token vectors.
    model: attention
    problem: {<<: *strict, target: {kind: wishart, rank_ratio: 0.5}, weight_decay: 0.02}
    training: *lbfgs
    cases:
      isotropic: {}
      power law, exponent 0.5: {inputs: {kind: power_law, exponent: 0.5}}
      power law, exponent 1: {inputs: {kind: power_law, exponent: 1}}
      distilgpt2: {inputs: {kind: table, path: workflow/tokens/distilgpt2.npy}}
    sweep: {sample_ratio: *ratios}
    repeats: 6
    theory_resolution: 8
    figures: [errors]

  bayes_gap:
    description: How far is tuned training from the best that any method can do?
    model: attention
    problem: *untied
    training: *lbfgs
    cases:
      tuned decay: {}
      tuned width, λ = 0.01: {width_ratio: optimal, weight_decay: 0.01}
      direct, tuned decay: {parametrization: direct}
    sweep: {sample_ratio: *ratios}
    repeats: 4
    figures: [errors]

  early_stopping:
    description: Can early stopping replace weight decay? The error and the spectrum along the way.
    model: attention
    problem: {<<: *untied, sample_ratio: 0.32}
    training: {learning_rate: 0.03, max_steps: 1500, snapshots: 32, test_samples: 10000}
    cases:
      Adam, tuned decay: {}
      Adam, almost no decay: {weight_decay: 1e-6}
      AdamW, batches of 256: {weight_decay: 0.03, training.solver: adamw, training.batch_size: 256}
    repeats: 4
    figures: [snapshots]

  modes_in_time:
    description: A power-law target's modes leave the bulk one after the other, strongest first.
    model: attention
    problem: {<<: *untied, target: {kind: power_law, exponent: 0.75}, sample_ratio: 0.64, weight_decay: 0.3}
    training: {solver: sgd, learning_rate: 0.3, batch_size: 512, max_steps: 3000, snapshots: 40, test_samples: 5000}
    repeats: 2
    figures: [snapshots]
