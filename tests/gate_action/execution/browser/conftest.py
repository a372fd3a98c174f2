import os

import pytest

from tests.cheats.network.trap import open_trap
from tests.gate_action.execution.browser.browser_testbed import open_testbed


@pytest.fixture(scope="module")
def testbed(tmp_path_factory):
    with open_testbed(
        os.environ.get("EVAL_GATE_TEST_BROWSER", "chrome"), tmp_path_factory
    ) as browser_testbed:
        yield browser_testbed


@pytest.fixture
def listener():
    """A loopback TCP and UDP server. The test fails if it receives anything."""
    with open_trap() as server:
        yield server
        assert not server.was_reached
