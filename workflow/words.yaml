# Pooling by what the tokens are. The theory is derived here: docs/pooling.md.
version: 1

studies:
  frequent_words:
    description: >-
      Frequent words hide the signal's direction, and inverse-frequency weights bring it back.
      A classifier with labels does better without them, as it learns the frequent words.
    model: pooling
    problem: &zipf
      dim: 300
      vocabulary: 1200
      samples: 1200
      length: 32
      signal: 1
      positions: {kind: equicorrelated, correlation: 0.16}
      table: iid
      subtract_mean: true
      zipf: 1
    training: &few {test_samples: 2000}
    cases:
      mean: {pooling: mean}
      inverse frequency: {pooling: {kind: inverse_frequency, smoothing: optimal}}
    sweep: {zipf: [0.2, 0.5, 0.75, 1, 1.3]}
    repeats: 6
    theory_resolution: 4
    figures: [classification]

  word_weights:
    description: What each pooling gives to each word, and the spectrum that follows.
    model: pooling
    problem: {<<: *zipf, filler: 0.5, signal: 3}
    training: *few
    cases:
      mean: {pooling: mean}
      inverse frequency: {pooling: {kind: inverse_frequency, smoothing: optimal}}
      attention: {pooling: {kind: content_attention, sharpness: 0.3}}
    figures: [words, spectra]

  best_sharpness:
    description: Attention helps where most words are filler, until it rests on too few words.
    model: pooling
    problem:
      <<: *zipf
      signal: 2
      positions: {kind: equicorrelated, correlation: 0.64}
      zipf: 0
      filler: 0.8
      pooling: {kind: content_attention, separation: 3}
    training: *few
    sweep: {pooling.sharpness: [0.03, 0.1, 0.25, 0.5, 1, 2]}
    repeats: 6
    theory_resolution: 4
    figures: [alignment, {x: pooling.sharpness, y: sample_threshold}]
