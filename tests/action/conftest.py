import shutil
import tempfile
from pathlib import Path

import pytest

from tests.action.podman import Podman
from tests.action.runner import RUNNER_USER, Runner
from tests.gate_action.github.action.hosting import host_repository
from tests.support import App


def create_runner_directory():
    """Create a directory owned by `RUNNER_USER`, who cannot access pytest's temporary directories."""
    directory = Path(tempfile.mkdtemp(prefix="eval-gate-test-"))
    shutil.chown(directory, RUNNER_USER)
    return directory


@pytest.fixture(scope="session")
def docker_host():
    directory = create_runner_directory()
    podman = Podman(directory)
    podman.create_base_image()
    podman.build_image()
    with podman.start_service() as address:
        shutil.chown(address.removeprefix("unix://"), RUNNER_USER)
        yield address
    shutil.rmtree(directory)


@pytest.fixture
def runner(docker_host):
    """The example, built from source and not yet pushed, on a runner with a container engine."""
    directory = create_runner_directory()
    app = App(directory)
    with host_repository(directory, app.path) as host:
        yield Runner(app, host, docker_host)
    shutil.rmtree(directory)
