"""A minimal project in a real git repository."""

import subprocess

from gate_action.execution.build.snapshot import list_page_files
from gate_action.execution.build.sources import SourceTree
from gate_action.execution.build.uncommitted import CommitCheck
from gate_action.storage.user_files import load_config

CONFIG = '[app]\nroot = "web"\nwasm = "runtime.wasm"\nmodel = "model.slm"\n'
PAGE_FILES = {"index.html", "js/app.js"}
MANIFEST = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ncrate-type = ["cdylib"]\n'
LOCKFILE = 'version = 3\n[[package]]\nname = "app"\nversion = "0.1.0"\n'


def run_git(directory, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=test@invalid", "-c", "protocol.file.allow=always"]
    command = ["git", *settings, *arguments]
    return subprocess.run(command, cwd=directory, check=True, capture_output=True, text=True).stdout.strip()


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def commit_files(directory, files=None):
    write_files(directory, files or {})
    run_git(directory, "init")
    run_git(directory, "add", ".")
    run_git(directory, "commit", "--allow-empty", "--message", "Change")


def write_project(directory):
    files = {f"web/{name}": f"// {name}\n" for name in PAGE_FILES}
    write_files(directory, files | {"eval-gate.toml": CONFIG, ".gitignore": "*secret*\ndist/\n"})
    return directory


def read_source(project, *generated):
    return SourceTree(project, load_config(project), generated)


def list_served(project, *generated):
    return set(list_page_files(read_source(project, *generated)))


def list_uncommitted(project, *generated):
    source = read_source(project, *generated)
    paths = CommitCheck(source, [project / "records"]).list_uncommitted_sources(list_page_files(source))
    return {str(path.relative_to(project)) for path in paths}
