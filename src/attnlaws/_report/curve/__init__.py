"""The figure of a user's own learning curves."""

from attnlaws._report.entries import FigureKind, ModelReport

_FIGURES = {
    "fit": FigureKind(
        "curve.figures:curve_figure",
        "The data, and what could be fitted to them.",
        marks={
            "95% band": "A band holds what the data allow, with 95% confidence.",
            "equality": "A perfect fit would put every point on the diagonal.",
            "cool-down now": "The star is the loss after a short cool-down that starts at the last "
            "measurement. On the right, each cool-down is linear and ends at zero with the budget.",
            "best size": "Runs are coloured by their compute, and the line joins the best size "
            "for each budget.",
        },
    )
}
_SYMBOLS = {
    "exponent": "how fast the fitted law falls: its slope on logarithmic axes, without its floor",
    "size exponent": "the power of the compute with which the best model size grows",
    "not identified": "the data do not fix the exponent",
}
_MEANINGS = {
    "x": "the column that grows, such as steps or data",
    "y": "the column that is fitted, such as a loss",
    "shape": "the law that is fitted",
    "by": "a column with one fit for each of its values",
    "where": "conditions that a row must meet",
    "runs": "the column that tells training runs apart",
    "best": "whether only the best y at each x is kept",
    "rate": "the column of learning rates; unless given, one that is named like it",
    "plan": "the learning rates of the run to forecast",
    "extrapolate_to": "the x up to which the curve is forecast",
    "size": "the column of model sizes, for allocating compute",
    "compute": "the column of compute, for that",
    "tokens": "the column of training tokens, in place of compute",
    "at": "further budgets of compute",
    "sheet": "which of the file's tables is read",
    "decimal": "the file's decimal mark, where that is ambiguous",
}

REPORT = ModelReport(
    _FIGURES,
    _SYMBOLS,
    title="A learning curve of your own",
    about="A law is fitted to a loss that falls with steps, data or model size, and carried "
    "further only as far as the data allow.",
    meanings=_MEANINGS,
)
