"""The error category of a failure in a worker or in the probe."""

import asyncio
import resource
import sys

import psutil
import pytest

from gate_action.execution.build_stage import Project
from gate_action.execution.workers.messages import CompileModule
from gate_action.execution.workers.worker import Worker
from gate_action.formats.environment import BrowserName
from gate_action.formats.policy import Limits, Policy
from gate_action.pipeline.stages import run_build_stage
from gate_action.storage.user_files import load_config
from gate_action.system.filesystem import digest_file
from gate_core.errors import CorruptDataError, InfrastructureError, SubjectError, UsageError
from native_crosscheck.abi import ModuleInfo
from tests.support import raises_code


def compile_in_worker(wasm, sha256=None, inject_failure=None):
    async def send_requests():
        worker, request = Worker("wasmtime"), CompileModule(wasm=wasm, sha256=sha256 or digest_file(wasm))
        try:
            await worker.send_request(request, ModuleInfo)
            inject_failure(psutil.Process((await worker.start()).pid))
            await worker.send_request(request, ModuleInfo)
        finally:
            await worker.close()

    asyncio.run(send_requests())


def test_malformed_module_is_subject_error(tmp_path):
    (tmp_path / "module.wasm").write_bytes(b"\0asm malformed")
    with raises_code("artifact_rejected") as raised:
        compile_in_worker(tmp_path / "module.wasm")
    assert raised.type is SubjectError


def test_modified_snapshot_is_not_subject_error(example_wasm):
    with raises_code("snapshot_modified") as raised:
        compile_in_worker(example_wasm, sha256="0" * 64)
    assert raised.type is CorruptDataError


def test_killed_worker_is_infrastructure_error(example_wasm):
    with raises_code("worker_died") as raised:
        compile_in_worker(example_wasm, inject_failure=psutil.Process.kill)
    assert isinstance(raised.value, InfrastructureError)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_memory_exhaustion_during_instantiation_is_infrastructure_error(example_wasm):
    def limit_address_space(process):
        process.rlimit(resource.RLIMIT_AS, (min(process.memory_info().vms + (256 << 20), 4 << 30),) * 2)

    with raises_code("worker_resource_failure") as raised:
        compile_in_worker(example_wasm, inject_failure=limit_address_space)
    assert isinstance(raised.value, InfrastructureError)


class StageCallback:
    def __init__(self, on_stage):
        self.report_stage = on_stage


def build_app(app, on_stage=lambda _: None):
    project, policy = Project(app.path, load_config(app.path)), Policy(limits=Limits(patience_seconds=0.3))
    output_directory = app.path.parent / "build"
    asyncio.run(
        run_build_stage(project, policy, BrowserName.CHROME, output_directory, StageCallback(on_stage))
    )


@pytest.mark.parametrize(
    ("name", "text", "code", "category"),
    [
        ("models/model.slm", "", "artifact_rejected", SubjectError),
        ("eval-gate.toml", '[ui]\nready = "p["', "selector_invalid", SubjectError),
        ("eval-gate.toml", '[ui]\nsetup = [{ click = "p[" }]', "selector_invalid", SubjectError),
        ("eval-gate.toml", '[ui]\nprompt = "#absent"', "selector_unmatched", UsageError),
        ("web/app.js", 'location = "about:srcdoc";', "probe_failed", UsageError),
    ],
)
def test_probe_failure_raises_expected_error_category(app, name, text, code, category):
    if text:
        app.append(name, text)
    else:
        app.model.write_bytes(b"not a model" * 100)
    with raises_code(code) as raised:
        build_app(app)
    assert raised.type is category


def test_browser_crash_during_probe_is_infrastructure_error(app):
    existing_children = set(psutil.Process().children())

    def kill_browser(_):
        for child in set(psutil.Process().children()) - existing_children:
            if "--remote-debugging-pipe" in " ".join(child.cmdline()):
                child.kill()

    with raises_code("browser_exited") as raised:
        build_app(app, kill_browser)
    assert isinstance(raised.value, InfrastructureError)
