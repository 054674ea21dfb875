"""What each stage of the attention model returns."""

from typing import Annotated

from attnlaws._core.arrays import Real
from attnlaws._core.results import Converged, Quantity, Residual, Result
from attnlaws._models.quantities import Bulk, Caveat, Eigenvalues

#: How many of the top modes are followed one by one.
LEADING_MODES = 16

DecayUsed = Annotated[float, Quantity("λ after tuning or scaling with α")]
WidthUsed = Annotated[float | None, Quantity("κ after tuning")]
MatrixErrorCurve = Annotated[Real, Quantity("matrix error after each step", ("step",))]
Steps = Annotated[int, Quantity("steps taken; for L-BFGS, evaluations of the objective")]
SnapshotSteps = Annotated[Real | None, Quantity("step of each snapshot", ("snapshot",))]
StrongCount = Annotated[int, Quantity("top modes whose logits are not taken as Gaussian")]
Interpolation = Annotated[float, Quantity("largest α at which all labels can be fitted")]
Recovery = Annotated[float | None, Quantity("α above which noise-free labels give S₀, as λ → 0⁺")]
BayesRecovery = Annotated[float | None, Quantity("the same for Bayes-optimal learning")]


class Data(Result):
    """A training set, in float32."""

    tokens: Annotated[Real, Quantity("the token vectors", ("token", "sample", "row"))]
    labels: Annotated[Real, Quantity("the target's noisy attention", ("sample", "token", "other"))]


class Errors(Result):
    """Errors on fresh samples."""

    test_error: Annotated[float, Quantity("mean loss on fresh noisy labels")]
    clean_test_error: Annotated[float, Quantity("mean loss on fresh labels without noise")]
    error_floor: Annotated[float, Quantity("test error of the best rescaled target")]
    excess_error: Annotated[float, Quantity("test error above the floor")]
    test_error_uncertainty: Annotated[
        float, Quantity("standard error from quadrature or from the test set")
    ]


class Minimiser(Result):
    """The learned matrix S against the target."""

    train_loss: Annotated[float, Quantity("objective / d²")]
    matrix_error: Annotated[float, Quantity("‖S − S₀‖² / d")]
    overlap: Annotated[float, Quantity("m = Tr SS₀ / d")]
    second_moment: Annotated[float, Quantity("q = Tr S² / d")]
    rank_fraction: Annotated[float, Quantity("rank of S / d")]


class Modes(Result):
    """The top modes of a target whose eigenvalues are fixed."""

    mode_strengths: Annotated[Real, Quantity("top eigenvalues of the target", ("leading_mode",))]
    mode_overlaps: Annotated[
        Real, Quantity("squared overlap of eigenvector and target mode", ("leading_mode",))
    ]


class Split(Result):
    """The four parts of the excess error."""

    overfitting: Annotated[float, Quantity("excess error from noise kept in the bulk")]
    underfitting: Annotated[float, Quantity("excess error from modes that are not recovered")]
    approximation: Annotated[float, Quantity("excess error within the recovered modes")]
    mismatch: Annotated[float, Quantity("excess error from the overall scale of S")]


class Descent(Result):
    """The way that training took."""

    converged: Converged
    residual: Residual
    steps: Steps
    seconds: Annotated[float, Quantity("wall time of training")]
    train_loss_curve: Annotated[Real, Quantity("objective / d² after each step", ("step",))]
    matrix_error_curve: MatrixErrorCurve | None = None
    weight_decay_used: DecayUsed
    width_ratio_used: WidthUsed = None
    device: Annotated[str | None, Quantity("where training ran")] = None
    budgeted: Annotated[
        bool | None, Quantity("whether the run was to end at max_steps, converged or not")
    ] = None
    snapshot_step: SnapshotSteps = None


class Trained(Result):
    """The end of training."""

    matrix: Annotated[Real, Quantity("the trained matrix S", ("row", "column"))]
    rank: Annotated[int, Quantity("rank of S")]
    descent: Descent
    matrix_snapshots: Annotated[
        Real | None, Quantity("S at each snapshot", ("snapshot", "row", "column"))
    ] = None


class Snapshots(Result):
    """What is measured on the way."""

    test_error_snapshots: Annotated[Real, Quantity("test error at each snapshot", ("snapshot",))]
    eigenvalues_snapshots: Annotated[
        Real, Quantity("spectrum at each snapshot, largest first", ("snapshot", "mode"))
    ]
    matrix_error_snapshots: Annotated[
        Real | None, Quantity("matrix error at each snapshot of a stream", ("snapshot",))
    ] = None


class Instance(Result):
    """A training set with its target, as users get it."""

    tokens: Annotated[Real, Quantity("the token vectors", ("sample", "token", "row"))]
    labels: Annotated[Real, Quantity("the target's noisy attention", ("sample", "token", "other"))]
    target: Annotated[Real, Quantity("S₀", ("row", "column"))]
    covariance: Annotated[Real | None, Quantity("C, if it is not 1", ("row", "column"))] = None


class ScaledTarget(Result):
    """The test error of multiples of the rescaled target, taken with m = Q₀, on a run's test set."""

    scales: Annotated[Real, Quantity("multiples c of the best rescaled target", ("scale",))]
    scaled_target_error: Annotated[Real, Quantity("test error of each multiple", ("scale",))]


