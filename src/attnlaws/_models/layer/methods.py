"""The layer model's methods: its theory, and training on a stored set."""

from typing import Any

from attnlaws._models.attention.sizes import check_drawable, coordinates, sample_count
from attnlaws._models.layer.data import draw_data, draw_target
from attnlaws._models.layer.problem import LayerProblem, head_count, one_head
from attnlaws._models.layer.results import Data, Measurement, Prediction, Thresholds, Trained
from attnlaws._models.layer.settings import TheoryOptions, Training
from attnlaws._models.methods import STORED_MODES, Cost, Progress, Simulation, Theory

_HERE = "attnlaws._models.layer"
_USUAL_STEPS = {"lbfgs": 250, "adam": 1500}


class LayerTheory(Theory[LayerProblem, TheoryOptions, Prediction]):
    """The end of training as d → ∞, on one branch."""

    model, revisions = "layer", {"theory": 1}
    stages = {"theory": (f"{_HERE}.theory.predict", "scipy.optimize")}

    def choices(self, problem: LayerProblem) -> list[Any]:
        return [self.options.branch]

    def cost(self, problem: LayerProblem) -> Cost:
        heads, alike = head_count(problem), all(each.is_extensive() for each in problem.targets)
        size = min(problem.dim, 160) if alike else problem.dim
        seconds = heads * (0.2 + 0.01 * coordinates(one_head(problem)) + 3e-8 * size**3)
        memory = 1e8 + 600.0 * heads * size**2 + 24.0 * heads * problem.dim
        return Cost(seconds, memory, 0, 3e4 + 8 * heads * min(problem.dim, STORED_MODES))

    def solve(self, problem: LayerProblem, modes: int) -> Prediction:
        from attnlaws._models.layer.theory.predict import predict

        return predict(problem, self.options.branch, min(modes, problem.dim))

    def thresholds(self, problem: LayerProblem) -> Thresholds:
        from attnlaws._models.layer.theory.thresholds import thresholds

        return thresholds(problem)


class LayerTraining(Simulation[LayerProblem, Training, Data, Trained, Measurement]):
    """A solver on ⌊αd²⌋ samples that are all held in memory."""

    model, data, trained, keeps_trained = "layer", Data, Trained, True
    stages = {
        "generate": (),
        "train": (f"{_HERE}.training.run", "scipy.optimize"),
        "spectrum": (f"{_HERE}.measure", "scipy.optimize"),
    }
    revisions = {"generate": 1, "train": 1, "spectrum": 1}
    not_in_data = frozenset({"weight_decay", "heads", "value_decay", "values"})

    def check(self, problem: LayerProblem) -> None:
        check_drawable(one_head(problem))

    def cost(self, problem: LayerProblem) -> Cost:
        dim, length, heads = problem.dim, problem.tokens, head_count(problem)
        count, both = sample_count(one_head(problem)), heads + len(problem.targets)
        per_head = length * dim * (2e-10 * dim + 2e-9 * length)
        steps = min(self.training.max_steps, _USUAL_STEPS[self.training.solver])
        seconds = steps * heads * (count * per_head + 5e-4 + 1e-9 * dim**3)
        seconds += (count + self.training.test_samples) * both * per_head
        data, weights = 8.0 * count * length * dim, 8.0 * heads * dim**2
        memory = 3e8 + 2 * data + 40 * weights + 8 * 8.0 * both * dim**2
        return Cost(seconds, memory, data, 5e4 + weights, self.training.device)

    def generate(self, problem: LayerProblem) -> Data:
        return draw_data(problem, self.seed)

    def train(self, problem: LayerProblem, data: Data, progress: Progress | None = None) -> Trained:
        from attnlaws._models.layer.training.run import train

        target = draw_target(problem, self.seed)
        return train(problem, data, target, self.seed, self.training, progress)

    def remark(self, trained: Trained) -> str:
        chosen = self.training.device == "auto"
        return f"device: auto chose {trained.descent.device}" if chosen else ""

    def measure(self, problem: LayerProblem, trained: Trained) -> Measurement:
        from attnlaws._models.layer.measure import measure

        return measure(problem, self.seed, trained, self.training.test_samples)
