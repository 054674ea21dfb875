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

  # The rest of the attention paper, at small sizes. workflow/paper.yaml has the full ones.
  weight_decay:
    description: As the decay goes to zero, a peak grows at the interpolation threshold.
    model: attention
    problem: {<<: *wishart, dim: 50}
    training: &quick {solver: lbfgs, test_samples: 10000}
    cases: # Named changes to the settings. They form one more axis.
      λ = 0.01: {weight_decay: 1e-2}
      λ = 0.001: {weight_decay: 1e-3}
      λ = 10⁻⁴: {weight_decay: 1e-4}
      λ = 10⁻⁵: {weight_decay: 1e-5, repeats: 0}
      λ → 0⁺: {weight_decay: 0, repeats: 0}
    sweep:
      sample_ratio: [0.05, 0.1, 0.15, 0.22, 0.35, 0.5]
    repeats: 2
    theory_resolution: 12
    figures: [errors]

  thresholds:
    description: Without noise, the trained error collapses above the recovery threshold.
    model: attention
    problem: {dim: 50, target: {kind: wishart}, weight_decay: 1e-3}
    training: *quick
    sweep:
      target.rank_ratio: [0.1, 0.3, 0.6]
      sample_ratio: [0.04, 0.1, 0.16, 0.22, 0.28, 0.34]
    repeats: 1
    figures: [phase_diagram]

  inductive_bias:
    description: At its best decay, the factorized form learns a low-rank target from far less data.
    model: attention
    problem: {dim: 100, target: {kind: wishart, rank_ratio: 0.05}, noise: 0.05, weight_decay: optimal}
    training: *quick
    sweep:
      parametrization: [factorized, direct]
      sample_ratio: [0.08, 0.15, 0.3]
    theory_resolution: 8
    figures: [learning_curve, spectra]

  tasks:
    description: Fitting the output sequence is the same problem as fitting the attention matrix.
    model: attention
    problem: &small {<<: *wishart, dim: 50}
    training: *quick
    sweep:
      task: [seq2lab, seq2seq]
      sample_ratio: &ratios [0.05, 0.1, 0.22, 0.5]
    theory_resolution: 8

  tokens:
    description: Longer sequences, against the number of logits that each parameter sees.
    model: attention
    problem: *small
    training: *quick
    sweep:
      tokens: [2, 3, 5]
      scaled_sample_ratio: [0.1, 0.2, 0.44, 1]
    theory_resolution: 8

  temperature:
    description: A student or a target with sharper attention.
    model: attention
    problem: *small
    training: *quick
    cases:
      β = β₀ = 1: {}
      β = 2: {inverse_temperature: 2}
      β₀ = 2: {target_inverse_temperature: 2}
    sweep: {sample_ratio: *ratios}
    theory_resolution: 8

  width:
    description: Wide students, and narrow ones whose rank is limited by their columns.
    model: attention
    problem: *small
    training: *quick
    sweep:
      width_ratio: [0.2, 0.4, 1, 2]
      sample_ratio: *ratios
    theory_resolution: 8

  solvers:
    description: Three solvers reach one minimiser, and message passing follows state evolution.
    model: attention
    problem: {<<: *wishart, sample_ratio: 1}
    cases:
      Adam: {}
      L-BFGS: {training.solver: lbfgs}
      message passing: {training.solver: amp, training.damping: 1}
    figures: [solvers]

  error_split:
    description: Where the excess error comes from.
    model: attention
    problem: &modes {dim: 100, target: {kind: power_law, exponent: 0.75}, noise: 0.5, weight_decay: 0.05}
    training: *quick
    sweep:
      sample_ratio: [0.01, 0.03, 0.1, 0.3, 1]
    theory_resolution: 12
    figures: [error_split]

  emergence:
    description: The target's modes are recovered one by one, strongest first.
    model: attention
    problem: {<<: *modes, target: {kind: power_law, exponent: 1}, weight_decay: 0.5}
    training: *quick
    sweep:
      sample_ratio: [0.03, 0.06, 0.1, 0.2, 0.3, 0.5, 1]
    theory_resolution: 12
    figures: [emergence]

  approach_to_law:
    description: Training follows the theory at its own d, whose slope reaches the law as d grows.
    model: attention
    problem: &balanced {<<: *modes, weight_decay: 0.5, weight_decay_exponent: 0.5}
    training: *quick
    cases:
      d = 100: {}
      d = 10⁴: {dim: 1e4, repeats: 0}
      d = 10⁶: {dim: 1e6, repeats: 0}
    sweep:
      samples_per_dim: [5, 10, 25, 60, 150, 400]
    repeats: 2
    theory_resolution: 3
    theory_range: [5, 1e5] # The lines may reach further than the training runs.
    figures: [local_slopes]

  exponents_balanced:
    description: With λ ∝ √α the excess error falls with the exponent 1 − 1/(2γ).
    model: attention
    problem: {<<: *balanced, dim: 1e6}
    sweep:
      target.exponent: [0.75, 1, 1.5]
      samples_per_dim: {from: 10, to: 1e7, points: 13, scale: log}
    repeats: 0
    fit: {quantity: excess_error, shape: plain, window: balanced}
    figures: [scaling, exponents]

  exponents_overregularised:
    description: With a large fixed λ the excess error falls with the exponent 2 − 1/γ.
    model: attention
    problem: {<<: *modes, dim: 1e6, weight_decay: 0.5}
    sweep:
      target.exponent: [0.75, 1, 1.5]
      samples_per_dim: {from: 1e3, to: 1e6, points: 13, scale: log}
    repeats: 0
    fit: {quantity: excess_error, shape: plain, window: overregularised}
    figures: [scaling, exponents]

  regimes:
    description: The local exponent over the number of samples and the decay.
    model: attention
    problem: {<<: *modes, dim: 1e4, target: {kind: power_law, exponent: 0.75}}
    sweep:
      samples_per_dim: {from: 10, to: 1e10, points: 10, scale: log}
      weight_decay: {from: 0.01, to: 1e4, points: 13, scale: log}
    repeats: 0
    figures: [regimes]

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
    theory_resolution: 24

  pooling_phases:
    description: Too small a vocabulary hides the signal from any number of samples.
    model: pooling
    problem: {<<: *pooled, dim: 200}
    sweep:
      vocabulary: [60, 150, 400, 1000, 2500]
      samples: [50, 150, 500, 1500, 5000]
    repeats: 1
    figures: [phase_diagram]

  pooling_weights:
    description: Softmax attention on the tokens tends to harmonic weights, if its mask is strict.
    model: pooling
    problem: {<<: *pooled, vocabulary: 4000, samples: 400, pooling: {kind: causal_attention}}
    training: {test_samples: 100}
    sweep:
      pooling.mask: [strict, inclusive]
      dim: [20, 60, 200, 600]
    repeats: 2
    figures: [weights]

  pooling_early_signal:
    description: When the signal is in the first tokens, causal attention beats the mean.
    model: pooling
    problem: *pooled
    cases: &poolings
      optimal: {pooling: optimal}
      causal attention: {pooling: {kind: causal_attention}}
      mean: {pooling: mean}
    sweep: &signals {signal: [0.1, 0.25, 0.5, 1, 2]}
    theory_resolution: 16
    figures: [classification]

  pooling_spread_signal:
    description: When the signal fills nine tokens of ten, causal attention loses to the mean.
    model: pooling
    problem: {<<: *pooled, positions: {kind: prefix, length: 9, correlation: 0.4}}
    cases: *poolings
    sweep: *signals
    theory_resolution: 16
    figures: [classification]
