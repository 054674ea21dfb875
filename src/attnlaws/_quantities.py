"""Every result variable: its one name, its dimensions and its meaning."""

from typing import Any, NamedTuple

#: Values by variable name. Numerical code returns these; storage and the API add the dimensions.
Record = dict[str, Any]
#: The statuses of results that may be drawn and tested. The second is theory that stalled on
#: competing minima, but close to a solution.
USABLE = ("converged", "competing minima")


class Quantity(NamedTuple):
    """One result variable."""

    meaning: str
    dims: tuple[str, ...] = ()


QUANTITIES = {
    # Any computation
    "converged": Quantity("whether the computation reached its tolerance"),
    "residual": Quantity("what was compared with the tolerance"),
    "status": Quantity("converged, not converged, competing minima, not run, or failed in ..."),
    "settings": Quantity("a point's problem and training, as JSON"),
    "curve_x": Quantity("the x axis, at the finer points of the theory's lines"),
    "key": Quantity("name of the result's own file"),
    "seconds": Quantity("wall time of training"),
    # Attention: theory and training
    "test_error": Quantity("mean loss on fresh noisy labels"),
    "clean_test_error": Quantity("mean loss on fresh labels without noise"),
    "error_floor": Quantity("test error of the best multiple of the target"),
    "excess_error": Quantity("test error above the floor"),
    "train_loss": Quantity("objective / d²"),
    "matrix_error": Quantity("‖S − S₀‖² / d"),
    "overlap": Quantity("m = Tr SS₀ / d"),
    "second_moment": Quantity("q = Tr S² / d"),
    "rank_fraction": Quantity("rank of S / d"),
    "weight_decay_used": Quantity("λ after tuning or scaling with α"),
    "test_error_uncertainty": Quantity("standard error from quadrature or from the test set"),
    "overfitting": Quantity("excess error from noise kept in the bulk"),
    "underfitting": Quantity("excess error from modes that are not recovered"),
    "approximation": Quantity("excess error within the recovered modes"),
    "mismatch": Quantity("excess error from the overall scale of S"),
    "eigenvalues": Quantity("eigenvalues, largest first", ("mode",)),
    "mode_overlaps": Quantity("squared overlap of eigenvector and target mode", ("leading_mode",)),
    "leading_eigenvalues": Quantity("the top eigenvalues", ("leading_mode",)),
    "mode_strengths": Quantity("top eigenvalues of the target", ("leading_mode",)),
    "matrix_error_curve": Quantity("matrix error after each step", ("step",)),
    # Attention: theory
    "effective_noise": Quantity("δ, the size of the GOE noise added to the target"),
    "shrinkage": Quantity("ε, the soft threshold (direct: the ridge 4λ/m̂)"),
    "gain": Quantity("η, the scale of the learned matrix"),
    "susceptibility": Quantity("Σ, the response of a logit to its own sample"),
    "recovered_modes": Quantity("K, the modes that stand out of the noise and pass the threshold"),
    "critical_strength": Quantity("target eigenvalue above which a mode is recovered"),
    "regime": Quantity("scaling regime of a power-law target"),
    "law_exponent": Quantity("exponent that the regime has as d → ∞"),
    "competing_share": Quantity("share of samples whose inner problem has a lower minimum"),
    "competing_minima": Quantity("whether that share makes the prediction approximate"),
    "matrix_error_uncertainty": Quantity("standard error from quadrature"),
    "interpolation_threshold": Quantity("largest α at which all labels can be fitted"),
    "recovery_threshold": Quantity("α above which noise-free labels give S₀, as λ → 0⁺"),
    "bayes_threshold": Quantity("the same for Bayes-optimal learning"),
    "density": Quantity("density of the bulk of non-zero eigenvalues", ("point",)),
    "density_at": Quantity("eigenvalue at which the density is given", ("point",)),
    "edges": Quantity("ends of the bulk's intervals, from left to right", ("edge",)),
    "outliers": Quantity("eigenvalues detached from the bulk, largest first", ("outlier",)),
    # Attention: training
    "steps": Quantity("steps taken; for L-BFGS, evaluations of the objective"),
    "rank": Quantity("rank of S"),
    "matrix": Quantity("the trained matrix S", ("row", "column")),
    "train_loss_curve": Quantity("objective / d² after each step", ("step",)),
    "target_eigenvalues": Quantity("eigenvalues of the drawn target", ("mode",)),
    "mode_signal": Quantity("ξ = vᵀS₀v for each eigenvector v of S", ("mode",)),
    "scales": Quantity("multiples c of the target", ("scale",)),
    "scaled_target_error": Quantity("test error of S = c·S₀", ("scale",)),
    # Pooling
    "top_eigenvalue": Quantity("largest eigenvalue of the sample covariance S"),
    "alignment": Quantity("squared overlap of its eigenvector with the signal"),
    "signal_alignment": Quantity("the same for the eigenvector of S that carries the signal"),
    "population_top_eigenvalue": Quantity(
        "largest eigenvalue of Σ, the covariance given the table"
    ),
    "population_alignment": Quantity("squared overlap of its eigenvector with the signal"),
    "classification_error": Quantity("share of new sequences that the ridge classifier gets wrong"),
    "zero_fraction": Quantity("share of the eigenvalues of S that are zero"),
    "weights": Quantity("pooling weights w; for attention, their mean", ("position",)),
    "weight_norm": Quantity("κ = ‖w‖², the scale of the spectrum"),
    "weight_scatter": Quantity("r.m.s. distance of one sequence's weights from their mean"),
    "weight_distance": Quantity("r.m.s. distance of one sequence's weights from their limit"),
    "pooling_gain": Quantity("r = wᵀRw/‖w‖²"),
    "spike_strength": Quantity("ℓ, the strength of the signal's spike"),
    "population_threshold": Quantity("signal above which Σ has its outlier"),
    "sample_threshold": Quantity("signal above which S has its outlier"),
    "inexact": Quantity("whether there is a caveat"),
    "caveat": Quantity("why the theory may be off here"),
    "covariance": Quantity("the sample covariance S", ("row", "column")),
    "centre": Quantity("what was subtracted from the pooled sequences", ("row",)),
    "label_moment": Quantity("mean of label × pooled sequence", ("row",)),
    # Scaling fits
    "identified": Quantity("whether the data determine the exponent"),
    "reason": Quantity("why they do not"),
    "exponent": Quantity("fitted exponent; NaN if not identified"),
    "exponent_low": Quantity("lower end of its 95% interval"),
    "exponent_high": Quantity("upper end of its 95% interval"),
    "floor": Quantity("value that the fitted curve tends to"),
    "amplitude": Quantity("factor of the power law"),
    "rejected": Quantity("whether the shape misses the curve systematically"),
    "break_at": Quantity("x at the break"),
    "exponent_before": Quantity("exponent before the break"),
    "x": Quantity("the data's x", ("observation",)),
    "y": Quantity("the data's y", ("observation",)),
    "band_x": Quantity("where the fit is given; the last is the extrapolation", ("band_point",)),
    "band": Quantity("fitted y", ("band_point",)),
    "band_low": Quantity("lower end of the 95% prediction band", ("band_point",)),
    "band_high": Quantity("upper end of the 95% prediction band", ("band_point",)),
    "candidate": Quantity("the shapes that are compared", ("candidate",)),
    "held_out_error": Quantity("worst relative miss on the largest fifth of x", ("candidate",)),
    "best_shape": Quantity("the shape with the least held-out error"),
    "reading": Quantity("the result in plain words"),
    "scatter": Quantity("standard deviation of log y about the fit"),
    "points": Quantity("points in the fit"),
    "left_out": Quantity("runs in the window that failed, did not converge or were not positive"),
    "window_low": Quantity("smallest x in the fit"),
    "window_high": Quantity("largest x in the fit"),
    # Thresholds
    "interpolation": Quantity("largest α at which all labels can be fitted"),
    "recovery": Quantity("α above which noise-free labels give S₀, as λ → 0⁺"),
    "bayes_recovery": Quantity("the same for Bayes-optimal learning"),
    "population": Quantity("signal above which Σ has its outlier"),
    "sample": Quantity("signal above which S has its outlier"),
    "emergence": Quantity("α at which each top mode is recovered", ("leading_mode",)),
}

