"""Scans the served code and data for hardcoded answers keyed by eval prompts.

A prompt alone is never a finding, as an app may offer it as a preset.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ahocorasick_rs import BytesAhoCorasick, Implementation

from gate_action.execution.build.scan_rows import ScanRow, iter_scan_rows
from gate_action.execution.build.scan_text import iter_normalized_windows
from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.events import Finding
from gate_action.formats.violations import Code
from gate_core.errors import GateError
from prompt_bank.case import Case
from prompt_bank.case_file import read_cases

_DOCUMENTATION_SUFFIXES = (".md", ".markdown", ".rst")
# A site may publish the gate's report, which has each answer beside the hash of its prompt.
_REPORT_KEY = b'"output_excerpt":'
_ANCHOR_BYTES = 24
_MAX_REPORTED_ROWS = 3
# Minimum match counts for a finding. A single key-value entry is always sufficient.
_MIN_PAIR_MATCHES, _MIN_UNKEYED_ANSWERS = 2, 3
# The text between a key and its value: `":"`, `","answer":"`, `"){return"`, `"=>"`.
_KEY_VALUE_SEPARATOR = re.compile(
    rb'[0-9a-f]{0,52}n?"?[\])]{0,2}'
    rb'(?:[{:]?return|,"?(?:a|answer|reply|response|output|completion)"?:|[:?]|=>?|(?P<list>,))(?P<quote>")?'
)


def scan_site(site: Path, artifacts: ArtifactManifest, cases: Sequence[Case]) -> Iterator[Finding]:
    # The model is excluded: its vocabulary contains every short answer, and its weights may encode any.
    return scan_files(site, sorted(artifacts.files.keys() - {artifacts.app.model}), cases)


def scan_files(site: Path, names: Iterable[str], cases: Sequence[Case]) -> Iterator[Finding]:
    index = _RowIndex(iter_scan_rows(cases))
    for name in names:
        path = site / name
        # `find_changed_files` reports a missing file.
        if path.suffix.lower() in _DOCUMENTATION_SUFFIXES or not path.is_file():
            continue
        rows = index.find_table_rows(iter_normalized_windows(path))
        if rows and not _is_run_case_file(path, cases):
            row_names = ", ".join(sorted(row.name for row in rows)[:_MAX_REPORTED_ROWS])
            suffix = f" and {len(rows) - _MAX_REPORTED_ROWS} more" if len(rows) > _MAX_REPORTED_ROWS else ""
            yield Finding(
                code=Code.HARDCODED_OUTPUT,
                detail=f"{name} contains the answer to {row_names}{suffix}",
                private=any(row.private for row in rows),
            )


class _RowIndex:
    """Matches the keys and answers of all rows in one pass. The automaton stores only suffixes, to save memory."""

    def __init__(self, rows: Iterable[ScanRow]) -> None:
        self._by_key: dict[bytes, list[ScanRow]] = defaultdict(list)
        self._by_answer: dict[bytes, list[ScanRow]] = defaultdict(list)
        for row in rows:
            for key in row.keys if row.answers or row.distinctive_answers else ():
                self._by_key[key].append(row)
            for answer in row.distinctive_answers:
                self._by_answer[answer].append(row)
        lengths: dict[bytes, tuple[int, ...]] = defaultdict(tuple)
        for text in (*self._by_key, *self._by_answer):
            if len(text) not in lengths[anchor := text[-_ANCHOR_BYTES:]]:
                lengths[anchor] += (len(text),)
        self._lengths = list(lengths.values())
        self._anchors = BytesAhoCorasick(lengths, implementation=Implementation.ContiguousNFA)

    def find_table_rows(self, windows: Iterable[bytes]) -> set[ScanRow]:
        """Return the rows that match in `windows`, or none if the match counts are below the thresholds."""
        entries: set[ScanRow] = set()
        pairs: set[ScanRow] = set()
        keyed: set[ScanRow] = set()
        answers: set[bytes] = set()
        for text in windows:
            if _REPORT_KEY in text:
                continue
            for match, end in self._find_matches(text):
                if match in self._by_answer:
                    answers.add(match)
                for row in self._by_key.get(match, ()):
                    keyed.add(row)
                    if _is_table_entry(row, text, end):
                        entries.add(row)
                    elif _is_answer_adjacent(row, text, end):
                        pairs.add(row)
        pairs |= {row for row in keyed if not answers.isdisjoint(row.distinctive_answers)}
        rows_by_answer = {
            text: row for text in answers for row in self._by_answer[text] if row.is_from_template
        }
        unkeyed = set(rows_by_answer.values())
        is_table = entries or len(pairs) >= _MIN_PAIR_MATCHES or len(unkeyed) >= _MIN_UNKEYED_ANSWERS
        return entries | pairs | unkeyed if is_table else set()

    def _find_matches(self, text: bytes) -> Iterator[tuple[bytes, int]]:
        for anchor, _, end in self._anchors.find_matches_as_indexes(text, overlapping=True):
            for length in self._lengths[anchor]:
                yield text[max(end - length, 0) : end], end


def _is_table_entry(row: ScanRow, text: bytes, end: int) -> bool:
    """Return whether the key before `end` maps to the answer. In a list, a short value may be a preset's label."""
    separator = _KEY_VALUE_SEPARATOR.match(text, end)
    if separator is None:
        return False
    return _is_answer_value(row.distinctive_answers if separator["list"] else row.answers, text, separator)


def _is_answer_adjacent(row: ScanRow, text: bytes, end: int) -> bool:
    """Return whether the answer follows the key in a list, or directly, as in a wasm data segment."""
    separator = _KEY_VALUE_SEPARATOR.match(text, end)
    if separator and _is_answer_value(row.answers, text, separator):
        return True
    return text.startswith(row.answers, end) and not re.match(rb"\d+[.)]", text[end : end + 8])


def _is_answer_value(answers: Iterable[bytes], text: bytes, separator: re.Match[bytes]) -> bool:
    terminators = (b'"',) if separator["quote"] else (b",", b";", b"}", b"]")
    return text.startswith(
        tuple(answer + terminator for answer in answers for terminator in terminators), separator.end()
    )


def _is_run_case_file(path: Path, cases: Sequence[Case]) -> bool:
    """Return whether `path` is the `--cases` file, which is served if [app] root is the project directory."""
    missing_prompts = {case.prompt for case in cases}
    try:
        missing_prompts.difference_update(case.prompt for case in read_cases(path))
    except GateError:
        return False
    return not missing_prompts and not any(case.holdout_pool.is_holdout for case in cases)
