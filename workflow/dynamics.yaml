# Four questions about training on fresh batches. Their answers are in docs/dynamics.md.
version: 1

studies:
  schedules:
    description: Which schedule ends lowest, each at its best rate, and why does the loss drop in a cool-down?
    model: attention
    problem: &small
      dim: 48
      tokens: 3
      target: {kind: wishart, rank_ratio: 0.25}
      width_ratio: 0.5
      noise: 0.2
      weight_decay: 0
      samples_per_dim: 400
    training: &adam {stream: true, batch_size: 32, start_scale: 0.3, snapshots: 30}
    sweep:
      training.schedule: [constant, cosine, linear, wsd]
      training.learning_rate: [0.005, 0.007, 0.01, 0.014, 0.02, 0.028, 0.04, 0.056]
    repeats: 2
    figures: [schedules]

  optimisers:
    description: In which order do modes emerge under SGD, AdamW and Muon, and what spectrum does each leave?
    model: attention
    problem: {<<: *small, dim: 64, target: {kind: power_law, exponent: 1}, width_ratio: 1, samples_per_dim: 1200}
    training: {<<: *adam, batch_size: 128, start_scale: 0.02, schedule: wsd, test_samples: 4000}
    cases:
      SGD: {training.solver: sgd, training.learning_rate: 60}
      AdamW: {training.solver: adamw, training.learning_rate: 0.015, weight_decay: 0.01}
      Muon: {training.solver: muon, training.learning_rate: 0.06, weight_decay: 0.01}
    repeats: 8
    figures: [mode_order, snapshots]

  batch_sizes:
    description: Up to which batch size does a larger batch save steps?
    model: attention
    problem: *small
    training: {<<: *adam, schedule: constant, snapshots: 40, test_samples: 4000}
    cases:
      batches of 16: {training.batch_size: 16, samples_per_dim: 85}
      batches of 64: {training.batch_size: 64, samples_per_dim: 300}
      batches of 256: {training.batch_size: 256, samples_per_dim: 500}
      batches of 1024: {training.batch_size: 1024, samples_per_dim: 1280}
      batches of 4096: {training.batch_size: 4096, samples_per_dim: 3500}
    sweep:
      training.learning_rate: [0.01, 0.02, 0.04, 0.08, 0.16, 0.32]
    repeats: 2
    figures: [batch_size]

  compute:
    description: How should width and samples share a budget of compute? Every run takes 512 steps.
    model: attention
    problem: &large {dim: 512, tokens: 3, target: {kind: power_law}, noise: 1, weight_decay: 0}
    training: &short {stream: true, schedule: linear, start_scale: 0.1, test_samples: 4000}
    cases:
      2^15 samples: {sample_ratio: 0.125, training.batch_size: 64}
      2^17 samples: {sample_ratio: 0.5, training.batch_size: 256}
      2^19 samples: {sample_ratio: 2, training.batch_size: 1024}
      2^21 samples: {sample_ratio: 8, training.batch_size: 4096}
      2^23 samples: {sample_ratio: 32, training.batch_size: 16384}
      2^25 samples: {sample_ratio: 128, training.batch_size: 65536}
    sweep:
      target.exponent: [1, 1.5]
      width_ratio: [0.00390625, 0.0078125, 0.015625, 0.03125, 0.0625, 0.125]
      training.learning_rate: [0.01, 0.03, 0.1, 0.3]
    repeats: 0
    figures: [compute]

  compute_trained:
    description: The cheapest corner of that grid, trained.
    model: attention
    problem: {<<: *large, target: {kind: power_law, exponent: 1}}
    training: {<<: *short, learning_rate: 0.1, test_samples: 40000}
    cases:
      2^15 samples: {sample_ratio: 0.125, training.batch_size: 64}
      2^17 samples: {sample_ratio: 0.5, training.batch_size: 256}
    sweep:
      width_ratio: [0.00390625, 0.0078125, 0.015625, 0.03125]
    repeats: 1
    figures: [{x: width_ratio, y: excess_error}]
