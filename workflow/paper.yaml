# Both papers at full size. `attnlaws init --paper` writes a copy of this file.
# Runs that the default config has already stored are reused.
version: 1

studies:
  paper_learning_curve:
    description: Errors and rank of a head trained with Adam, against the number of samples.
    model: attention
    problem: &wishart {dim: 100, target: {kind: wishart, rank_ratio: 0.5}, noise: 0.5, weight_decay: 0.01}
    sweep:
      sample_ratio: [0.02, 0.035, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 2]
    repeats: 8
    theory_resolution: 16
    figures: [learning_curve, errors]

  paper_spectra:
    description: The learned spectrum, from low-rank collapse to a bulk that has split in two.
    model: attention
    problem: *wishart
    training: &lbfgs {solver: lbfgs}
    sweep:
      sample_ratio: [0.1, 0.5, 4, 40]
    repeats: 8
    figures: [spectra]

  paper_weight_decay:
    description: As the decay goes to zero, a peak grows at the interpolation threshold.
    model: attention
    problem: *wishart
    training: *lbfgs
    cases:
      λ = 0.01: {weight_decay: 1e-2}
      λ = 0.001: {weight_decay: 1e-3}
      λ = 10⁻⁴: {weight_decay: 1e-4}
      # At this decay, float32 rounding keeps the residual above about 1.5e-3.
      λ = 10⁻⁵: {weight_decay: 1e-5, training.tolerance: 3e-3}
      λ → 0⁺: {weight_decay: 0, repeats: 0}
    sweep:
      sample_ratio: [0.07, 0.1, 0.13, 0.18, 0.25, 0.35, 0.5]
    repeats: 8
    theory_resolution: 32
    figures: [errors]

  paper_recovery:
    description: Without noise, the trained error collapses above the recovery threshold.
    model: attention
    problem: {dim: 100, target: {kind: wishart}, weight_decay: 3e-4}
    training: *lbfgs
    sweep:
      target.rank_ratio: [0.1, 0.3, 0.5, 0.8]
      sample_ratio: [0.05, 0.12, 0.19, 0.26, 0.33]
    repeats: 8
    figures: [phase_diagram]

  paper_inductive_bias:
    description: At its best decay, the factorized form learns a low-rank target from far less data.
    model: attention
    problem: &tuned {dim: 100, target: {kind: wishart, rank_ratio: 0.05}, noise: 0.05, weight_decay: optimal}
    training: *lbfgs
    sweep:
      parametrization: [factorized, direct]
      sample_ratio: [0.06, 0.1, 0.15, 0.2, 0.3, 0.5]
    repeats: 8
    theory_resolution: 16
    figures: [learning_curve, spectra]

  paper_tasks:
    description: Fitting the output sequence is the same problem as fitting the attention matrix.
    model: attention
    problem: *wishart
    training: *lbfgs
    sweep:
      task: [seq2lab, seq2seq]
      sample_ratio: &ratios [0.05, 0.1, 0.2, 0.3, 0.5, 1]
    repeats: 8
    theory_resolution: 16

  paper_tokens:
    description: Longer sequences, against the number of logits that each parameter sees.
    model: attention
    problem: *wishart
    training: *lbfgs
    sweep:
      tokens: [2, 3, 5]
      scaled_sample_ratio: [0.2, 0.4, 0.6, 1, 2]
    repeats: 8
    theory_resolution: 16

  paper_temperature:
    description: A student or a target with softer or sharper attention.
    model: attention
    problem: *wishart
    training: *lbfgs
    cases:
      β = β₀ = 1: {}
      β = 0.5: {inverse_temperature: 0.5}
      β = 2: {inverse_temperature: 2}
      β₀ = 0.5: {target_inverse_temperature: 0.5}
      β₀ = 2: {target_inverse_temperature: 2}
    sweep: {sample_ratio: *ratios}
    repeats: 8
    theory_resolution: 16

  paper_width:
    description: Wide students, and narrow ones whose rank is limited by their columns.
    model: attention
    problem: {<<: *wishart, weight_decay: 0.02}
    training: *lbfgs
    sweep:
      width_ratio: [0.2, 0.4, 0.75, 2]
      sample_ratio: *ratios
    repeats: 8
    theory_resolution: 16

  paper_solvers:
    description: Three solvers reach one minimiser, and message passing follows state evolution.
    model: attention
    problem: {<<: *wishart, sample_ratio: 1}
    cases:
      Adam: {}
      L-BFGS: {training.solver: lbfgs}
      message passing: {training.solver: amp, training.damping: 1}
    repeats: 8
    figures: [solvers]

  paper_finite_size:
    description: The gap between training and theory closes as the dimension grows.
    model: attention
    problem: *wishart
    training: *lbfgs
    sweep:
      sample_ratio: [0.1, 0.5]
      dim: [50, 100, 200, 400]
    repeats: 12
    figures: [finite_size]

  paper_few_samples:
    description: With few samples the finite-size correction is large, and still of order 1/d.
    model: attention
    problem: {<<: *wishart, sample_ratio: 0.02}
    sweep:
      dim: [100, 200, 400]
    repeats: 8
    figures: [finite_size]

  paper_error_split:
    description: Where the excess error comes from, with a decay that keeps or removes the bulk.
    model: attention
    problem: &modes {dim: 100, target: {kind: power_law, exponent: 0.75}, noise: 0.5, weight_decay: 0.05}
    training: *lbfgs
    sweep:
      weight_decay: [0.005, 0.05, 0.5]
      sample_ratio: [0.05, 0.1, 0.2, 0.5, 1, 2]
    repeats: 8
    theory_resolution: 16
    figures: [error_split]

  paper_outliers:
    description: A power-law target leaves a bulk and a ladder of outliers.
    model: attention
    problem: *modes
    training: *lbfgs
    sweep:
      sample_ratio: [0.1, 0.5, 2]
    repeats: 8
    figures: [spectra]

  paper_emergence:
    description: The target's modes are recovered one by one, strongest first.
    model: attention
    problem: {<<: *modes, dim: 200, target: {kind: power_law, exponent: 1}, weight_decay: 0.5}
    training: *lbfgs
    cases:
      strong modes: {}
      Gaussian theory: {theory.strong_modes: 0}
    sweep:
      sample_ratio: [0.02, 0.035, 0.06, 0.1, 0.14, 0.2, 0.3, 0.5]
    repeats: 8
    theory_resolution: 24
    figures: [emergence]

  paper_approach_to_law:
    description: Training follows the theory at its own d, whose slope reaches the law as d grows.
    model: attention
    problem: &balanced {<<: *modes, weight_decay: 0.5, weight_decay_exponent: 0.5}
    training: *lbfgs
    cases:
      d = 100: {}
      d = 1,000: {dim: 1e3, repeats: 0}
      d = 10⁴: {dim: 1e4, repeats: 0}
      d = 10⁶: {dim: 1e6, repeats: 0}
    sweep:
      samples_per_dim: [10, 25, 60, 150, 400, 1000]
    repeats: 8
    theory_resolution: 6
    theory_range: [10, 1e6]
    figures: [local_slopes]

  paper_trained_exponents:
    description: Trained with λ ∝ √α, heads recover mode after mode, and their error follows the law.
    model: attention
    problem: {<<: *balanced, dim: 300}
    training: *lbfgs
    sweep:
      target.exponent: [1, 1.5]
      samples_per_dim: [2, 4, 8, 15, 30, 65, 140, 300]
    repeats: 8
    theory_resolution: 16
    theory_range: [1, 300]
    fit: {quantity: excess_error, shape: plain, window: emerging}
    figures: [modes_and_law, exponents]

  paper_exponents_balanced:
    description: With λ ∝ √α the excess error falls with the exponent 1 − 1/(2γ).
    model: attention
    problem: {<<: *balanced, dim: 1e6}
    sweep:
      target.exponent: &gammas [0.75, 1, 1.25, 1.5]
      samples_per_dim: {from: 10, to: 1e7, points: 25, scale: log}
    repeats: 0
    fit: {quantity: excess_error, shape: plain, window: balanced}
    figures: [scaling, exponents]

  paper_exponents_overregularised:
    description: With a large fixed λ the excess error falls with the exponent 2 − 1/γ.
    model: attention
    problem: &large {<<: *modes, dim: 1e6, weight_decay: 0.5}
    sweep:
      target.exponent: *gammas
      samples_per_dim: {from: 1e3, to: 1e6, points: 25, scale: log}
    repeats: 0
    fit: {quantity: excess_error, shape: plain, window: overregularised}
    figures: [scaling, exponents]

  paper_exponents_variance:
    description: Once every mode is recovered, a weak decay leaves an error of order d²/n.
    model: attention
    problem: {<<: *large, weight_decay: 0.01}
    sweep:
      samples_per_dim: &vast {from: 1e7, to: 1e15, points: 25, scale: log}
    repeats: 0
    fit: {quantity: excess_error, shape: plain, window: variance}
    figures: [scaling]

  paper_exponents_bias:
    description: Once every mode is recovered, a strong decay leaves an error of order (λd²/n)².
    model: attention
    problem: {<<: *large, weight_decay: 1e4}
    sweep: {samples_per_dim: *vast}
    repeats: 0
    fit: {quantity: excess_error, shape: plain, window: bias}
    figures: [scaling]

  paper_regimes:
    description: The local exponent over the number of samples and the decay.
    model: attention
    problem: *large
    theory: {strong_modes: 0} # Regimes are the same, at a quarter of the cost.
    sweep:
      samples_per_dim: {from: 10, to: 1e13, points: 25, scale: log}
      weight_decay: {from: 1e-3, to: 1e4, points: 29, scale: log}
    repeats: 0
    figures: [regimes]

  paper_pooling_spectra:
    description: A finite vocabulary widens the bulk, and an iid table adds an outlier of its own.
    model: pooling
    problem: &pooled
      dim: 600
      vocabulary: 1200
      samples: 2400
      length: 10
      signal: 1.5
      positions: {kind: prefix, length: 3, correlation: 1}
    cases:
      no signal: {signal: 0}
      centred table: {signal: 2.5}
      iid table: {table: iid}
      iid, mean subtracted: {table: iid, subtract_mean: true}
      small vocabulary: {signal: 4, vocabulary: 400}
      few samples: {signal: 4, samples: 400}
    repeats: 16
    figures: [spectra]

  paper_pooling_transitions:
    description: The signal appears in the population covariance first, and in the sample's later.
    model: pooling
    problem: {<<: *pooled, subtract_mean: true}
    sweep:
      table: [centred, iid]
      signal: [0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1.1, 1.5, 2, 3]
    repeats: 16
    theory_resolution: 48

  paper_pooling_phases:
    description: Too small a vocabulary hides the signal from any number of samples.
    model: pooling
    problem: *pooled
    sweep:
      vocabulary: [180, 380, 800, 1700, 3600, 7500]
      samples: [150, 400, 1000, 2400, 6000, 15000]
    repeats: 4
    figures: [phase_diagram]

  paper_pooling_weights:
    description: >-
      Softmax attention on the tokens tends to harmonic weights, if its mask is strict. At the largest
      d, the few sequences that repeat a token set the distance.
    model: pooling
    problem: {<<: *pooled, vocabulary: 4000, samples: 400, pooling: {kind: causal_attention}}
    training: {test_samples: 100}
    sweep:
      pooling.mask: [strict, inclusive]
      dim: [600, 1000, 1500, 2400]
    repeats: 4
    figures: [weights]

  paper_pooling_early_signal:
    description: When the signal is in the first tokens, causal attention beats the mean.
    model: pooling
    problem: *pooled
    cases: &poolings
      optimal: {pooling: optimal}
      causal attention: {pooling: {kind: causal_attention}}
      mean: {pooling: mean}
    sweep: &signals {signal: [0.1, 0.2, 0.35, 0.6, 1, 1.5, 2.5]}
    repeats: 16
    theory_resolution: 32
    figures: [classification]

  paper_pooling_spread_signal:
    description: When the signal fills nine tokens of ten, causal attention loses to the mean.
    model: pooling
    problem: {<<: *pooled, positions: {kind: prefix, length: 9, correlation: 0.4}}
    cases: *poolings
    sweep: *signals
    repeats: 16
    theory_resolution: 32
    figures: [classification]
