"""The Snakefile and the profile of the first release import this, and are told how to upgrade."""

import sys

from metavqc.pipeline.scaffold import OUTDATED

sys.exit(f"error: {OUTDATED}")
