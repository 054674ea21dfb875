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
    "pooling",
    "checkpoint",
    "intervals",
    "logs",
    "sweeps",
    "syncing",
    "workflow",
    "robustness",
    "combinations",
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
