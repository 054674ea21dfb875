"""Closes a study. `Store.is_current` and the closing message read what is written here."""

import numpy as np

from attnlaws import _files as files
from attnlaws._quantities import USABLE
from attnlaws._studies.store import Store


def finish(store: Store, name: str, undrawn: dict[str, str]) -> None:
    """Record that a study's views are complete, and which runs and figures failed."""
    folder = store.study(name)
    summary, settings = files.read(folder / "summary.nc")
    troubles = {figure: f"figure {figure}: {reason}" for figure, reason in undrawn.items()}
    for prefix in ("curve_", "theory_", "") if "axes" in settings else ():
        status = np.asarray(summary.get(f"{prefix}status", "not run"))
        axes = [
            "curve_x" if prefix == "curve_" and a == settings["x"] else a for a in settings["axes"]
        ]
        for index in np.argwhere(~np.isin(status, (*USABLE, "not run"))):
            at = tuple(index)
            names = [*settings["axes"], "repeat"]
            place = [
                f"{n}={summary[a][i]}"
                for n, a, i in zip(names, [*axes, "repeat"], at, strict=False)
            ]
            what = " ".join(["theory" if prefix else "run", *place])
            troubles[str(np.asarray(summary[f"{prefix}key"])[at])] = f"{what}: {status[at]}"
    views = [folder / "summary.nc", *(folder / "figures").glob("[!.]*")]
    if settings.get("fit"):
        views.append(folder / "fit.nc")
    else:
        (folder / "fit.nc").unlink(missing_ok=True)
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in views}
    stamp = {"digest": settings["digest"], "files": sizes, "troubles": troubles}
    files.write_json(store.stamp(name), stamp)
