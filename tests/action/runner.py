"""Runs the Action in real containers, through `act` or as an unprivileged user like a hosted runner."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from tests.action.podman import BUILD_ARGUMENTS, IMAGE
from tests.gate_action.attestation.tools import run_offline
from tests.gate_action.github.action.hosting import run_git, run_step
from tests.support import REPOSITORY

RUNNER_USER = 1001
ACTION_REFERENCE = "fork/eval-gate@v0"
WORKFLOW_REPOSITORY, WORKFLOW_SHA = "fork/eval-gate", "f" * 40
FAKE_ACTIONS = Path(__file__).parent / "fake_actions"
# The servers of a test listen on the host's loopback.
INPUTS = {"image": IMAGE, "network": "host"}


class Runner:
    def __init__(self, app, host, docker_host):
        self.app, self.host, self.docker_host = app, host, docker_host
        self.action = host.directory / "action"
        for name in ("action.yml", "action.sh", "src/gate_action/__init__.py", ".github/workflows/gate.yml"):
            (self.action / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, self.action / name)

    def create_fork(self):
        """Copy the Action's full source, with Dockerfile defaults that need no image registry."""
        names = run_git(REPOSITORY, "ls-files", "--cached", "--others", "--exclude-standard", ":!tests")
        for name in names.splitlines():
            (self.action / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, self.action / name)
        dockerfile = self.action / "Dockerfile"
        for name, value in BUILD_ARGUMENTS.items():
            dockerfile.write_text(
                re.sub(rf"(?m)^ARG {name}=.*", f"ARG {name}={value}", dockerfile.read_text())
            )
        return self.action

    def run_action(self, event, env=None, **inputs):
        job, variables = self.host.create_job(event)
        subprocess.run(["chown", "-R", f"{RUNNER_USER}:{RUNNER_USER}", job], check=True)
        variables |= {"DOCKER_HOST": self.docker_host, "HOME": str(job), **(env or {})}
        script = self.action / "action.sh"
        return run_step(job, variables, INPUTS | inputs, script=script, user=RUNNER_USER, group=RUNNER_USER)

    def run_workflow(self, event, jobs, *, has_workflow_context=True, **secrets):
        """Run `jobs` with `act`, which has no network. The result's `directory` is the uploaded run."""
        job, variables = self.host.create_job(event)
        workspace, artifacts = job / "workspace", job / "artifacts"
        artifacts.mkdir()
        shutil.copytree(self.action / ".github", workspace / ".github")
        if has_workflow_context:  # `act` lacks these members of `job`.
            context = json.dumps(
                {"workflow_repository": WORKFLOW_REPOSITORY, "workflow_sha": WORKFLOW_SHA},
                separators=(",", ":"),
            )
            reusable_path = workspace / ".github/workflows/gate.yml"
            reusable_path.write_text(reusable_path.read_text().replace("toJSON(job)", f"'{context}'"))
        workflow = workspace / ".github/workflows/user.yml"
        workflow.write_text(
            json.dumps({"name": "User", "on": event.get("event", "pull_request"), "jobs": jobs})
        )
        run_git(workspace, "init", "--quiet")

        inherited_names = (
            "GITHUB_API_URL",
            "GITHUB_SERVER_URL",
            "GITHUB_REPOSITORY",
            "GITHUB_REF",
            "GITHUB_RUN_ID",
        )
        env = {name: variables[name] for name in inherited_names} | {
            "SHA_REF": event["sha"],
            "ARTIFACTS": artifacts,
        }
        env |= {"ACTION_UNDER_TEST": self.action, "DOCKER_HOST": self.docker_host}
        env |= {"EXPECTED_CHECKOUT": f"{WORKFLOW_REPOSITORY}@{WORKFLOW_SHA}"}
        secrets["GITHUB_TOKEN"] = variables["GITHUB_TOKEN"]
        run = run_offline(
            *(
                "act",
                variables["GITHUB_EVENT_NAME"],
                "--workflows",
                workflow,
                "--eventpath",
                job / "event.json",
            ),
            *("--pull=false", "--action-offline-mode", "--no-cache-server", "--container-daemon-socket=-"),
            "--platform=ubuntu-24.04=-self-hosted",
            *(
                f"--local-repository={name}={directory}"
                for name, directory in self._map_local_actions().items()
            ),
            *(f"--env={name}={value}" for name, value in env.items()),
            *(f"--secret={name}={value}" for name, value in secrets.items()),
            cwd=workspace,
            env={"ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": self.docker_host},
            timeout=1800,
        )
        run.directory = artifacts / "eval-gate-run"
        return run

    def _map_local_actions(self):
        text = (self.action / ".github/workflows/gate.yml").read_text()
        references = re.findall(r"uses: (actions/([\w-]+)@\w+)", text)
        return {ACTION_REFERENCE: self.action} | {pinned: FAKE_ACTIONS / name for pinned, name in references}
