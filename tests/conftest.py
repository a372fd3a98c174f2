import os
import subprocess

import pytest
from hypothesis import settings

from gate_action.system.rust import TARGET, find_rust
from tests.support import EXAMPLE, REPOSITORY, SHARED, App

__all__ = ["EXAMPLE", "REPOSITORY", "SHARED"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(tmp_path_factory):
    """Isolate the tests from the user's cache, CI variables and keys."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", find_rust().path_variable)
        for name in [name for name in os.environ if name.startswith(("GITHUB_", "ACTIONS_", "COSIGN_"))]:
            patch.delenv(name)
        for name in ("CI", "EVAL_GATE_HOLDOUT_KEY"):
            patch.delenv(name, raising=False)
        patch.setenv("EVAL_GATE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("EVAL_GATE_TRACEBACK", "1")
        yield


@pytest.fixture(scope="session")
def example_wasm(tmp_path_factory):
    target = tmp_path_factory.mktemp("example-target")
    subprocess.run(
        ["cargo", "build", "--quiet", "--locked", "--release", "--target", TARGET, "--target-dir", target],
        cwd=EXAMPLE,
        check=True,
    )
    return target / TARGET / "release" / "tinyrustlm_runtime.wasm"


@pytest.fixture
def app(tmp_path, example_wasm):
    """The example with a prebuilt module."""
    return App(tmp_path, example_wasm)


@pytest.fixture
def source_app(tmp_path):
    """The example, which the gate builds from source."""
    return App(tmp_path)
