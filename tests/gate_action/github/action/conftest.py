import pytest

from tests.gate_action.github.action.hosting import host_repository


@pytest.fixture
def host(tmp_path, app):
    """The example with its module prebuilt, not yet pushed."""
    with host_repository(tmp_path, app.path) as repository:
        yield repository
