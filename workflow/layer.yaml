# A layer of several heads. The theory is derived here, and is in neither paper: docs/layer.md.
version: 1

studies:
  too_few_and_spare:
    description: What do too few heads cost, and what do spare ones? The target has three.
    model: layer
    problem: &layer
      dim: 64
      sample_ratio: 0.6
      weight_decay: 0.03
      noise: 0.2
      targets: [&target {kind: wishart, rank_ratio: 0.25}, *target, *target]
    training: &few {test_samples: 4000}
    sweep: {heads: [1, 2, 3, 4, 5]}
    repeats: 4
    figures: [head_count]

  spare_head:
    description: Two heads find the two targets, and the third keeps only a few faint modes of noise.
    model: layer
    problem: {<<: *layer, targets: [*target, *target], heads: 3}
    training: *few
    repeats: 4
    figures: [heads]

  specialisation:
    description: >-
      From how many samples do two heads specialise, and do learned values help? The first two cases
      train on the same data. In the third, both target heads have the same value map.
    model: layer
    problem: {<<: *layer, targets: [*target, *target]}
    training: *few
    cases:
      learned values: {}
      shared values: {values: shared}
      learned, but the target's are equal: {value_overlap: 1}
    sweep: {sample_ratio: &ratios [0.04, 0.08, 0.16, 0.32, 0.64, 1.28]}
    repeats: 4
    theory_resolution: 3
    figures: [learning_curve, branches]

  strong_and_weak:
    description: Does a strong head emerge before a weak one?
    model: layer
    problem: {<<: *layer, targets: [*target, {<<: *target, scale: 0.3}]}
    training: *few
    sweep: {sample_ratio: *ratios}
    repeats: 4
    theory_resolution: 3
    figures: [emergence]
