"""What each stage of the pooling model returns."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from attnlaws._core.arrays import Real
from attnlaws._core.results import Converged, Quantity, Result
from attnlaws._models.quantities import Bulk, Caveat, Eigenvalues

#: The most outliers, and the most points of the density, that a prediction has.
MOST_OUTLIERS, DENSITY_POINTS = 41, 401

Weights = Annotated[Real, Quantity("pooling weights w; for attention, their mean", ("position",))]
PopulationTop = Annotated[
    float, Quantity("largest eigenvalue of Σ, the covariance given the table")
]
PopulationAlignment = Annotated[
    float, Quantity("squared overlap of its eigenvector with the signal")
]
ClassificationError = Annotated[
    float | None, Quantity("share of new sequences that the ridge classifier gets wrong")
]
WeightScatter = Annotated[
    float, Quantity("r.m.s. distance of one sequence's weights from their mean")
]
SmoothingUsed = Annotated[
    float | None, Quantity("a of the inverse-frequency weights, after tuning")
]
SharpnessUsed = Annotated[float | None, Quantity("β of content attention, after tuning")]
PopulationThreshold = Annotated[float, Quantity("signal above which Σ has its outlier")]
SampleThreshold = Annotated[float, Quantity("signal above which S has its outlier")]


class Sequences(Result):
    """Token sequences, with their class labels if the model of the positions has any."""

    tokens: Annotated[NDArray[np.int32], Quantity("rows of the table", ("sample", "position"))]
    labels: Annotated[Real | None, Quantity("the class of each sequence", ("sample",))] = None


class Data(Result):
    """The table and the training sequences."""

    embeddings: Annotated[Real, Quantity("the table of token vectors", ("token", "row"))]
    sequences: Sequences


class Pooled(Result):
    """The covariance of the pooled sequences, and all else that needs the table."""

    covariance: Annotated[Real, Quantity("the sample covariance S", ("row", "column"))]
    weights: Weights
    weight_scatter: WeightScatter
    population_top_eigenvalue: PopulationTop
    population_alignment: PopulationAlignment
    classification_error: ClassificationError = None


class Recovery(Result):
    """What theory and simulation both give."""

    converged: Converged
    weights: Weights
    weight_norm: Annotated[float, Quantity("κ = ‖w‖², the scale of the spectrum")]
    eigenvalues: Eigenvalues
    zero_fraction: Annotated[float, Quantity("share of the eigenvalues of S that are zero")]
    top_eigenvalue: Annotated[float, Quantity("largest eigenvalue of the sample covariance S")]
    alignment: Annotated[float, Quantity("squared overlap of its eigenvector with the signal")]
    signal_alignment: Annotated[
        float, Quantity("the same for the eigenvector of S that carries the signal")
    ]
    population_top_eigenvalue: PopulationTop
    population_alignment: PopulationAlignment
    classification_error: ClassificationError = None
    smoothing_used: SmoothingUsed = None
    sharpness_used: SharpnessUsed = None


class Measurement(Recovery):
    """One simulation."""

    weight_scatter: WeightScatter


class Prediction(Recovery):
    """The theory of one problem."""

    pooling_gain: Annotated[float, Quantity("r = wᵀRw/‖w‖²")]
    spike_strength: Annotated[float | None, Quantity("ℓ, the strength of the signal's spike")] = (
        None
    )
    population_threshold: PopulationThreshold
    sample_threshold: SampleThreshold
    bulk: Bulk
    caveat: Caveat


class Comparison(Result):
    """A simulation against its theory."""

    weight_distance: Annotated[
        float, Quantity("r.m.s. distance of one sequence's weights from their limit")
    ]


class Thresholds(Result):
    """Values of the signal at which an outlier appears."""

    population: PopulationThreshold
    sample: SampleThreshold
    smoothing_used: SmoothingUsed = None
    sharpness_used: SharpnessUsed = None
