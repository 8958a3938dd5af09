"""`python -m autosub`."""

from autosub.cli.main import main

main()
