"""Streaming JSON Lines reader and serializer for cases."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from gate_core.errors import UsageError
from gate_core.user_input import convert_read_errors, format_key, get_model_keys, validate_model
from prompt_bank.case import MAX_TEXT_CHARACTERS, Case
from prompt_bank.json_data import DuplicateKeyError, parse_json

MAX_LINE_CHARACTERS = 1 << 21
STANDARD_INPUT = Path("-")

_OPTIONAL_KEYS = get_model_keys(Case)


class AnsweredCase(Case):
    output: str


def read_cases(path: Path) -> Iterator[Case]:
    """Yield the cases in `path`, raising `UsageError` for a duplicate `case_id`."""
    line_by_case_id: dict[str, int] = {}
    for line_number, case in _read_numbered_cases(path, Case):
        if (first_line := line_by_case_id.setdefault(case.case_id, line_number)) != line_number:
            message = f"`case_id`: line {first_line} has the same id; change one"
            raise UsageError("case_id_duplicated", f"{_get_source_name(path)}:{line_number}: {message}")
        yield case


def read_answered_cases(path: Path) -> Iterator[AnsweredCase]:
    """Yield the cases in `path` with their `output`, in constant memory. A `case_id` may repeat."""
    for line_number, case in _read_numbered_cases(path, AnsweredCase):
        if len(case.output) > MAX_TEXT_CHARACTERS:
            message = f"`output`: longer than {MAX_TEXT_CHARACTERS:,} characters; truncate it"
            raise UsageError("output_too_long", f"{_get_source_name(path)}:{line_number}: {message}")
        yield case


def serialize_case(case: Case) -> str:
    """Serialize `case` as one line of ASCII JSON, which no terminal encoding or locale can alter."""
    record = case.model_dump(mode="json", exclude_none=True, exclude={"expect"})
    record["expect"] = case.expect.model_dump(mode="json", exclude_defaults=True)
    return json.dumps(record)


def _read_numbered_cases[CaseT: Case](path: Path, model: type[CaseT]) -> Iterator[tuple[int, CaseT]]:
    source, is_empty, is_file = _get_source_name(path), True, path != STANDARD_INPUT
    with (
        convert_read_errors(source),
        open(path if is_file else 0, encoding="utf-8-sig", closefd=is_file) as file,
    ):
        lines = iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), "")
        for line_number, line in enumerate(lines, start=1):
            if len(line) > MAX_LINE_CHARACTERS:
                message = f"line is longer than {MAX_LINE_CHARACTERS:,} characters; shorten it"
                raise UsageError("line_too_long", f"{source}:{line_number}: {message}")
            if line.strip():
                is_empty = False
                yield line_number, _parse_case(model, line, source, line_number)
    if is_empty:
        raise UsageError("case_file_empty", f"{source} contains no cases; write one JSON object per line")


def _get_source_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def _parse_case[CaseT: Case](model: type[CaseT], line: str, source: str, line_number: int) -> CaseT:
    location, remedy = f"{source}:{line_number}", "write one JSON object per line"
    try:
        record = parse_json(line)
    except DuplicateKeyError as error:
        key = format_key((error.key,))
        raise UsageError("key_duplicated", f"{location}: `{key}`: duplicate key; remove one") from None
    except ValueError as error:
        raise UsageError("json_invalid", f"{location}: not JSON ({error}); {remedy}") from None
    if not isinstance(record, dict):
        raise UsageError("json_invalid", f"{location}: not a JSON object; {remedy}, with no enclosing array")
    # Exporters write null for an omitted value.
    fields = {key: value for key, value in record.items() if value is not None or key not in _OPTIONAL_KEYS}
    case = validate_model(model, fields, source, lambda _: line_number)
    return case if case.case_id else case.model_copy(update={"case_id": f"line-{line_number}"})
