"""How long each run took. It is kept apart from the results, which are the same every time."""

import re
from collections import defaultdict
from contextlib import suppress

from attnlaws._store.layout import Store


def record(store: Store, key: str, stage: str, seconds: float) -> None:
    """Add one line, which jobs may do side by side."""
    store.timings.parent.mkdir(parents=True, exist_ok=True)
    with store.timings.open("a", encoding="ascii") as file:
        file.write(f"{key}\t{stage}\t{seconds:.3f}\n")


def is_foreign(store: Store) -> bool:
    """Tell whether someone else's file lies where the times go, before a first run here."""
    taken = store.timings.exists() and store.timings.stat().st_size > 0
    return taken and not store.sources.exists() and not durations(store)


def durations(store: Store) -> dict[str, float]:
    """Return the seconds of each run by its key, from the latest time of each stage."""
    totals: dict[str, float] = defaultdict(float)
    with suppress(FileNotFoundError):
        text = store.timings.read_text(encoding="ascii", errors="replace")
        lines = re.findall(r"^(\w+)\t(\w+)\t(\d+\.\d{3})$", text, re.MULTILINE)
        for (key, _), seconds in {(key, stage): s for key, stage, s in lines}.items():
            totals[key] += float(seconds)
    return totals
