import pytest

from tests.gate_action.execution.build.projects import commit_files, write_project


@pytest.fixture
def project(tmp_path):
    commit_files(write_project(tmp_path / "my project"))
    return tmp_path / "my project"