class Measurement(Result):
    """All that is measured on a trained matrix."""

    descent: Descent
    errors: Errors
    minimiser: Minimiser
    eigenvalues: Eigenvalues
    target_eigenvalues: Annotated[Real, Quantity("eigenvalues of the drawn target", ("mode",))]
    mode_signal: Annotated[Real, Quantity("ξ = vᵀS₀v for each eigenvector v of S", ("mode",))]
    scaled: ScaledTarget
    modes: Modes | None = None
    mode_projections: Annotated[
        Real | None,
        Quantity(
            "squared overlap of each eigenvector and top target mode", ("mode", "leading_mode")
        ),
    ] = None
    snapshots: Snapshots | None = None
    caveat: Caveat


class FixedPoint(Result):
    """The solution of the equations, and how far it can be trusted."""

    converged: Converged
    residual: Residual
    effective_noise: Annotated[float, Quantity("δ, the size of the GOE noise added to the target")]
    shrinkage: Annotated[float, Quantity("ε, the soft threshold (direct: the ridge 2cλ/m̂)")]
    gain: Annotated[float, Quantity("η, the scale of the learned matrix")]
    susceptibility: Annotated[float, Quantity("Σ, the response of a logit to its own sample")]
    competing_share: Annotated[
        float, Quantity("share of samples whose inner problem has a lower minimum")
    ]
    competing_minima: Annotated[
        bool, Quantity("whether that share makes the prediction approximate")
    ]
    replicon: Annotated[
        float | None,
        Quantity("stability number; the global minimum is described while it is under 1"),
    ] = None
    strong_modes: StrongCount
    mean_gain: Annotated[float, Quantity("η, averaged over the strong modes and the rest")]


class Spectrum(Result):
    """The predicted spectrum of S."""

    eigenvalues: Eigenvalues
    bulk: Bulk
    critical_strength: Annotated[
        float | None, Quantity("strength for the learner above which a mode is recovered")
    ] = None
    modes: Modes | None = None
    mode_ratios: Annotated[
        Real | None,
        Quantity("t/s, a mode's strength for the learner over its own", ("leading_mode",)),
    ] = None


class Regime(Result):
    """Where a power-law target stands among the scaling laws."""

    regime: Annotated[str, Quantity("scaling regime of a power-law target")]
    law_exponent: Annotated[float | None, Quantity("exponent that the regime has as d → ∞")] = None


class Bayes(Result):
    """The least errors that any method can have."""

    bayes_matrix_error: Annotated[float, Quantity("matrix error of Bayes-optimal learning")]
    bayes_test_error: Annotated[float, Quantity("test error of Bayes-optimal learning")]


class Range(Result):
    """Where the mean of many trainings at the problem's own d lies."""

    test_error_low: Annotated[float, Quantity("least mean test error of training at this d")]
    test_error_high: Annotated[float, Quantity("largest mean test error of training at this d")]
    matrix_error_low: Annotated[float, Quantity("least mean matrix error of training at this d")]
    matrix_error_high: Annotated[float, Quantity("largest mean matrix error of training at this d")]


class Prediction(Result):
    """The theory of one problem."""

    errors: Errors
    minimiser: Minimiser
    range: Range | None = None
    matrix_error_uncertainty: Annotated[float, Quantity("standard error from quadrature")]
    spectrum: Spectrum
    recovered_modes: Annotated[
        float | None, Quantity("K, the modes that stand out of the noise and pass the threshold")
    ] = None
    point: FixedPoint
    caveat: Caveat
    weight_decay_used: DecayUsed
    interpolation_threshold: Interpolation
    recovery_threshold: Recovery = None
    bayes_threshold: BayesRecovery = None
    width_ratio_used: WidthUsed = None
    bayes: Bayes | None = None
    split: Split | None = None
    scaling: Regime | None = None
    matrix_error_curve: MatrixErrorCurve | None = None


class PredictedRun(Result):
    """The theory of one run on a stream."""

    errors: Errors
    minimiser: Minimiser
    spectrum: Spectrum
    target_eigenvalues: Annotated[
        Real | None, Quantity("eigenvalues of a typical target, on isotropic inputs", ("mode",))
    ] = None
    converged: Converged
    residual: Residual
    diverges: Annotated[bool, Quantity("whether training at this rate is predicted to diverge")]
    steps: Steps
    strides: Annotated[int, Quantity("updates by which the theory followed those steps")]
    strong_modes: StrongCount
    caveat: Caveat
    weight_decay_used: DecayUsed
    width_ratio_used: WidthUsed = None
    snapshot_step: SnapshotSteps = None
    snapshots: Snapshots | None = None


class Seeded(Result):
    """All that is kept of a stream's samples, which are drawn when they are needed."""

    seed: Annotated[str, Quantity("the seed of the samples")]


class Thresholds(Result):
    """Values of α at which something changes."""

    interpolation: Interpolation
    recovery: Recovery
    bayes_recovery: BayesRecovery
    emergence: Annotated[
        Real | None, Quantity("α at which each top mode is recovered", ("leading_mode",))
    ] = None