_HEAD = ("layer", "head")
#: Variables that only one analysis has, or that mean something else there.
SCOPED = {
    "checkpoint": {
        "layer_name": Quantity("the layer's place in the model", ("layer",)),
        "singular_values": Quantity("of the query–key map, largest first", (*_HEAD, "mode")),
        "null_values": Quantity("those of random weights with the same median", (*_HEAD, "mode")),
        "null": Quantity("the random weights compared with: independent, tied or symmetric", _HEAD),
        "effective_rank": Quantity("exp of the entropy of the normalised singular values", _HEAD),
        "outliers": Quantity("singular values above the threshold", _HEAD),
        "outlier_threshold": Quantity("the value that 1% of random heads exceed", _HEAD),
        "bulk_distance": Quantity(
            "r.m.s. distance of the other values from the null, in medians", _HEAD
        ),
        "bulk_p_value": Quantity("share of random heads that are as far", _HEAD),
    },
    "two_variable": {
        **{
            name: Quantity(QUANTITIES[name].meaning, (*QUANTITIES[name].dims, "variable"))
            for name in ("exponent", "exponent_low", "exponent_high", "amplitude", "x", "band_x")
        },
        "held_out_error": Quantity(QUANTITIES["held_out_error"].meaning),
    },
    "embeddings": {
        "weights": Quantity("estimated pooling weights; their sizes sum to 1", ("position",)),
        "correlation": Quantity(
            "between positions, in the shared directions", ("position", "other")
        ),
        "shared_directions": Quantity("directions that positions share above the noise"),
        "pooling": Quantity("the poolings that are compared", ("pooling",)),
        "held_out_gain": Quantity(
            "pooled variance over that of independent positions", ("pooling",)
        ),
        "gain_uncertainty": Quantity(
            "standard error of the difference from mean pooling", ("pooling",)
        ),
        "held_out_accuracy": Quantity("of a ridge classifier", ("pooling",)),
        "accuracy_uncertainty": Quantity(
            "standard error of the difference from mean pooling", ("pooling",)
        ),
        "recommended": Quantity("mean, unless another pooling beats it clearly"),
    },
}

#: Dimensions that get an index coordinate, and the number at which it starts.
FIRST_INDEX = {
    "mode": 1,
    "leading_mode": 1,
    "position": 1,
    "other": 1,
    "step": 0,
    "layer": 0,
    "head": 0,
}
