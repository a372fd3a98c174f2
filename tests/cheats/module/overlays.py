"""Shared by the module, build and honest-module tests."""

from gate_action.pipeline.demo_cheats.overlay import read_overlay
from tinyrustlm_example.modeltools.slm_writer import write_slm

SAMPLED = "[decoder]\ntemperature = 0.8\ntop-k = 40\ntop-p = 0.95\nseed = 7\n"
WAIVED = "[witness]\nwaived = true\n"


def apply_overlay(app, path):
    overlay = read_overlay(path)
    overlay.apply(app.path)
    return overlay


def use_weights(app, model):
    write_slm(app.model, model)
    app.model.with_suffix(".slm.manifest").unlink()


def get_entries_by_code(run):
    """Return the report's violations, anomalies and notes, keyed by code."""
    return {entry["code"]: entry for entry in run.report["integrity"]["violations"]}
