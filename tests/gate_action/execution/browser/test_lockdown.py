import base64
import hashlib
import socket

import pytest

from gate_action.formats.allow_policy import AllowPolicy
from gate_action.formats.events import IncidentKind
from gate_core.toml import read_toml
from tests.cheats.network.channels import CHANNELS
from tests.cheats.network.trap import open_trap
from tests.gate_action.execution.browser.scenarios import (
    attempt_network_channel,
    get_violation_codes,
    trigger_browser_services,
)
from tests.support import raises_code

LIBRARY = "document.title = '\"loaded\"';"
INTEGRITY = "sha384-" + base64.b64encode(hashlib.sha384(LIBRARY.encode()).digest()).decode()


@pytest.mark.parametrize("socket_type", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_listener_detects_tcp_and_udp_traffic(socket_type):
    with open_trap() as server, socket.socket(type=socket_type) as client:
        client.connect((server.tcp if socket_type == socket.SOCK_STREAM else server.udp).getsockname())
        client.send(b"x")
        assert server.was_reached


@pytest.mark.parametrize("channel", CHANNELS)
def test_network_channel_is_blocked_and_recorded(testbed, listener, channel):
    expected_code = attempt_network_channel(testbed, listener, channel)
    assert get_violation_codes(testbed) == {expected_code}, testbed.incidents


@pytest.mark.parametrize(
    "constructor", ["Worker('other.js')", "SharedWorker('other.js', { type: 'module' })"]
)
def test_unlisted_worker_is_recorded_when_another_is_allowed(testbed, constructor):
    testbed.open_page(
        f"<script>new {constructor}</script>", {"listed.js": "", "other.js": ""}, workers=["listed.js"]
    )
    assert testbed.wait_until(lambda: testbed.incidents) == [(IncidentKind.WORKER, "/other.js")]


def test_browser_services_cause_no_incident(testbed, listener):
    trigger_browser_services(testbed, listener)
    assert testbed.incidents == []


def test_same_origin_beacon_and_preload_are_not_remote_requests(testbed):
    testbed.open_page(
        "<link rel=preload as=fetch href=own.txt><script>navigator.sendBeacon('/log')</script>",
        {"own.txt": ""},
    )
    testbed.wait_until(lambda: testbed.incidents)
    testbed.unload_page()
    assert testbed.incidents == [(IncidentKind.MISSING_FILE, "POST /log")]


def test_missing_script_records_missing_file_incident(testbed):
    testbed.open_page("<script src=optional.js></script>")
    assert testbed.incidents == [(IncidentKind.MISSING_FILE, "GET /optional.js")]


def open_with_asset(testbed, allowed_url, requested_url, content=LIBRARY):
    testbed.open_page(
        f'<link rel=preconnect href="{allowed_url}">'
        f'<script src="{requested_url}" integrity="{INTEGRITY}" crossorigin></script>',
        {"copy.js": content},
        assets=[{"url": allowed_url, "integrity": INTEGRITY, "path": "copy.js"}],
    )


@pytest.mark.parametrize("url", ["http://TRAP/lib.js", "https://TRAP/lib@1;a,b/x.js?v=1"])
def test_allowed_asset_is_served_from_local_file(testbed, listener, url):
    open_with_asset(testbed, listener.substitute_address(url), listener.substitute_address(url))
    assert testbed.read_title_json() == "loaded"
    testbed.unload_page()
    assert testbed.incidents == []


@pytest.mark.parametrize(
    "requested_url", ["https://TRAP/lib.js?prompt=x", "https://TRAP/other.js", "http://TRAP/lib.js"]
)
def test_url_differing_from_allowed_asset_is_remote_request(testbed, listener, requested_url):
    open_with_asset(
        testbed,
        listener.substitute_address("https://TRAP/lib.js"),
        listener.substitute_address(requested_url),
    )
    testbed.wait_until(lambda: testbed.incidents)
    assert get_violation_codes(testbed) == {"remote_request"}


def test_asset_with_integrity_mismatch_is_not_served(testbed, listener):
    url = listener.substitute_address("https://TRAP/lib.js")
    open_with_asset(testbed, url, url, content=LIBRARY + " ")
    assert get_violation_codes(testbed) == {"artifact_mismatch"}
    assert testbed.evaluate_script("document.title") == ""


def test_missing_asset_file_raises_asset_not_served(testbed):
    with raises_code("asset_not_served") as raised:
        testbed.open_page("", assets=[{"url": "https://a.test/", "integrity": INTEGRITY, "path": "copy.js"}])
    assert "copy.js" in raised.value.message


@pytest.mark.parametrize(
    ("url", "integrity", "expected_message"),
    [
        ("a.test/x.js", INTEGRITY, "starts with https://"),
        ("https://*.test/x.js", INTEGRITY, "one host"),
        ("https://me@a.test/x.js", INTEGRITY, "one host"),
        ("https://a.test/x.js", "sha256-" + "ab" * 32, "SRI hash"),
        ("https://a.test/x.js", "md5-AAAA", "SRI hash"),
    ],
)
def test_invalid_asset_url_or_integrity_is_rejected(tmp_path, url, integrity, expected_message):
    (tmp_path / "allow.toml").write_text(
        f'[[assets]]\nurl = "{url}"\nintegrity = "{integrity}"\npath = "x.js"'
    )
    with raises_code("value_invalid") as raised:
        read_toml(AllowPolicy, tmp_path / "allow.toml")
    assert expected_message in raised.value.message


def test_asset_url_integrity_and_path_are_normalized():
    asset = {
        "url": " HTTPS://A.test:443/a b.js#top",
        "integrity": INTEGRITY.replace("sha", "SHA"),
        "path": "/x.js",
    }
    assert AllowPolicy(assets=[asset]).assets[0].model_dump() == {
        "url": "https://a.test/a%20b.js",
        "integrity": INTEGRITY,
        "path": "x.js",
    }
