"""Prints a result for people or as JSON."""

import json
import math
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import xarray as xr

json_option = click.option("--json", "as_json", is_flag=True, help="Print every variable as JSON.")


def _finite(value: Any) -> Any:
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(dataset: "xr.Dataset") -> None:
    """Print the variables and the settings. JSON has no NaN or infinity, so both become null."""
    content = {str(name): _finite(v.values.tolist()) for name, v in dataset.variables.items()}
    click.echo(json.dumps(content | {"settings": json.loads(dataset.attrs["settings"])}))


def print_scalars(dataset: "xr.Dataset") -> None:
    """Print each single-valued variable with its meaning."""
    for name, variable in dataset.data_vars.items():
        if not variable.ndim:
            value = variable.item()
            text = f"{value:.5g}" if isinstance(value, float) else str(value)
            click.echo(f"{name!s:<26}{text:<13}{variable.attrs.get('long_name', '')}")
