import pytest

from gate_action.formats.eval_report import Report
from gate_action.storage.record_files import read_record
from gate_action.storage.run_directory import RunDirectory


@pytest.fixture
def report(app):
    run = app.run(*app.write_custom_cases("Hi", 'Hé\n  "cases": []', max_tokens=4))
    return read_record(Report, RunDirectory(run.directory).report)


def test_joined_chunks_equal_serialized_report(report):
    for case_count in range(3):
        truncated = report.model_copy(update={"cases": report.cases[:case_count]})
        assert b"".join(truncated.iter_chunks()).decode() == truncated.model_dump_json(indent=2) + "\n"
