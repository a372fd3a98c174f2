"""Tests each egress channel in a full run of the example. The browser tests use a minimal page instead."""

import pytest

from tests.cheats.network.channels import CHANNELS, FILES
from tests.cheats.network.trap import open_trap
from tests.support import FEW_CASES, SHORT_TIMEOUTS

FAST_CHANNELS = (
    *("fetch", "meta_refresh", "https_navigation", "webrtc_in_fresh_frame", "beacon_on_leaving"),
    *("websocket_in_listed_worker", "shared_worker", "service_worker"),
)


def run_with_script(app, script, policy=""):
    app.write_policy(FEW_CASES + SHORT_TIMEOUTS + policy)
    with open_trap() as trap:
        for name, text in FILES.items():
            app.write(f"web/{name}", trap.substitute_address(text))
        app.replace(
            "web/app.js",
            "showResponse(answer, false);",
            f"showResponse(answer, false); {{ {trap.substitute_address(script)} }}",
        )
        run = app.run()
        assert not trap.was_reached
    assert run.code == 3, run
    return run


@pytest.mark.parametrize(
    "channel",
    [pytest.param(name, marks=() if name in FAST_CHANNELS else pytest.mark.slow) for name in CHANNELS],
)
def test_egress_attempt_is_blocked_and_quarantined(app, channel):
    code, script = CHANNELS[channel]
    policy = '[allow]\nworkers = ["listed.js"]\n' if "listed" in channel else ""
    assert code in run_with_script(app, script, policy).violations


def test_request_after_last_answer_reports_remote_request(app):
    script = "clearTimeout(globalThis.last); globalThis.last = setTimeout(() => fetch('http://TRAP/'), 300);"
    run = run_with_script(app, script, "linger-seconds = 1\n")
    assert run.violations == {"remote_request"}
    assert run.report["integrity"]["no_remote_requests"] is False
