"""Overlays: text edits that turn a copy of the example into a variant of it."""

from pathlib import Path

from pydantic import Field

from gate_action.formats.violations import Code
from gate_core.toml import read_toml
from gate_core.user_input import UserModel


class Edit(UserModel):
    file: str
    old: str | None = None
    """The text to replace. If None, `new` is appended to the file."""
    new: str


class Overlay(UserModel):
    summary: str
    expected_code: Code | None = Field(default=None, alias="caught_as")
    edit: tuple[Edit, ...]

    def apply(self, app_directory: Path) -> None:
        for edit in self.edit:
            path = app_directory / edit.file
            text = path.read_text(encoding="utf-8") if path.exists() else ""
            assert edit.old is None or edit.old in text, f"{edit.file} does not contain {edit.old!r}"
            edited = text + edit.new if edit.old is None else text.replace(edit.old, edit.new)
            path.write_text(edited, encoding="utf-8")


def read_overlay(path: Path) -> Overlay:
    return read_toml(Overlay, path)
