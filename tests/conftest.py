import os
from pathlib import Path

import pytest
from hypothesis import Phase, settings

# Most properties draw a seed, which shrinking cannot make simpler.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder whose data/ holds real data sets and whose devices/ holds Braket snapshots."""
    folder = os.environ.get("METAVQC_TEST_DATA")
    if not folder:
        pytest.skip("set METAVQC_TEST_DATA to a folder with real data/ and devices/")
    return Path(folder)
