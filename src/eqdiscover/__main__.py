"""`python -m eqdiscover` is the `discover` command."""

from eqdiscover.cli import run

run()
