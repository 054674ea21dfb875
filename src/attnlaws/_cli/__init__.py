"""The `attnlaws` command."""

from typing import Any

import click

from attnlaws._cli.checkpoint import checkpoint
from attnlaws._cli.curves import allocate, fit
from attnlaws._cli.embeddings import embeddings, pool
from attnlaws._cli.head import head
from attnlaws._cli.predict import predict
from attnlaws._cli.project import clean, init, status, ui
from attnlaws._cli.run import run


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Report bad input and trouble with files as one message, without a traceback."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ValueError, ArithmeticError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=_Commands,
    commands=[
        *(init, run, status, clean, ui, predict),
        *(fit, allocate, checkpoint, head, embeddings, pool),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="attnlaws")
def main() -> None:
    """Random-matrix theory of attention, beside the training runs it predicts."""
