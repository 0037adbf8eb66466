import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder that holds one subfolder for each public data set."""
    if not os.environ.get("TRUSTGRAPH_DATA"):
        pytest.skip("set TRUSTGRAPH_DATA to the folder of the public data sets")
    return Path(os.environ["TRUSTGRAPH_DATA"])
