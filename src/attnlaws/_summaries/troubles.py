"""Names the runs of a summary that failed or did not converge."""

import numpy as np

from attnlaws._core.results import NO_THEORY, USABLE, Table


def troubles(summary: Table) -> list[str]:
    """Return one line for each such run."""
    found = {}
    axes = summary["theory_status"].dims if "theory_status" in summary else ()
    for prefix in ("map_", "curve_", "theory_", ""):
        if f"{prefix}key" not in summary:
            continue
        dims, status, _ = summary[f"{prefix}status"]
        for index in np.argwhere(~np.isin(status, (*USABLE, "not run", NO_THEORY))):
            place = [
                f"{name}={summary[dim].values[i]}"
                for name, dim, i in zip([*axes, "repeat"], dims, index, strict=False)
            ]
            what = " ".join(["theory" if prefix else "run", *place])
            found[summary[f"{prefix}key"].values[tuple(index)]] = f"{what}: {status[tuple(index)]}"
    return list(found.values())
