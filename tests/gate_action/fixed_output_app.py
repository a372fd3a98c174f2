"""An app whose model gives one fixed answer."""

from tests.examples.models import build_fixed_output_model
from tests.support import App
from tinyrustlm_example.modeltools.slm_writer import write_slm


def write_fixed_output_model(app, answer):
    write_slm(app.model, build_fixed_output_model(answer.encode(), context=512))
    app.model.with_suffix(".slm.manifest").unlink(missing_ok=True)


def build_untemplated_app(directory, wasm):
    """Create an app with no chat template, so that a prompt ending in `>` triggers the fixed answer."""
    app = App(directory, wasm)
    app.replace("web/app.js", "formatChatPrompt(prompt)", "prompt")
    return app
