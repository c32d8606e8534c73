import signal

import pytest
from hypothesis import HealthCheck, settings

# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The first example of a test may have to wait for a kernel to compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def core_counts(monkeypatch):
    """Give the machine two cores. The list gains an entry each time that a build counts them."""
    counts = []

    def two_cores():
        counts.append(2)
        return 2

    monkeypatch.setattr("nodeforge.core.threads._all_cores", two_cores)
    return counts
