"""Remote URL normalization. No test opens a connection."""

import shutil
from functools import partial

import pytest

from gate_action.registry import remote_location
from gate_action.registry.git_store import GitStore
from gate_action.registry.registration import register_new_packs, require_registered_packs
from gate_action.registry.remote_location import get_remote_location
from gate_action.registry.repository import Registry
from prompt_bank.case import Pool
from tests.support import raises_code

REF = "refs/heads/registry"
ORIGINAL_URL = "https://github.com/acme/chat"
MIRROR_URL = "git@gitlab.corp.example:mirrors/acme/chat.git"
SSH_PATH = shutil.which("ssh")
SSH_CONFIG = """
Host work
    HostName ssh.github.com
    Port 443
Host backup
    HostName gitlab.corp.example
"""

get_location = partial(get_remote_location, ref=REF)


@pytest.fixture(autouse=True)
def ssh_wrapper(tmp_path, monkeypatch):
    """An `ssh` on `PATH` that reads `SSH_CONFIG` instead of the user's configuration."""
    config_path, wrapper_path = tmp_path / "ssh_config", tmp_path / "ssh"
    config_path.write_text(SSH_CONFIG)
    wrapper_path.write_text(f'#!/bin/sh\nexec {SSH_PATH or "false"} -F "{config_path}" "$@"\n')
    wrapper_path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    remote_location._resolve_ssh_alias.cache_clear()
    yield wrapper_path
    remote_location._resolve_ssh_alias.cache_clear()


@pytest.mark.parametrize(
    ("first_url", "second_url"),
    [
        (ORIGINAL_URL, "https://user:pass@word@GitHub.com.:443/Acme/Chat.git/"),
        (ORIGINAL_URL, "git@github.com:acme/chat.git"),
        (ORIGINAL_URL, "github.com:/acme/chat"),
        (ORIGINAL_URL, "ssh://git@github.com:22/acme/chat.git/"),
        (ORIGINAL_URL, "ssh://git@ssh.github.com:443/acme/chat.git"),
        ("https://gitlab.corp.example:8443/mirrors/acme/chat", MIRROR_URL),
        ("https://hub.invalid/2027/chat", "git@hub.invalid:2027/chat"),
        ("http://[2001:db8::1]:8080/acme/chat", "git@[2001:db8::1]:acme/chat"),
        ("https://acme@dev.azure.com/acme/web/_git/chat", "git@ssh.dev.azure.com:v3/acme/web/chat"),
    ],
)
def test_urls_of_one_repository_have_equal_locations(first_url, second_url):
    assert get_location(first_url) == get_location(second_url)


def test_location_differs_by_host_path_and_ref():
    urls = (
        ORIGINAL_URL,
        MIRROR_URL,
        "https://gitlab.corp.example/acme/chat",
        "https://github.com/mirrors/acme/chat",
        "https://github.com/fork/chat",
        "https://ssh.corp.example/acme/chat",
        "https://corp.example/acme/chat",
    )
    assert len(set(map(get_location, urls))) == len(urls)
    assert get_location(ORIGINAL_URL) != get_remote_location(ORIGINAL_URL, "refs/heads/copy")


@pytest.mark.skipif(not SSH_PATH, reason="ssh is not installed")
def test_ssh_alias_resolves_to_configured_host_name_in_ssh_urls_only():
    assert get_location("work:acme/chat") == get_location(ORIGINAL_URL)
    assert get_location("ssh://git@work:22/acme/chat.git/") == get_location(ORIGINAL_URL)
    assert get_location("backup:mirrors/acme/chat") == get_location(MIRROR_URL)
    assert get_location("https://work/acme/chat") != get_location(ORIGINAL_URL)


@pytest.mark.parametrize("is_installed", [True, False])
def test_failing_or_missing_ssh_leaves_host_unresolved(ssh_wrapper, monkeypatch, is_installed):
    ssh_wrapper.write_text("#!/bin/sh\nexit 255\n")
    monkeypatch.setenv("PATH", str(ssh_wrapper.parent if is_installed else ssh_wrapper.parent / "missing"))
    assert get_location("git@github.com:acme/chat") == get_location(ORIGINAL_URL)
    assert get_location("work:acme/chat") != get_location(ORIGINAL_URL)


def test_mirror_on_other_host_raises_pack_not_registered(remote, monkeypatch):
    def open_registry_as(url):
        store = GitStore(str(remote), REF)
        monkeypatch.setattr(store, "get_location", lambda: get_location(url))
        return Registry(store)

    packs = {Pool.SEALED: ("sealed-1", "a" * 64)}
    register_new_packs(open_registry_as(ORIGINAL_URL), packs)
    require_registered_packs(open_registry_as("git@github.com:acme/chat").read_state(), packs, "original")
    with raises_code("pack_not_registered"):
        require_registered_packs(open_registry_as(MIRROR_URL).read_state(), packs, "mirror")
