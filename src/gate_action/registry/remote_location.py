"""Identifies a git remote across its URLs, and distinguishes it from its forks and mirrors."""

import os
import re
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from gate_action.formats.digests import digest_bytes
from gate_action.registry.directory_identity import get_directory_identity

_SSH_TIMEOUT_SECONDS = 10
# `SCHEME://[USER@]HOST[:PORT]/PATH`, or scp syntax: `[USER@]HOST:PATH`.
_URL_PATTERN = re.compile(
    r"(?:(?P<scheme>[\w+]+)://)?(?:[^/]*@)?(?P<host>\[[^]]*]|[^/:]*)(?(scheme)(?::\d*)?|:?)(?P<path>.*)"
)
_WEB_HOSTS_BY_SSH_HOST = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
    "ssh.dev.azure.com": "dev.azure.com",
}


def get_remote_location(url: str, ref: str) -> str:
    """Return a digest of `ref` and of the host and path of `url`, without scheme, user and port."""
    path = Path(url.removeprefix("file://"))
    is_local = path.is_absolute() and path.is_dir()
    repository = get_directory_identity(path) if is_local else _normalize_url(url)
    return digest_bytes(os.fsencode(f"git {repository} {ref}"))


def _normalize_url(url: str) -> str:
    parts = _URL_PATTERN.match(url)
    assert parts, "every group of _URL_PATTERN can be empty"
    host = parts["host"].strip("[]")
    if host and "ssh" in (parts["scheme"] or "ssh"):
        host = _resolve_ssh_alias(host)
    host = host.lower().removesuffix(".")
    path = re.sub("/+", "/", parts["path"].lower()).strip("/").removesuffix(".git")
    if host == "ssh.dev.azure.com":
        path = path.removeprefix("v3/")
    # Azure Repos has `_git` in its HTTPS URLs only.
    return f"{_WEB_HOSTS_BY_SSH_HOST.get(host, host)}/{path.replace('/_git/', '/')}"


@cache
def _resolve_ssh_alias(host: str) -> str:
    """Return the `HostName` that the SSH configuration sets for `host`, or `host` if `ssh` fails."""
    # `-G` prints the configuration without connecting. Canonicalization would query DNS.
    command = ["ssh", "-G", "-o", "CanonicalizeHostname=no", "--", host]
    with suppress(OSError, subprocess.SubprocessError):
        output = subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=_SSH_TIMEOUT_SECONDS
        )
        if match := re.search(rb"^hostname (\S+)", output, re.MULTILINE):
            return os.fsdecode(match[1])
    return host
