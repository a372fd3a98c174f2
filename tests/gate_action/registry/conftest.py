import pytest

from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.registry.repository import open_registry
from tests.gate_action.registry.records import create_bare_repository
from tests.support import App, run_gate


@pytest.fixture(scope="package")
def build(tmp_path_factory, example_wasm):
    app = App(tmp_path_factory.mktemp("built"), example_wasm)
    result = run_gate("build", app.path, "--out", app.path.parent / "build")
    assert result.code == 0, result
    return app.path.parent / "build"


@pytest.fixture
def registry(tmp_path):
    return open_registry(RegistryPolicy(), tmp_path)


@pytest.fixture
def remote(tmp_path):
    return create_bare_repository(tmp_path / "remote.git")


@pytest.fixture(params=["directory", "git"])
def registry_factory(request, tmp_path, remote):
    """A function that reopens one registry, as another process would, for each store type."""
    policy = RegistryPolicy(remote=remote.name) if request.param == "git" else RegistryPolicy()
    return lambda: open_registry(policy, tmp_path)
