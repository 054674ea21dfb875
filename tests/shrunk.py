"""The bundled configs, shrunk to a few points of each study."""

import yaml
from project import CHECKOUT


def shrunk(study):
    study = study | {
        "repeats": min(study.get("repeats", 1), 1),
        "theory_resolution": 0,
        "theory_range": None,
    }
    study["problem"] = study["problem"] | {"dim": 20}
    solver = {"snapshots": 4} if "snapshots" in study.get("figures", ()) else {"solver": "lbfgs"}
    study["training"] = {"test_samples": 200, "max_steps": 300} | solver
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
    for config in ("paper", "beyond"):
        defaults |= yaml.safe_load((CHECKOUT / f"workflow/{config}.yaml").read_text())["studies"]
    studies, drawn = {}, set()
    for name, study in defaults.items():
        wanted = study.get("figures", ["alignment"] * (study["model"] == "pooling"))
        if new := [figure for figure in wanted if (study["model"], figure) not in drawn]:
            studies[name] = shrunk(study) | {"description": "<b>bold</b>", "figures": new}
            drawn |= {(study["model"], figure) for figure in new}
    return studies
