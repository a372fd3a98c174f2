import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gate_action.judge.judge import Judge
from gate_action.judge.receipt_builder import issue_receipt
from gate_action.judge.report_builder import build_report
from gate_action.storage.journal import JournalError
from gate_action.storage.judging import iter_verified_events
from gate_action.storage.plan_files import get_journal, load_plan
from gate_action.storage.run_directory import RunDirectory
from tests.gate_action.pipeline.runs.conftest import SLOTS, copy_run, read_events
from tests.support import raises_code


class StoredJournal:
    """A copy of a finished run, whose journal a test replaces."""

    def __init__(self, path):
        self.directory = RunDirectory(path)
        self.plan, self.events = load_plan(self.directory), read_events(path)
        self.lines = self.directory.journal.read_bytes().splitlines(keepends=True)

    def write_lines(self, lines):
        self.directory.journal.write_bytes(b"".join(lines))
        return get_journal(self.plan, self.directory)

    def assert_detected(self, lines):
        assume(lines != self.lines)
        with pytest.raises(JournalError):
            list(iter_verified_events(self.write_lines(lines), self.directory))

    def judge_events(self, events):
        verdict = Judge(self.plan, events).compute_verdict()
        return verdict, issue_receipt(self.plan, verdict, build_report(self.plan, verdict), "0" * 64)


@pytest.fixture(scope="module")
def stored(staged, tmp_path_factory):
    return StoredJournal(copy_run(staged.single_run.directory, tmp_path_factory.mktemp("evidence")))


def test_unmodified_journal_yields_every_event(stored):
    assert list(iter_verified_events(stored.write_lines(stored.lines), stored.directory)) == stored.events


@given(st.data())
def test_reordered_lost_or_duplicated_events_keep_one_outcome_per_slot(stored, data):
    duplicates = data.draw(st.lists(st.sampled_from(stored.events), max_size=2))
    events = data.draw(st.permutations([*stored.events, *duplicates]))[data.draw(st.integers(0, 3)) :]
    verdict, receipt = stored.judge_events(events)
    assert [outcome.slot.id for outcome in verdict.outcomes] == SLOTS
    assert not verdict.violations
    if receipt:
        assert (sum(receipt.dispositions.values()), receipt.dispositions["unknown"]) == (len(SLOTS), 0)
        assert receipt.roots == stored.judge_events(stored.events)[1].roots
    else:
        assert verdict.decision is None


@given(st.data())
def test_engine_order_does_not_change_the_receipt(stored, data):
    started, *middle, finished = stored.events
    # The weights check takes wasmtime's output as input, so it cannot come first.
    weights_checks = [event for event in middle if event.kind == "witness"]
    others = [event for event in middle if event.kind != "witness"]
    events = [
        started,
        *data.draw(st.permutations(others)),
        *data.draw(st.permutations(weights_checks)),
        finished,
    ]
    assert stored.judge_events(events)[1] == stored.judge_events(stored.events)[1]


@given(st.data())
def test_an_edited_byte_is_detected(stored, data):
    lines, index = list(stored.lines), data.draw(st.integers(1, len(stored.lines)))
    line = lines[-index]
    offset = data.draw(st.integers(0, len(line) - 1))
    lines[-index] = line[:offset] + data.draw(st.binary(max_size=1)) + line[offset + 1 :]
    stored.assert_detected(lines)


@given(st.data())
def test_dropped_lines_are_detected(stored, data):
    dropped = data.draw(st.sets(st.integers(0, len(stored.lines) - 1), min_size=1, max_size=3))
    stored.assert_detected([line for index, line in enumerate(stored.lines) if index not in dropped])


def test_lines_dropped_from_the_end_are_detected(stored):
    for line_count in range(len(stored.lines)):
        with raises_code("journal_head_mismatch"):
            list(iter_verified_events(stored.write_lines(stored.lines[:line_count]), stored.directory))


@given(st.data())
def test_a_moved_line_is_detected(stored, data):
    lines, indexes = list(stored.lines), st.integers(0, len(stored.lines) - 1)
    lines.insert(data.draw(indexes), lines.pop(data.draw(indexes)))
    stored.assert_detected(lines)


@given(st.data())
def test_partial_last_line_is_ignored_and_overwritten(stored, data):
    line_count = data.draw(st.integers(0, len(stored.lines) - 1))
    partial_line = stored.lines[line_count][: data.draw(st.integers(0, len(stored.lines[line_count]) - 1))]
    journal = stored.write_lines([*stored.lines[:line_count], partial_line])
    with journal.open_for_append():
        assert list(journal.read()) == stored.events[:line_count]
        journal.append(stored.events[line_count])
    assert stored.directory.journal.read_bytes() == b"".join(stored.lines[: line_count + 1])


MALFORMED_VALUES = st.binary(max_size=40) | st.sampled_from(
    [
        b"[" * 100_000,
        b"NaN",
        b"1e999",
        b"9" * 5000,
        b'"\\ud800"',
        b"\xff",
        b"null",
        b"{}",
        b"[]",
        b"-1",
        b'""',
        b"\n",
    ]
)


@given(st.data())
def test_malformed_line_raises_journal_error_with_its_number(stored, data):
    line_count = data.draw(st.integers(0, len(stored.lines) - 1))
    members = stored.lines[line_count].split(b",")
    offset = data.draw(st.integers(0, len(members) - 1))
    members[offset] = members[offset].rpartition(b":")[0] + b":" + data.draw(MALFORMED_VALUES)
    journal = stored.write_lines([*stored.lines[:line_count], b",".join(members), b"\n"])
    events = []
    with pytest.raises(JournalError) as raised:
        events.extend(journal.read())
    assert re.search(r"journal\.jsonl:\d+ ", raised.value.message)
    assert events[:line_count] == stored.events[:line_count]


def test_oversized_event_is_not_written(stored, monkeypatch):
    monkeypatch.setattr("gate_action.storage.journal.MAX_LINE_BYTES", len(stored.lines[0]) - 1)
    journal = stored.write_lines([])
    with journal.open_for_append(), raises_code("journal_event_too_large"):
        journal.append(stored.events[0])
    assert stored.directory.journal.read_bytes() == b""


def test_second_writer_is_rejected(stored):
    first, second = (
        get_journal(stored.plan, stored.directory),
        get_journal(stored.plan, stored.directory),
    )
    with first.open_for_append(), raises_code("directory_locked"), second.open_for_append():
        pass
