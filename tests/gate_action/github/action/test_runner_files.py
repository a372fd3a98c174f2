import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gate_action.github.action.runner_files import set_outputs
from tests.gate_action.github.api.loopback import read_outputs


@given(st.text(st.sampled_from("\n\r=<EOF a\u2028é")))
@example("run\ndecision=pass")
@example("x\nEOF\ndecision<<EOF\npass")
def test_output_value_cannot_set_another_output(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "step-output"
    path.write_text("earlier=kept\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GITHUB_OUTPUT", str(path))
        set_outputs({"decision": "fail", "run-folder": value})
    assert read_outputs(path) == {"earlier": "kept", "decision": "fail", "run-folder": value}
