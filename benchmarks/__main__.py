"""`python -m benchmarks [NAME]...` runs the named benchmarks, or all, on one thread."""

import importlib
import os
import sys

NAMES = (
    "theory",
    "training",
    "scale",
    "studies",
    "memory",
    "streams",
    "known_courses",
    "courses",
    "pooling",
    "words",
    "checkpoint",
    "seen",
    "real_heads",
    "intervals",
    "logs",
    "forecasts",
    "sweeps",
    "syncing",
    "internals",
    "workflow",
    "robustness",
    "combinations",
    "ranges",
    "layer",
    "layer_ranges",
    "larger",
)

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"no benchmark {', '.join(unknown)}; choose from {', '.join(NAMES)}")
    for name in sys.argv[1:] or NAMES:
        print(f"\n== {name}", flush=True)
        importlib.import_module(f"benchmarks.{name}").main()


if __name__ == "__main__":
    main()
