"""Which failures of the base waive the regression test. `ScriptedEngine` supplies the exit statuses."""

import shutil
from dataclasses import dataclass, field

import pytest

from gate_action.formats.policy import Policy
from gate_action.github.action import baseline_selection
from gate_action.github.action.action_inputs import ActionInputs
from gate_action.github.action.containers import ContainerResult
from gate_action.github.action.job_paths import JobPaths
from gate_action.github.action.stage_factory import StageFactory
from gate_action.github.action.stage_runner import StageError, StageRunner
from gate_action.github.action.stage_status import STAGE_VARIABLE, StageStatus, get_error_status
from gate_action.system.rust import build_rust_environment
from gate_core import errors
from gate_core.errors import Exit
from tests.support import App, run_gate

BROKEN_BASE_OPTIONS = ("--baseline-status", "broken")
OPTIONAL_BASELINE = Policy.model_validate({"regression": {"require-baseline": False}})
OTHER_FAILURES = [1, 2, 3, 4, 5, StageStatus.DATA_ERROR, 120, 125, 130, 137, 139]


@dataclass
class ScriptedEngine:
    """Every stage succeeds and writes nothing, except for the checkout and the stage of `failing_command`."""

    app: App
    failing_command: str | None = None
    status: int = 0
    log: str = ""
    commands: list[str] = field(default_factory=list)

    def run_container(self, container):
        first, second, *_ = container.arguments
        self.commands.append(second if first == "action" else first)
        if self.commands[-1] == self.failing_command:
            return ContainerResult(self.status, self.log)
        if self.commands[-1] == "checkout":
            shutil.copytree(self.app.path, container.write_paths[0], dirs_exist_ok=True)
        return ContainerResult(0, "")


def create_runner(engine, **inputs):
    directory = engine.app.path.parent
    return StageRunner(
        engine, StageFactory(JobPaths(directory, directory / "out", "."), ActionInputs(**inputs))
    )


def compare_with_base(engine, policy=None, **inputs):
    return baseline_selection.compare_with_base(
        create_runner(engine, **inputs), "a" * 40, None, policy or Policy(), ()
    )


def assert_incomplete(engine, **inputs):
    with pytest.raises(StageError) as raised:
        compare_with_base(engine, **inputs)
    assert raised.value.exit_code is Exit.INCOMPLETE


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("fetch", StageStatus.SUBJECT_ERROR),
        ("build", StageStatus.SUBJECT_ERROR),
        ("build", StageStatus.BUILD_VIOLATION),
    ],
)
def test_source_error_waives_regression_test_regardless_of_log(app, command, status):
    engine = ScriptedEngine(app, command, status, "error: SIGKILL, No space left, build-seconds")
    assert compare_with_base(engine) == BROKEN_BASE_OPTIONS
    assert engine.commands.count(command) == 1


@pytest.mark.parametrize("command", ["checkout", "fetch", "build"])
def test_other_exit_status_is_incomplete_regardless_of_log(app, command):
    for status in OTHER_FAILURES:
        assert_incomplete(ScriptedEngine(app, command, status, "error: cargo could not build the module"))


@pytest.mark.parametrize("status", [StageStatus.SUBJECT_ERROR, StageStatus.BUILD_VIOLATION])
def test_base_failure_with_generated_files_is_incomplete(app, status):
    shutil.copytree(app.path, app.path.parent / "head")
    with pytest.raises(StageError) as raised:
        compare_with_base(ScriptedEngine(app, "build", status), generated="web/app.js")
    assert (raised.value.exit_code, "generated files" in raised.value.cause) == (Exit.INCOMPLETE, True)


@pytest.mark.parametrize("generated", ["models", "models/model.slm", "runtime.wasm", "web/app.js\nmodels"])
def test_generated_model_or_module_of_base_is_incomplete_by_default(app, generated):
    with pytest.raises(StageError) as raised:
        compare_with_base(ScriptedEngine(app), generated=generated)
    assert raised.value.exit_code is Exit.INCOMPLETE
    assert "[regression] require-baseline = false" in raised.value.cause


