from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# It would also draw on the constants in our source, so that any edit changed every test's examples.
providers.HypothesisProvider._local_constants = providers.Constants()


@pytest.fixture(scope="session")
def data():
    """The evaluation data beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder
