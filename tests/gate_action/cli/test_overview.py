import pytest
from typer.main import get_command

from gate_action.cli.app import app
from gate_action.cli.overview import COMMANDS
from tests.support import run_gate


def test_help_lists_visible_commands_without_importing_typer():
    result = run_gate("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    listed = {line.split()[0] for line in result.stdout.partition("Commands:\n")[2].splitlines()}
    assert result.code == 0
    assert listed == {name for name, command in get_command(app).commands.items() if not command.hidden}
    assert "gate_action.cli" in result.stderr
    assert "typer" not in result.stderr


def test_missing_command_exits_2_and_prints_overview():
    result = run_gate()
    assert (result.code, result.stderr) == (2, run_gate("--help").stdout)


@pytest.mark.parametrize("name", ["score", "cases"])
def test_command_imports_no_other_command_module(name):
    result = run_gate(name, "--help", env={"PYTHONVERBOSE": "1"})
    imported = {command for command in COMMANDS if f"import 'gate_action.cli.{command}'" in result.stderr}
    assert (result.code, imported) == (0, {name})


def test_misspelled_command_gets_suggestion():
    result = run_gate("verfy")
    assert (result.code, "Did you mean 'verify'?" in result.stderr) == (2, True), result
