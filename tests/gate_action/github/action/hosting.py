"""A repository on a loopback GitHub, and jobs that run action.sh on it."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.gate_action.github.action import local_docker
from tests.gate_action.github.action.servers import start_git_server
from tests.gate_action.github.api.loopback import REPOSITORY as REPOSITORY_NAME
from tests.gate_action.github.api.loopback import read_outputs, start_loopback_github
from tests.support import REPOSITORY, Run


def run_git(directory, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=test@invalid", "-c", "commit.gpgsign=false"]
    process = subprocess.run(
        ["git", *settings, *map(str, arguments)], cwd=directory, capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


@dataclass(repr=False)
class Step(Run):
    job: Path | None = None

    @property
    def outputs(self):
        return read_outputs(self.job / "step-output")

    @property
    def summary(self):
        return (self.job / "step-summary.md").read_text(encoding="utf-8")

    @property
    def image_commands(self):
        return [json.loads(line) for line in (self.job / "image.log").read_text().splitlines()]

    def list_stages(self, *command):
        """Return the requested containers whose arguments start with `command`."""
        entries = map(json.loads, (self.job / "docker.log").read_text().splitlines())
        return [entry for entry in entries if tuple(entry["arguments"][: len(command)]) == command]


class HostedRepository:
    """`worktree` is a clone on main. Edit it, then call `push` or `open_pull_request`."""

    def __init__(self, directory, worktree, github, url):
        self.directory, self.worktree, self.github, self.url = directory, worktree, github, url
        self.remote = directory / "server" / REPOSITORY_NAME
        self._job_count = 0
        run_git(directory, "init", "--quiet", "--bare", "--initial-branch=main", self.remote)
        run_git(self.remote, "config", "uploadpack.allowAnySHA1InWant", "true")
        run_git(worktree, "init", "--quiet", "--initial-branch=main")

    def commit(self):
        run_git(self.worktree, "add", "--force", ".")
        run_git(self.worktree, "commit", "--quiet", "--allow-empty", "--message", "Change")
        return run_git(self.worktree, "rev-parse", "HEAD")

    def push(self):
        commit = self.commit()
        run_git(self.worktree, "push", "--quiet", self.remote, "main")
        return commit

    def open_pull_request(self, head_repository=REPOSITORY_NAME):
        """Push the edits as a pull request, reset `worktree` to main and return the event."""
        base = run_git(self.worktree, "rev-parse", "main")
        run_git(self.worktree, "checkout", "--quiet", "--detach")
        head = self.commit()
        merge = run_git(self.worktree, "commit-tree", "-p", base, "-p", head, "-m", "Merge", "HEAD^{tree}")
        run_git(self.worktree, "push", "--quiet", "--force", self.remote, f"{merge}:refs/pull/7/merge")
        run_git(self.worktree, "checkout", "--quiet", "main")
        refs = {
            "head": {"sha": head, "repo": {"full_name": head_repository}},
            "base": {"sha": base, "ref": "main", "repo": {"full_name": REPOSITORY_NAME}},
        }
        return {"sha": merge, "payload": {"pull_request": refs, "repository": {"default_branch": "main"}}}

    def create_event(self, event, ref="refs/heads/main"):
        """Create an event for the tip of main."""
        return {"event": event, "ref": ref, "sha": run_git(self.worktree, "rev-parse", "main")}

    def create_job(self, event):
        self._job_count += 1
        job = self.directory / f"job-{self._job_count}"
        variables = self.github.create_job_environment(job, **event) | {
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_ACTIONS": "true",
        }
        for name in ("workspace", "temp"):
            (job / name).mkdir()
        path_variables = {"GITHUB_WORKSPACE": str(job / "workspace"), "RUNNER_TEMP": str(job / "temp")}
        return job, variables | path_variables | {"GITHUB_RUN_ATTEMPT": "1"}

    def run_action(self, event, env=None, script=REPOSITORY / "action.sh", **inputs):
        """Run the Action's step with processes in place of containers."""
        job, variables = self.create_job(event)
        docker = job / "docker"
        docker.write_text(
            f'#!/bin/sh\nexec {shlex.join([sys.executable, "-P", local_docker.__file__])} "$@"\n'
        )
        docker.chmod(0o755)
        variables |= {
            "PATH": f"{job}{os.pathsep}{os.environ['PATH']}",
            "DOCKER_LOG": str(job / "docker.log"),
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        }
        return run_step(job, variables | (env or {}), {"image": "local", **inputs}, script)


def run_step(job, variables, inputs, script, **options):
    process = subprocess.run(
        ["bash", script],
        env=os.environ | variables | {f"INPUT_{name.upper()}": str(value) for name, value in inputs.items()},
        cwd=job,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=1200,
        check=False,
        **options,
    )
    step = Step(process.returncode, process.stdout, process.stderr, job=job)
    step.directory = Path(step.outputs["folder"], "run")
    return step


@contextmanager
def host_repository(directory, worktree):
    with start_loopback_github() as github, start_git_server(directory / "server", github.token) as url:
        yield HostedRepository(directory, worktree, github, url)
