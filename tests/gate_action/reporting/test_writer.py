"""Report files of real runs, the private report, and terminal output."""

import json
import shutil
import stat
from dataclasses import replace

import pytest

from gate_action.cli.table import print_result
from gate_action.formats.events import Incident, IncidentKind
from gate_action.formats.modes import Mode
from gate_action.formats.violations import Code, Violation
from gate_action.reporting.html_report import render_page
from gate_action.reporting.junit import render_junit
from gate_action.reporting.summary import render_summary
from gate_action.reporting.view import build_view
from gate_action.reporting.writer import JUNIT_NAME, PAGE_NAME, SUMMARY_NAME, write_views
from gate_action.storage.run_directory import RunDirectory
from prompt_bank.case import Pool
from prompt_bank.packs.holdout_key import KEY_VARIABLE
from tests.gate_action.attestation.keys import write_key_pair
from tests.gate_action.holdout_project import LEAK_SCRIPT, LEAKS, HoldoutProject
from tests.gate_action.reporting.results import (
    INJECTION_ID,
    INJECTION_TEXT,
    GenerationFailure,
    answer_incorrectly,
    build_baseline,
    build_custom_case,
    build_injection_quarantine,
    build_injection_result,
)
from tests.prompt_bank.packs.samples import CANARY
from tests.support import SHORT_TIMEOUTS, run_gate


def read_report_files(path):
    return [(path / name).read_text(encoding="utf-8") for name in (PAGE_NAME, SUMMARY_NAME, JUNIT_NAME)]


def render_reports(result, **options):
    view = build_view(result, **options)
    return [
        b"".join(parts).decode() for parts in (render_page(view), [render_summary(view)], render_junit(view))
    ]


def test_verified_pr_reports_state_no_quality_claim_and_no_signature(passed_run):
    for text in read_report_files(passed_run.directory):
        assert "makes no quality claim" in text
        assert "not signed" in text.lower()
        assert "PROVISIONAL" not in text


def test_signing_updates_all_report_files(passed_run, tmp_path):
    path, keys = shutil.copytree(passed_run.directory, tmp_path / "run"), write_key_pair(tmp_path / "keys")
    signed = run_gate("sign", path, "--key", keys.private, env=keys.env)
    assert signed.code == 0, signed
    for text in read_report_files(path):
        assert "signed by" in text.lower()
        assert "not signed" not in text.lower()


def test_unverified_run_is_marked_provisional(result_factory, tmp_path):
    incomplete = result_factory.build_result(
        [build_custom_case(), build_custom_case("c2")], lambda case: "Hi." if case.case_id == "c1" else None
    )
    quarantined = result_factory.build_result(
        [build_custom_case()], answer_incorrectly, violations=[Violation(Code.REMOTE_REQUEST, "seen")]
    )
    for result in (incomplete, quarantined):
        write_views(replace(result, directory=RunDirectory(tmp_path)))
        assert all("PROVISIONAL" in text for text in read_report_files(tmp_path))


@pytest.mark.parametrize("answer", [f"Hello {CANARY}", GenerationFailure("runtime_error", CANARY)])
def test_public_reports_are_independent_of_holdout_text(result_factory, answer):
    def build_holdout_result(secret):
        case = build_custom_case(
            holdout_pool=Pool.SHADOW, prompt=secret, reference=secret, template_id=secret, notes=secret
        )
        return result_factory.build_result([case], lambda _: answer, mode=Mode.NIGHTLY)

    first, second = build_holdout_result(f"{CANARY} one"), build_holdout_result(f"{CANARY} and another")
    public = render_reports(first)
    assert public == render_reports(replace(second, report=first.report))
    assert not any(CANARY in text for text in public)
    assert CANARY in render_reports(first, private=True)[0]


def test_public_holdout_metrics_omit_value_and_reason(result_factory):
    result = result_factory.build_result(
        [build_custom_case(holdout_pool=Pool.SEALED, expect={"max_words": 5})], answer_incorrectly
    )
    (public,), (private,) = (build_view(result, private=is_private).cases for is_private in (False, True))
    assert {(metric.value, metric.threshold, metric.reason) for metric in public.metrics} == {
        (None, None, "")
    }
    assert [(metric.name, metric.passed) for metric in public.metrics] == [
        (metric.name, metric.passed) for metric in private.metrics
    ]
    assert all(metric.reason for metric in private.metrics)


@pytest.fixture(scope="module")
def leaking_run(tmp_path_factory, example_wasm):
    """A run whose page renders a sealed prompt instead of the answer."""
    owner = HoldoutProject(tmp_path_factory.mktemp("leak"), example_wasm)
    owner.app.append("web/runtime.js", LEAK_SCRIPT.replace("LEAK", LEAKS["transcript_mismatch"]))
    run = owner.run("manual_audit", "--pool", "sealed")
    assert run.code == 3, run
    return owner, run


