"""The bundled configs, shrunk to a few points of each study."""

import yaml
from project import CHECKOUT


def shrunk_stream(study):
    """Two short cases, whose batches and samples are in the study's own proportions."""
    study = study | {"repeats": min(study["repeats"], 1), "problem": study["problem"] | {"dim": 20}}
    study["training"] = study["training"] | {"snapshots": 6, "test_samples": 200}
    smaller = {"training.learning_rate": [0.04, 0.08], "width_ratio": [0.1, 0.2]}
    if "sweep" in study:
        study["sweep"] = {
            name: smaller.get(name, axis[:1]) for name, axis in study["sweep"].items()
        }
    if "cases" in study:
        cases = [*study["cases"].items()][:2]
        study["cases"] = {
            name: case
            | ({"sample_ratio": 100 * case["sample_ratio"]} if "sample_ratio" in case else {})
            for name, case in cases
        }
    return study


def shrunk(study):
    if study.get("training", {}).get("stream"):
        return shrunk_stream(study)
    study = study | {
        "repeats": min(study.get("repeats", 1), 1),
        "theory_resolution": 0,
        "theory_range": None,
    }
    study["problem"] = study["problem"] | {"dim": 20}
    solver = {"snapshots": 4} if "snapshots" in study.get("figures", ()) else {"solver": "lbfgs"}
    study["training"] = {
        "test_samples": 200,
    }
    if study["model"] == "attention":
        study["training"] |= {"max_steps": 300} | solver
    if "sweep" in study:
        study["sweep"] = {
            name: axis[:2] if isinstance(axis, list) else axis | {"points": 4}
            for name, axis in study["sweep"].items()
        }
    if "dim" in study.get("sweep", ()):
        study["sweep"]["dim"] = [10, 20]
    return study | {
        "theory": {"strong_modes": 0} if "exponents" in study.get("figures", ()) else {}
    }


def one_study_per_figure():
    defaults = {}
    for config in ("paper", "beyond", "words", "dynamics", "layer"):
        defaults |= yaml.safe_load((CHECKOUT / f"workflow/{config}.yaml").read_text())["studies"]
    studies, drawn = {}, set()
    for name, study in defaults.items():
        wanted = study.get("figures", ["alignment"] if study["model"] == "pooling" else [])
        named = (figure for figure in wanted if isinstance(figure, str))
        if new := [figure for figure in named if (study["model"], figure) not in drawn]:
            studies[name] = shrunk(study) | {"description": "<b>bold</b>", "figures": new}
            drawn |= {(study["model"], figure) for figure in new}
    return studies
