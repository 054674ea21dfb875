"""Finds the workflow files that ship with the package."""

from pathlib import Path


def workflow_folder() -> Path:
    """Return the folder with the Snakefile: inside a wheel, or the checkout of an editable install."""
    package = Path(__file__).resolve().parents[1]
    bundled = package / "_workflow"
    return bundled if (bundled / "Snakefile").exists() else package.parents[1]


#: The workflow's path, for Snakemake's `module` and `--snakefile`.
SNAKEFILE = str(workflow_folder() / "Snakefile")
