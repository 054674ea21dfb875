"""The claims of arXiv 2509.24914."""

from functools import cache, partial

from attnlaws._models.attention.training.settings import Training, solver_of
from attnlaws._report.attention import comparisons
from attnlaws._report.attention.stream_claims import STREAM_CLAIMS
from attnlaws._report.attention.symbols import WORDS
from attnlaws._report.claims.claim import Claim, Tolerance
from attnlaws._report.claims.scope import Scope, any_value, at_least, one_of, positive

PAPER, DERIVED = "arXiv 2509.24914", "arXiv 2509.24914; exact form derived here"
STRONG = "arXiv 2509.24914, with the correction for strong modes derived here"
_SAMPLING = Tolerance("3 s.e. + 5%", "sampling error, and the 2–4% bias known at d = 100")
_IN_THE_LIMIT = Tolerance(
    "3 s.e. + 5%; with three sizes, 3 s.e. + 2% after extrapolating in 1/d",
    f"{_SAMPLING.origin}, which extrapolation removes",
)
_ONSET = "finite size, which blurs a mode just after it appears, or very few samples"


@cache
def _trains_to_the_end(name: str) -> bool:
    solver = solver_of(Training(solver=name))
    return not (solver.budgeted or solver.other_end)


def _under_one(ratio: float | None) -> bool:
    return ratio is not None and ratio < 1


_FREE = (
    *("sample_ratio", "weight_decay", "weight_decay_exponent", "noise", "tokens"),
    *("inverse_temperature", "target_inverse_temperature", "target.rank_ratio", "target.exponent"),
    *("training.learning_rate", "training.damping", "training.tolerance", "training.max_steps"),
    *("training.test_samples", "training.device", "theory.amp_steps"),
)
_PAPERS_HEAD = Scope(
    "attention",
    100,
    dict.fromkeys(_FREE, any_value)
    | {
        "target.kind": one_of("wishart", "power_law", "spectrum"),
        "task": one_of("seq2lab", "seq2seq"),
        "parametrization": one_of("factorized", "direct"),
        "width_ratio": positive,
        "training.solver": _trains_to_the_end,
    },
)
_FACTORIZED = {"parametrization": one_of("factorized")}
_ALONG_ROOT = {"weight_decay_exponent": one_of(0.5)}
_WISHART = _PAPERS_HEAD.where({"target.kind": one_of("wishart")})
_POWER_LAW = _PAPERS_HEAD.where({"target.kind": one_of("power_law")})
_LAWS = _POWER_LAW.where(_FACTORIZED | {"noise": positive, "theory.strong_modes": any_value})
_AT_FIXED_DECAY = _LAWS.where({"weight_decay_exponent": one_of(0)}, least_dim=10**6)


def _law(statement: str, about: Scope, slack: float, **windows: str) -> Claim:
    """Each keyword is a window of the fit, with the part of the claim that it tests."""
    origin = "the drift of the local slope in a finite window; tested on the theory at d = 10⁶"
    return Claim(
        statement=statement,
        source=PAPER,
        about=about,
        checks=partial(comparisons.exponents, windows=windows, slack=slack),
        tolerance=Tolerance(f"± {slack}", origin),
        compares="exponent of the excess error",
        quantity="exponent",
        parts=tuple(filter(None, windows.values())),
        basis="Fitted to the theory",
    )


