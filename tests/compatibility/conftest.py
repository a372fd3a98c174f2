import shutil

import pytest

from tests.compatibility.stored_runs import V1


@pytest.fixture
def released_project(tmp_path, monkeypatch):
    """A writable copy of the packs and the directory registry of release 0.1.0, with their policy and key."""
    project = tmp_path / "project"
    for name in ("packs", "registry"):
        shutil.copytree(V1 / name, project / name)
    shutil.copy(V1 / "policies" / "release.toml", project / "eval-policy.toml")
    monkeypatch.setenv("EVAL_GATE_HOLDOUT_KEY", str(V1 / "keys" / "holdout.key"))
    return project
