"""`python -m nodeforge`."""

from nodeforge.cli.main import run

run()
