# Each case's keys are pinned in keys.json.
studies:
  attention:
    model: attention
    problem:
      dim: 30
      sample_ratio: 0.5
      weight_decay: 0.02
      noise: 0.2
      target: {kind: wishart, rank_ratio: 0.5}
    training: {test_samples: 2000}
    repeats: 1
    figures: []
    cases:
      plain: {}
      lbfgs: {training.solver: lbfgs, tokens: 3}
      weak: {training.solver: lbfgs, weight_decay: 1e-4, sample_ratio: 0.1}
      short: {training.max_steps: 20}
      costly: {dim: 700, sample_ratio: 0.2}
      costly_and_short: {dim: 700, sample_ratio: 0.2, training.max_steps: 500}
      costly_with_snapshots: {dim: 700, sample_ratio: 0.2, training: {max_steps: 500, snapshots: 2}}
      adamw: {training: {solver: adamw, max_steps: 50, snapshots: 3}}
      sgd: {training: {solver: sgd, max_steps: 50, batch_size: 64}, weight_decay: 0}
      batches: {training: {max_steps: 50, batch_size: 64}, head: untied, mask: strict, tokens: 3}
      direct: {parametrization: direct, task: seq2seq, tokens: 3}
      narrow: {width_ratio: 0.2, inverse_temperature: 2, target_inverse_temperature: 0.5}
      tuned: {weight_decay: optimal}
      tuned_width: {width_ratio: optimal}
      power_law: {target: {kind: power_law, exponent: 1}, weight_decay_exponent: 0.5}
      gaussian: {target: {kind: power_law, exponent: 1}, theory.strong_modes: 0}
      tuned_power_law: {target: {kind: power_law, exponent: 1}, weight_decay: optimal}
      listed: {dim: 3, sample_ratio: 5, target: {kind: spectrum, eigenvalues: [2, 1, 0]}}
      matrix: {dim: 2, sample_ratio: 9, target: {kind: matrix, values: [[2, 1], [1, 1]]}}
      causal: {mask: causal, tokens: 5, task: seq2seq}
      long: {tokens: 8, sample_ratio: 0.1, training.solver: lbfgs}
      strict: {head: untied, mask: strict, tokens: 4, target.kind: product, training.solver: lbfgs}
      untied: {head: untied, parametrization: direct, training.solver: lbfgs}
      correlated: {inputs: {kind: power_law, exponent: 0.5}, training.solver: lbfgs}
      covariance: {dim: 2, sample_ratio: 9, inputs: {kind: covariance, values: [2, 1]}, head: untied}
      table: {dim: 100, sample_ratio: 0.02, inputs: {kind: table, path: workflow/tokens/distilgpt2.npy}}
  messages:
    model: attention
    problem: {dim: 30, sample_ratio: 2, weight_decay: 0.02, target: {kind: wishart, rank_ratio: 0.5}}
    training: {solver: amp, damping: 1, test_samples: 2000}
    cases: {plain: {}}
    repeats: 1
    figures: []
  pooling:
    model: pooling
    problem:
      dim: 20
      vocabulary: 40
      samples: 80
      length: 4
      signal: 2
      positions: {kind: markov, correlation: 0.5}
    repeats: 1
    figures: []
    cases:
      plain: {}
      fewer_tests: {training.test_samples: 100}
      optimal: {pooling: optimal, positions: {kind: prefix, length: 2, correlation: 1}}
      listed: {pooling: [1, 2, 3, 4], table: iid, subtract_mean: true}