CLAIMS = (
    Claim(
        statement="The test error is the predicted one (Wishart targets)",
        source=PAPER,
        about=_WISHART,
        checks=partial(comparisons.agrees, name="test_error"),
        tolerance=_IN_THE_LIMIT,
        compares=WORDS["test_error"],
        quantity="test_error",
    ),
    Claim(
        statement="The test error is the predicted one where minima compete",
        source=PAPER,
        about=_PAPERS_HEAD,
        checks=comparisons.where_minima_compete,
        tolerance=_SAMPLING,
        compares=WORDS["test_error"],
        quantity="test_error",
    ),
    Claim(
        statement="The test error is the predicted one (power-law targets)",
        source=STRONG,
        about=_POWER_LAW,
        checks=partial(comparisons.agrees, name="test_error"),
        tolerance=_SAMPLING,
        compares=WORDS["test_error"],
        quantity="test_error",
    ),
    Claim(
        statement="The Gaussian theory alone predicts the test error (power-law targets)",
        source=PAPER,
        about=_POWER_LAW.where({"theory.strong_modes": one_of(0)}),
        checks=comparisons.at_own_size,
        tolerance=_SAMPLING,
        compares=WORDS["test_error"],
        quantity="test_error",
        cause="the top modes keep the attention scores non-Gaussian at every d, which this "
        "theory leaves out",
    ),
    Claim(
        statement="The excess error is the predicted one (power-law targets)",
        source=STRONG,
        about=_POWER_LAW,
        checks=partial(comparisons.agrees, name="excess_error"),
        tolerance=_SAMPLING,
        compares=WORDS["excess_error"],
        quantity="excess_error",
    ),
    Claim(
        statement="The matrix error is the predicted one (power-law targets)",
        source=STRONG,
        about=_POWER_LAW,
        checks=partial(comparisons.agrees, name="matrix_error"),
        tolerance=_SAMPLING,
        compares=WORDS["matrix_error"],
        quantity="matrix_error",
    ),
    Claim(
        statement="The train loss is the predicted one (Wishart targets)",
        source=PAPER,
        about=_WISHART,
        checks=partial(comparisons.agrees, name="train_loss"),
        tolerance=_IN_THE_LIMIT,
        compares=WORDS["train_loss"],
        quantity="train_loss",
    ),
    Claim(
        statement="The singular values follow the predicted spectrum",
        source=PAPER,
        about=_WISHART.where(_FACTORIZED | {"width_ratio": one_of(1)}),
        checks=comparisons.quantiles,
        tolerance=Tolerance(
            "mean distance of quantiles under 0.015",
            "the authors' own runs reach 0.004–0.009; a theory with the wrong scale gives 0.02 or more",
        ),
        compares="mean distance of the singular values from the predicted ones",
        quantity="eigenvalues",
    ),
    Claim(
        statement="The rank collapses to the predicted fraction",
        source=PAPER,
        about=_WISHART.where(_FACTORIZED),
        checks=partial(comparisons.agrees, name="rank_fraction"),
        tolerance=_IN_THE_LIMIT,
        compares=WORDS["rank_fraction"],
        quantity="rank_fraction",
        cause="after noise-free recovery the predicted extra eigenvalues are tiny, and the "
        "stopping tolerance hides some",
    ),
    Claim(
        statement="The bulk splits where predicted",
        source=PAPER,
        about=_WISHART.where(_FACTORIZED),
        checks=comparisons.gap,
        tolerance=Tolerance(
            "under half an eigenvalue per run in the middle half of the gap",
            "a typical run leaves it empty",
        ),
        compares="eigenvalues per run in the predicted gap",
        quantity="eigenvalues",
    ),
    Claim(
        statement="The top three outliers lie where predicted",
        source=STRONG,
        about=_PAPERS_HEAD,
        checks=comparisons.outliers,
        tolerance=_SAMPLING,
        compares="eigenvalue of S",
        quantity="eigenvalues",
        parts=comparisons.OUTLIERS,
        cause=_ONSET,
    ),
    Claim(
        statement="Labels are fitted only below the interpolation threshold",
        source=PAPER,
        about=_PAPERS_HEAD.where(_FACTORIZED | {"noise": positive}),
        checks=comparisons.interpolation,
        tolerance=Tolerance(
            "misfit is under half of the objective at α below 2/3 of it, and over half above 3/2",
            "λ ≤ 10⁻⁵ rounds the threshold",
        ),
        compares="share of the train loss that is misfit",
        quantity="train_loss",
        parts=comparisons.SIDES,
    ),
    Claim(
        statement="Without noise, the target is recovered only above the recovery threshold",
        source=PAPER,
        about=_PAPERS_HEAD.where({"noise": one_of(0)}),
        checks=comparisons.recovery,
        tolerance=Tolerance(
            "matrix error over 0.01 at α below 4/5 of it, and under 0.01 above 5/4",
            "1% of the target's power; finite d and λ round the threshold",
        ),
        compares=WORDS["matrix_error"],
        quantity="matrix_error",
        parts=comparisons.SIDES,
    ),
    Claim(
        statement="Adam's solution has the predicted overlap m and size q",
        source=PAPER,
        about=_WISHART,
        checks=comparisons.adam,
        tolerance=_IN_THE_LIMIT,
        compares="overlap m, or size q",
        quantity="overlap",
    ),
    Claim(
        statement="Adam, L-BFGS and message passing reach one objective",
        source=PAPER,
        about=_PAPERS_HEAD,
        checks=comparisons.solvers,
        tolerance=Tolerance(
            "relative difference under 0.001 on every data set", "the stationarity tolerance"
        ),
        compares="largest relative difference in the train loss",
        quantity="train_loss",
        parts=tuple(comparisons.SOLVERS.values()),
    ),
    Claim(
        statement="Tuned, factorized training beats direct training on low-rank targets",
        source=PAPER,
        about=_WISHART.where({"weight_decay": one_of("optimal"), "target.rank_ratio": _under_one}),
        checks=comparisons.inductive_bias,
        tolerance=Tolerance("ratio of test errors under 1", "the claim itself"),
        compares="test error, factorized over direct",
        quantity="test_error",
    ),
    Claim(
        statement="seq2seq has the test error of seq2lab",
        source=PAPER,
        about=_PAPERS_HEAD,
        checks=comparisons.tasks,
        tolerance=_SAMPLING,
        compares="test error of seq2seq, with that of seq2lab as predicted",
        quantity="test_error",
    ),
    Claim(
        statement="The excess error splits into the four predicted terms",
        source=DERIVED,
        about=_POWER_LAW.where(_FACTORIZED),
        checks=comparisons.split,
        tolerance=Tolerance("3 s.e. + 5% of their sum", _SAMPLING.origin),
        compares="part of the excess error",
        quantity="error_split",
        cause=_ONSET,
    ),
    Claim(
        statement="Modes are recovered one by one, at the predicted n",
        source=STRONG,
        about=_POWER_LAW.where(_FACTORIZED),
        checks=comparisons.sequential,
        tolerance=Tolerance(
            "their number within 3 s.e. + 5% + 1",
            "sampling error and finite size, and a count is a whole number",
        ),
        compares="recovered modes, the rank of S",
        quantity="rank_fraction",
    ),
    # For γ < 1 the slope is still far from its law at any d that can be trained.
    Claim(
        statement="Trained along λ ∝ √α, the exponent is 1 − 1/(2γ)",
        source=PAPER,
        about=_LAWS.where(_ALONG_ROOT | {"target.exponent": at_least(1)}, least_dim=300),
        checks=comparisons.trained_exponents,
        tolerance=Tolerance("± 0.04", "the drift of the local slope at d = 300, for γ ≥ 1"),
        compares="exponent of the excess error",
        quantity="exponent",
    ),
    _law(
        "Along λ ∝ √α the exponent is 1 − 1/(2γ)",
        _AT_FIXED_DECAY.where(_ALONG_ROOT),
        0.03,
        balanced="",
    ),
    _law("At a large fixed λ the exponent is 2 − 1/γ", _AT_FIXED_DECAY, 0.07, overregularised=""),
    _law(
        "For n ≫ d² the exponent is 1, or 2 at large λ",
        _AT_FIXED_DECAY,
        0.07,
        variance="1 at small λ",
        bias="2 at large λ",
    ),
    *STREAM_CLAIMS,
)
