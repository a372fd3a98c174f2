"""Generates the JSON Schema of each stored format: `python -m gate_action.storage.schemas DIRECTORY`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.eval_report import Report
from gate_action.formats.journal_line import JournalLine
from gate_action.formats.manifest import RunManifest
from gate_action.formats.receipt import Receipt
from gate_action.formats.slots import SlotLine
from prompt_bank.case import Case

FORMATS: dict[str, type[BaseModel]] = {
    "artifact-manifest": ArtifactManifest,
    "case": Case,
    "journal-line": JournalLine,
    "receipt": Receipt,
    "report": Report,
    "run-manifest": RunManifest,
    "slot": SlotLine,
}


def iter_schema_files() -> Iterator[tuple[str, str]]:
    for name, model in FORMATS.items():
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **model.model_json_schema()}
        yield f"{name}.v1.schema.json", json.dumps(schema, indent=1) + "\n"


if __name__ == "__main__":
    for file_name, text in iter_schema_files():
        Path(sys.argv[1], file_name).write_text(text, encoding="utf-8")
