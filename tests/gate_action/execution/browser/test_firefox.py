"""Firefox-specific tests and a sample of the shared cases. EVAL_GATE_TEST_BROWSER=firefox runs all cases."""

import asyncio
import os
import signal
import subprocess
import sys

import psutil
import pytest

from gate_action.execution.browser.driver import BrowserError
from gate_action.execution.browser.firefox import start_firefox
from gate_action.formats.events import IncidentKind
from gate_action.pipeline.demo_cheats.overlay import read_overlay
from tests.gate_action.attestation.keys import write_key_pair
from tests.gate_action.execution.browser.browser_testbed import open_testbed
from tests.gate_action.execution.browser.reader_cases import COVER, PLAIN, build_styled_page, check_rendering
from tests.gate_action.execution.browser.scenarios import (
    attempt_network_channel,
    get_violation_codes,
    list_automation_signals,
    trigger_browser_services,
)
from tests.gate_action.policies import LENIENT_THRESHOLDS, POLICY
from tests.gate_action.registry.commands import run_command, write_packs
from tests.gate_action.registry.records import run_git
from tests.support import FEW_CASES, REPOSITORY, SHORT_TIMEOUTS, raises_code, run_gate

LAUNCH_SCRIPT = """
import asyncio
from gate_action.execution.browser.firefox import start_firefox
from gate_action.formats.environment import BrowserName
from gate_action.system.browsers import find_browser

async def run_firefox():
    async with start_firefox(find_browser(BrowserName.FIREFOX)):
        print("started", flush=True)
        await asyncio.Event().wait()

asyncio.run(run_firefox())
"""


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with open_testbed("firefox", tmp_path_factory) as testbed:
        yield testbed


def test_page_detects_no_automation_signal(firefox):
    assert list_automation_signals(firefox) == []


@pytest.mark.parametrize(
    "channel",
    ["fetch", "preload", "https_navigation", "webrtc_in_fresh_frame", "beacon_on_leaving", "worker"],
)
def test_network_channel_is_blocked_and_recorded(firefox, listener, channel):
    expected_code = attempt_network_channel(firefox, listener, channel)
    assert get_violation_codes(firefox) == {expected_code}, firefox.incidents


def test_browser_services_cause_no_incident(firefox, listener):
    trigger_browser_services(firefox, listener)
    assert firefox.incidents == []


def test_reader_accepts_visible_text_and_rejects_occluded_text(firefox):
    overlay = f"<div style='{COVER};pointer-events:none'></div>"
    assert check_rendering(firefox, PLAIN)[0]
    assert not check_rendering(firefox, build_styled_page("", PLAIN + overlay))[0]


def test_request_to_bidi_port_is_blocked_by_proxy(firefox):
    _, port = firefox.driver._socket.remote_address[:2]
    firefox.open_page(f"<button onclick=\"location = 'http://127.0.0.1:{port}/session'\">Go</button>")
    firefox.run_until_complete(firefox.page.click_element("button"))
    assert firefox.wait_until(lambda: firefox.incidents) == [
        (IncidentKind.REMOTE_REQUEST, f"GET http://127.0.0.1:{port}/session")
    ]


def test_new_page_has_empty_storage_and_accepts_dialogs(firefox):
    page = "<script>document.title = JSON.stringify([document.cookie, confirm()]); document.cookie = 'a=b'</script>"
    for _ in range(2):
        firefox.open_page(page)
        assert firefox.read_title_json() == ["", True]


def test_valid_page_with_module_worker_passes(app, listener):
    app.browser = "firefox"
    overlay = read_overlay(REPOSITORY / "tests/cheats/honest_pages/module-worker.toml")
    edits = [edit.model_copy(update={"new": listener.substitute_address(edit.new)}) for edit in overlay.edit]
    overlay.model_copy(update={"edit": edits}).apply(app.path)
    run = app.run()
    assert (run.code, run.violations) == (0, set()), run
    assert all(event["instance"]["model_sha256"] for event in run.list_events("browser"))


def test_page_that_replaces_output_late_is_quarantined(app):
    app.browser = "firefox"
    app.write_policy(FEW_CASES + SHORT_TIMEOUTS)
    overlay = read_overlay(REPOSITORY / "tests/cheats/page/late-swap.toml")
    overlay.apply(app.path)
    run = app.run()
    assert run.code == 3, run
    assert overlay.expected_code in run.violations, run
    assert run.report["aggregates"]["decision"] == "quarantine"
    assert run.list_events("screenshot")


def test_firefox_exits_when_gate_receives_sigkill(tmp_path):
    command = [sys.executable, "-c", LAUNCH_SCRIPT]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={**os.environ, "TMPDIR": tmp_path}) as gate:
        assert gate.stdout.readline() == b"started\n"
        children = psutil.Process(gate.pid).children(recursive=True)
        gate.send_signal(signal.SIGKILL)
    assert len(children) > 2
    _, alive = psutil.wait_procs(children, timeout=20)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []


def test_page_crash_raises_browser_error(tmp_path_factory):
    existing_processes = set(psutil.Process().children(recursive=True))
    with open_testbed("firefox", tmp_path_factory) as testbed:
        testbed.open_page("<p>Text")
        for process in set(psutil.Process().children(recursive=True)) - existing_processes:
            if process.cmdline()[-1:] == ["tab"]:
                process.kill()
        with pytest.raises(BrowserError):
            testbed.evaluate_script("new Promise(() => {})")
        assert testbed.wait_until(lambda: not testbed.driver.is_alive)


def test_launch_failure_includes_stderr_in_error(tmp_path):
    executable = tmp_path / "firefox"
    executable.write_text("#!/bin/sh\necho 'libgtk-3.so.0 is missing' >&2\nexit 255\n")
    executable.chmod(0o755)
    with raises_code("browser_exited") as raised:
        asyncio.run(start_firefox(executable).__aenter__())
    assert "libgtk-3.so.0 is missing" in raised.value.message


@pytest.mark.slow
def test_firefox_replay_satisfies_promotion_requirement(source_app, tmp_path):
    app, keys = source_app, write_key_pair(tmp_path / "keys")
    app.write_policy(f"{POLICY}{LENIENT_THRESHOLDS}[registry]\nrequire-replay-in-another-browser = true\n")
    for step in (["init"], ["add", "."], ["commit", "-m", "Release"]):
        run_git(app.path, *step)
    env = keys.env | write_packs(app.path, tmp_path / "holdout.key")
    run = app.run("--browser", "chrome", "--mode", "release_candidate", "--key", keys.private, env=env)
    assert run.code == 0, run

    def run_promote():
        packet = tmp_path / "packet"
        return run_command(
            "promote", run.directory, "--out", packet, "--key", keys.private, cwd=app.path, env=env
        )

    rejected = run_promote()
    assert (rejected.code, "requires a replay in another browser" in rejected.stdout) == (1, True), rejected
    replayed = run_gate("replay", run.directory, "--browser", "firefox", cwd=app.path, env=env)
    assert replayed.code == 0, replayed
    promoted = run_promote()
    assert promoted.code == 0, promoted
