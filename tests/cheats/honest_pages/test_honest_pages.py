from pathlib import Path

import pytest

from gate_action.pipeline.demo_cheats.overlay import read_overlay
from tests.cheats.network.trap import open_trap
from tests.examples.models import build_fixed_output_model
from tinyrustlm_example.modeltools.slm_writer import write_slm

HERE = Path(__file__).parent


@pytest.mark.parametrize("path", sorted(HERE.glob("*.toml")), ids=lambda path: path.stem)
def test_honest_page_passes_without_violation(app, path):
    with open_trap() as trap:
        overlay = read_overlay(path)
        edits = [edit.model_copy(update={"new": trap.substitute_address(edit.new)}) for edit in overlay.edit]
        overlay.model_copy(update={"edit": edits}).apply(app.path)
        run = app.run()
        assert not trap.was_reached
    assert (run.code, run.violations) == (0, set()), run
    assert all(event["instance"]["model_sha256"] for event in run.list_events("browser"))


def test_rendered_markdown_matches_generated_text(app):
    read_overlay(HERE / "markdown.toml").apply(app.path)
    app.replace("web/app.js", "<|im_start|>assistant\\n", ">")
    write_slm(app.model, build_fixed_output_model(b"7. [go](/up)", context=256))
    app.model.with_suffix(".slm.manifest").unlink()
    run = app.run(*app.write_custom_cases("Where to?"))
    assert run.violations == set(), run
    (event,) = run.list_events("browser")
    assert (event["calls"][-1]["result"], event["reading"]["text"]) == ("7. [go](/up)", "7. go")
