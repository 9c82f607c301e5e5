"""Lets `python -m reflir` run the command line."""

import sys

from .cli import main

sys.exit(main())
