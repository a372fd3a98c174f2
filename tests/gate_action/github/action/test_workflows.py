import re

import pytest

from gate_action.github.action.action_inputs import ActionInputs
from tests.gate_action.attestation.tools import run_offline
from tests.support import REPOSITORY

WORKFLOWS = sorted((REPOSITORY / ".github/workflows").iterdir())


@pytest.fixture
def documented_workflows(tmp_path):
    page = (REPOSITORY / "docs/github-action.md").read_text()
    blocks = re.findall(r"```yaml\n(name: .*?)```", page, re.DOTALL)
    assert blocks
    for index, block in enumerate(blocks):
        (tmp_path / f"{index}.yml").write_text(block)
    return sorted(tmp_path.glob("*.yml"))


def test_actionlint_reports_no_errors(documented_workflows):
    run = run_offline("actionlint", *WORKFLOWS, *documented_workflows, cwd=REPOSITORY)
    assert run.code == 0, run


def test_zizmor_reports_no_findings():
    run = run_offline("zizmor", "--offline", "--strict-collection", "action.yml", *WORKFLOWS, cwd=REPOSITORY)
    assert run.code == 0, run


def test_every_input_is_forwarded_to_coordinator():
    forwarded_inputs = re.search(r"--env=INPUT_\{(.*)\}", (REPOSITORY / "action.sh").read_text())[1].split(
        ","
    )
    action = (REPOSITORY / "action.yml").read_text()
    for name in ActionInputs.model_fields:
        assert name.upper() in forwarded_inputs
        assert f"INPUT_{name.upper()}: ${{{{ inputs.{name.replace('_', '-')} }}}}" in action


def test_workflows_and_scripts_name_no_fixed_owner():
    template = REPOSITORY / "src/gate_action/pipeline/onboarding/workflow.yml"
    for path in (*WORKFLOWS, template, REPOSITORY / "action.yml", REPOSITORY / "action.sh"):
        text = path.read_text()
        assert not re.search(r"ghcr\.io/\w", text), path
        assert {*re.findall(r"uses: ([\w-]+)/", text)} <= {"actions"}, path
