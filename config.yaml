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
      sample_ratio: [0.05, 0.1, 0.2, 0.5]
    repeats: 8 # Data sets for each point; 0 gives the theory alone.
    theory_resolution: 10 # Further theory points for each decade, which make the lines smooth.
    theory_range: [0.02, 1] # The lines may reach further than the training runs.
    figures: [learning_curve]

  spectra:
    description: The learned spectrum, from low-rank collapse to a bulk that has split in two.
    model: attention
    problem: {<<: *wishart, dim: 60}
    training: &quick {solver: lbfgs, test_samples: 10000}
    sweep:
      sample_ratio: [0.05, 0.5, 4, 20]
    repeats: 3
    figures: [spectra]

  emergence:
    description: >-
      A target with a few strong modes is learned one mode after the other. The first appears later
      than the paper's Gaussian theory predicts. Both cases set their theory beside the same runs.
    model: attention
    problem: &modes {dim: 100, target: {kind: power_law, exponent: 1}, noise: 0.5, weight_decay: 0.5}
    training: *quick
    cases: # Named changes to the settings. They form one more axis.
      strong modes: {}
      Gaussian theory: {theory.strong_modes: 0}
    sweep:
      sample_ratio: [0.06, 0.12, 0.25, 0.5]
    repeats: 8
    theory_resolution: 10
    figures: [emergence, learning_curve, error_split]

  power_law:
    description: >-
      The paper's scaling law, on trained heads. With a weight decay that grows as the square root of
      the data, and just removes the noise, the excess error should fall as n to the power −1/2.
      That law is a limit of large dimension; at this one, the theory's own exponent is a little lower.
    model: attention
    problem:
      <<: *modes
      dim: 300
      weight_decay: 0.6
      weight_decay_exponent: 0.5 # The decay used is 0.6·√α.
    training: *quick
    sweep:
      samples_per_dim: [30, 60, 120, 240]
    repeats: 8
    theory_resolution: 8
    fit: {quantity: excess_error, shape: plain, window: emerging}
    figures: [scaling]

  # More of the attention paper. `attnlaws init --paper` writes all of it, at full size.
  weight_decay:
    description: As the decay goes to zero, a peak grows at the interpolation threshold.
    model: attention
    problem: {<<: *wishart, dim: 50}
    training: *quick
    cases:
      λ = 0.01: {weight_decay: 1e-2}
      λ = 0.001: {weight_decay: 1e-3}
      λ → 0⁺: {weight_decay: 0, repeats: 0}
    sweep:
      sample_ratio: [0.05, 0.1, 0.15, 0.22, 0.35, 0.5]
    repeats: 2
    theory_resolution: 8
    figures: [errors]

  finite_size:
    description: With few samples, training lies above the theory by a term of order 1/d.
    model: attention
    problem: {<<: *wishart, sample_ratio: 0.02}
    training: {solver: lbfgs, test_samples: 4000}
    sweep:
      dim: [100, 140, 200]
    repeats: 8
    figures: [finite_size]

  inductive_bias:
    description: At its best decay, the factorized form learns a low-rank target from far less data.
    model: attention
    problem:
      {<<: *wishart, sample_ratio: 0.15, target: {kind: wishart, rank_ratio: 0.2}, noise: 0.05, weight_decay: optimal}
    training: *quick
    sweep:
      parametrization: [factorized, direct]
    repeats: 8
    figures: [{y: test_error}, spectra]

  tasks:
    description: Fitting the output sequence is the same problem as fitting the attention matrix.
    model: attention
    problem: {<<: *wishart, sample_ratio: 0.1}
    training: *quick
    sweep:
      task: [seq2lab, seq2seq]
    repeats: 8
    figures: [{y: test_error}]

  exponents_balanced:
    description: In the theory at d = 10⁶, with λ ∝ √α, the excess error has the exponent 1 − 1/(2γ).
    model: attention
    problem: {<<: *modes, dim: 1e6, weight_decay_exponent: 0.5}
    sweep:
      target.exponent: [0.75, 1.5]
      samples_per_dim: {from: 10, to: 1e7, points: 10, scale: log}
    repeats: 0
    fit: {quantity: excess_error, shape: plain, window: balanced}
    figures: [scaling]

  exponents_overregularised:
    description: In the theory at d = 10⁶, with a large fixed λ, it has the exponent 2 − 1/γ.
    model: attention
    problem: {<<: *modes, dim: 1e6}
    sweep:
      samples_per_dim: {from: 1e3, to: 1e6, points: 10, scale: log}
    repeats: 0
    fit: {quantity: excess_error, shape: plain, window: overregularised}
    figures: [scaling]

  exponents_variance:
    description: Once every mode is recovered, a weak decay leaves an error of order d²/n.
    model: attention
    problem: {<<: *modes, dim: 1e6, target: {kind: power_law, exponent: 0.75}, weight_decay: 0.01}
    sweep:
      samples_per_dim: {from: 1e10, to: 1e15, points: 6, scale: log}
    repeats: 0
    fit: {quantity: excess_error, shape: plain, window: variance}
    figures: [scaling]

  # The pooling paper.
  pooling_spectra:
    description: A finite vocabulary widens the bulk, and an iid table adds an outlier of its own.
    model: pooling
    problem: &pooled
      dim: 300
      vocabulary: 600
      samples: 1200
      length: 10
      signal: 1.5
      positions: {kind: prefix, length: 3, correlation: 1}
    cases:
      centred table: {signal: 2.5}
      iid table: {table: iid}
      small vocabulary: {signal: 4, vocabulary: 200}
    figures: [spectra]

  pooling_transitions:
    description: The signal appears in the population covariance first, and in the sample's later.
    model: pooling
    problem: {<<: *pooled, subtract_mean: true}
    sweep:
      table: [centred, iid]
      signal: [0.1, 0.3, 0.6, 0.9, 1.3, 2, 3]
    repeats: 2
    theory_resolution: 12
    figures: [alignment]

  pooling_early_signal:
    description: When the signal is in the first tokens, causal attention beats the mean.
    model: pooling
    problem: {<<: *pooled, dim: 600, vocabulary: 1200, samples: 2400}
    cases:
      optimal: {pooling: optimal}
      causal attention: {pooling: {kind: causal_attention}}
      mean: {pooling: mean}
    sweep: {signal: [0.2, 2.5]}
    repeats: 8
    theory_resolution: 10
    figures: [classification]
