"""Which image action.sh runs."""

import shutil
from pathlib import Path

import pytest

from tests.gate_action.github.action.local_docker import BUILT_IMAGE, PULLED_IMAGE
from tests.support import REPOSITORY


@pytest.fixture
def event(host):
    """An event that the coordinator rejects, so that no stage container starts."""
    host.push()
    return host.create_event("pull_request_target")


@pytest.mark.parametrize("ref", ["v0.1.0", "main", "a" * 40, ""])
def test_image_is_built_from_action_directory(host, event, tmp_path, ref):
    fork = tmp_path / "a fork"
    for name in ("action.sh", "src/gate_action/__init__.py"):
        (fork / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, fork / name)
    variables = {"GITHUB_ACTION_REPOSITORY": "another/action", "GITHUB_ACTION_REF": ref}
    step = host.run_action(event, variables, script=fork / "action.sh", image="")
    ((command, *_, context),) = step.image_commands
    assert (command, Path(context)) == ("build", fork)
    assert [stage["image"] for stage in step.list_stages()] == [BUILT_IMAGE]


def test_failed_image_build_is_incomplete_and_starts_no_container(host, event):
    step = host.run_action(event, {"FAILING_DOCKER_COMMAND": "build"}, image="")
    assert (step.code, [command for command, *_ in step.image_commands]) == (5, ["build"]), step
    assert not (step.job / "docker.log").exists()


def test_image_input_is_run_by_image_id(host, event):
    step = host.run_action(event, image="chosen:1")
    assert {(command, name) for command, *_, name in step.image_commands} == {("image", "chosen:1")}
    assert [stage["image"] for stage in step.list_stages()] == [PULLED_IMAGE]


def test_coordinator_crash_is_incomplete(host, event):
    step = host.run_action(event, {"FAILING_DOCKER_COMMAND": "run"})
    assert step.code == 5, step