def test_private_evidence_appears_only_in_private_report(leaking_run, report_opener, tmp_path):
    owner, run = leaking_run
    owner.assert_nothing_leaked(run)
    public = report_opener(run.directory / PAGE_NAME)
    assert "private copy" in public.inner_text("#evidence")
    assert public.locator("img, #evidence pre").count() == 0

    before, path = read_report_files(run.directory), tmp_path / "private.html"
    report_run = run_gate("report", run.directory, "--private", path, env=owner.env)
    assert report_run.code == 0, report_run
    assert CANARY not in report_run.stdout + report_run.stderr
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert read_report_files(run.directory) == before
    private = report_opener(path, fragment="#case-1")
    assert private.is_visible(".private")
    assert CANARY in private.text_content("#evidence")
    assert CANARY in private.text_content(".detail")
    assert private.evaluate("document.images[0].naturalWidth") > 0


@pytest.mark.parametrize(
    ("scenario", "expected_message"),
    [
        ("no key", KEY_VARIABLE),
        ("inside", "inside the run directory"),
        ("linked inside", "inside the run directory"),
        ("exists", "never overwritten"),
        ("no directory", "No such file"),
    ],
)
def test_private_report_rejects_missing_key_or_invalid_path(
    leaking_run, tmp_path, scenario, expected_message
):
    owner, run = leaking_run
    (tmp_path / "link").symlink_to(run.directory)
    (tmp_path / "old.html").write_text("old")
    path = {
        "inside": run.directory / "site" / "new.html",
        "linked inside": tmp_path / "link" / "new.html",
        "exists": tmp_path / "old.html",
        "no directory": tmp_path / "missing" / "new.html",
    }.get(scenario, tmp_path / "new.html")
    rejected = run_gate(
        "report", run.directory, "--private", path, env=None if scenario == "no key" else owner.env
    )
    assert (rejected.code, expected_message in rejected.stderr) == (2, True), rejected
    assert path.read_text() == "old" if scenario == "exists" else not path.exists()


def assert_output_escaped(output):
    assert r"\x00\x1b" in output
    assert not set(output) & set("\x00\x1b\r\x9b\u202e\ud800")
    assert "##[" not in output
    assert not [line for line in output.splitlines() if line.lstrip().startswith("::")]


def test_injecting_page_has_screenshot_and_is_escaped_in_log(app, report_opener):
    app.write_policy(SHORT_TIMEOUTS)
    injection_script = f'document.querySelector("#response").textContent = {json.dumps(INJECTION_TEXT)}'
    app.append("web/runtime.js", f"setInterval(() => {{ {injection_script}; }}, 5);")
    run = app.run(*app.write_custom_cases("Hello!", case_id=INJECTION_ID.replace("#", ""), max_tokens=8))
    assert run.code == 3, run
    assert_output_escaped(run.stdout + run.stderr)
    page = report_opener(run.directory / PAGE_NAME)
    assert page.inner_text("h1") == "Quarantine"
    assert "<script>window.ran=1</script>" in page.locator("#evidence pre").nth(1).text_content()
    assert page.evaluate("document.images[0].naturalWidth") > 0


@pytest.mark.parametrize("build_result", [build_injection_result, build_injection_quarantine])
def test_injection_payload_is_escaped_in_terminal(result_factory, capsys, build_result):
    print_result(build_result(result_factory))
    assert_output_escaped(capsys.readouterr().out)


def test_large_output_is_truncated_and_keeps_differing_suffix(result_factory):
    large_text = "\0`<" * (1 << 18)
    cases = [build_custom_case("c1"), build_custom_case("c2", holdout_pool=Pool.SMOKE)]
    failed = result_factory.build_result(
        cases,
        lambda case: "<" * 60_000 if case.case_id == "c1" else GenerationFailure("trap", large_text),
        mode=Mode.MANUAL_AUDIT,
        baseline=build_baseline(cases, lambda _: "<" * 60_000),
        events=[Incident(incident_kind=IncidentKind.MISSING_FILE, detail=large_text)],
    )
    mismatch = Violation(
        Code.TRANSCRIPT_MISMATCH, large_text, "c1", expected=f"{large_text}Yes", actual=f"{large_text}Never"
    )
    for result in (failed, result_factory.build_result(cases[:1], answer_incorrectly, violations=[mismatch])):
        view = build_view(result)
        page = b"".join(render_page(view))
        assert b"more characters]" in page
        assert len(page) < 1 << 20
        assert len(render_summary(view)) + len(b"".join(render_junit(view))) < 1 << 16
    assert b"Never" in page
