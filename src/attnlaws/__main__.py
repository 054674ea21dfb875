"""`python -m attnlaws` is the `attnlaws` command."""

from attnlaws._cli import main

main(prog_name="attnlaws")
