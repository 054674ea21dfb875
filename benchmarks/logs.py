"""`attnlaws fit` on long logs, as a whole command."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.released import SECOND, released_source
from benchmarks.timing import report


def fit(
    rows: int, folder: Path, source: Path | None = None, rated: bool = False
) -> tuple[float, float]:
    """Return the CPU seconds and the peak bytes."""
    folder = Path(tempfile.mkdtemp(dir=folder))  # No version meets another's output.
    steps = 10 * np.arange(1, rows + 1)
    loss = (2 + 20 * steps**-0.4) * np.exp(0.01 * np.random.default_rng(0).standard_normal(rows))
    rate = 3e-4 * (0.55 + 0.45 * np.cos(np.pi * steps / (30 * rows)))
    header, form = ("step,loss,lr", "%d,%.5f,%.6e") if rated else ("step,loss", "%d,%.5f")
    columns = np.transpose([steps, loss, rate] if rated else [steps, loss])
    np.savetxt(folder / "log.csv", columns, form, header=header, comments="")
    words = f"-m attnlaws fit log.csv --x step --y loss --extrapolate-to {30 * rows}".split()
    environment = os.environ | ({"PYTHONPATH": str(source)} if source else {})
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(
        [sys.executable, *words], cwd=folder, env=environment, **quiet
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("the fit failed")
    return usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The first release refuses a file at its own limit.
        then, now = fit(19_999, folder, released_source())[0], fit(19_999, folder)[0]
        report(
            "20,000 rows, whole command: release / present",
            then / now,
            "",
            f"{then:.1f} s, {now:.1f} s",
        )
        # With four rows there is nothing to fit, which leaves the imports and the figure.
        then, now = then - fit(4, folder, released_source())[0], now - fit(4, folder)[0]
        report(
            "the same, less a command on 4 rows", then / now, ">= 6", f"{then:.1f} s, {now:.1f} s"
        )
        tenth, whole = fit(10**5, folder), fit(10**6, folder)
        before = fit(10**6, folder, released_source(SECOND))
        rated = fit(10**6, folder, rated=True)
    report("time: 10⁶ rows / 10⁵", whole[0] / tenth[0], "<= 10", f"{whole[0]:.0f} s")
    report("peak memory: 10⁶ rows / 10⁵", whole[1] / tenth[1], "<= 10", f"{whole[1] / 1e9:.2f} GB")
    what = "10⁶ rows with rates / the second release without"
    report(f"time: {what}", rated[0] / before[0], "<= 2", f"{rated[0]:.0f} s, {before[0]:.0f} s")
    sizes = f"{rated[1] / 1e9:.2f} GB, {before[1] / 1e9:.2f} GB"
    report(f"peak memory: {what}", rated[1] / before[1], "<= 2", sizes)