@pytest.mark.parametrize("generated", ["models", "runtime.wasm"])
def test_generated_model_or_module_of_base_is_unavailable_with_optional_baseline(app, generated):
    options = compare_with_base(ScriptedEngine(app), OPTIONAL_BASELINE, generated=generated)
    assert options == ("--baseline-status", "unavailable")


def test_optional_baseline_does_not_waive_other_failures(app):
    assert_incomplete(ScriptedEngine(app, "build", 137), policy=OPTIONAL_BASELINE)
    shutil.copytree(app.path, app.path.parent / "head")
    engine = ScriptedEngine(app, "build", StageStatus.SUBJECT_ERROR)
    assert_incomplete(engine, policy=OPTIONAL_BASELINE, generated="web/app.js")


def test_optional_baseline_keeps_registry_digest():
    assert OPTIONAL_BASELINE.numbers_sha256 == Policy().numbers_sha256


def test_unreadable_build_output_is_incomplete(app):
    assert_incomplete(ScriptedEngine(app))


def test_subject_error_in_build_output_is_incomplete(app, monkeypatch):
    def read_modified_build(*_):
        raise errors.SubjectError("build_source_mismatch", "a build script changed it")

    monkeypatch.setattr(baseline_selection.BuildOutput, "from_directory", read_modified_build)
    assert_incomplete(ScriptedEngine(app))


@pytest.mark.parametrize("config", ["[app", "[ui]\npromt = 'x'"])
def test_invalid_base_config_waives_regression_test(app, config):
    app.write("eval-gate.toml", config)
    assert compare_with_base(ScriptedEngine(app)) == BROKEN_BASE_OPTIONS


def test_io_error_reading_base_config_is_incomplete(app, monkeypatch):
    open_file = type(app.path).open

    def open_with_io_error(path, *arguments, **options):
        if path.name == "eval-gate.toml":
            raise OSError(5, "Input/output error")
        return open_file(path, *arguments, **options)

    monkeypatch.setattr(type(app.path), "open", open_with_io_error)
    assert_incomplete(ScriptedEngine(app))


def test_nightly_omits_baseline_only_if_no_run_is_stored(app):
    runner = create_runner(ScriptedEngine(app, "fetch", StageStatus.NO_STORED_RUN))
    assert baseline_selection.get_release_baseline_options(runner, Policy()) == ()
    for status in (*OTHER_FAILURES, StageStatus.SUBJECT_ERROR):
        with pytest.raises(StageError) as raised:
            baseline_selection.get_release_baseline_options(
                create_runner(ScriptedEngine(app, "fetch", status)), Policy()
            )
        assert raised.value.exit_code is Exit.INCOMPLETE


@pytest.mark.parametrize(
    ("category", "public_status", "stage_status"),
    [
        (errors.SubjectError, 2, StageStatus.SUBJECT_ERROR),
        (errors.UsageError, 2, 2),
        (errors.InfrastructureError, 5, 5),
        (errors.CorruptDataError, 2, StageStatus.DATA_ERROR),
        (errors.UnsupportedFormatError, 2, StageStatus.DATA_ERROR),
        (errors.VerificationError, 1, StageStatus.DATA_ERROR),
    ],
)
def test_error_category_sets_exit_status_only_in_stage(monkeypatch, category, public_status, stage_status):
    assert get_error_status(category("code", "message")) == public_status
    monkeypatch.setenv(STAGE_VARIABLE, "1")
    assert get_error_status(category("code", "message")) == stage_status
    assert STAGE_VARIABLE not in build_rust_environment()


def test_command_exits_with_stage_status_if_stage_variable_is_set(tmp_path):
    statuses = [run_gate("build", cwd=tmp_path, env=env).code for env in ({}, {STAGE_VARIABLE: "1"})]
    assert statuses == [2, StageStatus.SUBJECT_ERROR]
