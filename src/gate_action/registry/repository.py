"""Reads and appends to the registry by compare-and-swap, for any `RegistryStore`."""

import os
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from gate_action.formats.environment import BrowserName
from gate_action.formats.registry_entries import Attachment, AttachmentTopic, RegistryEvent
from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.registry.directory_store import DirectoryStore
from gate_action.registry.git_store import GitStore, resolve_remote_url
from gate_action.registry.heads import (
    read_cached_head,
    read_head_markers,
    write_cached_head,
    write_head_marker,
)
from gate_action.registry.state import RegistryState, TamperingError
from gate_core.errors import InfrastructureError, UnsupportedFormatError, UsageError

DEFAULT_DIRECTORY = "eval-registry"
MAX_ATTACHMENT_BYTES = 256 << 10

_MAX_ATTEMPTS = 20
_BACKOFF_SECONDS = 0.1


class RegistryStore(Protocol):
    name: str

    @property
    def state_directory(self) -> Path | None:
        """The directory for head markers, if a git checkout can revert this store."""

    def get_location(self) -> str | None:
        """Return a digest that no copy of this store shares, or None if it has none yet."""

    def create_location(self) -> str:
        """Return the store's location, creating it if necessary."""

    def is_checked_out(self) -> bool:
        """Whether the entries are a tracked file in a git working tree, of which every clone has a copy."""

    def read_lines(self) -> list[bytes]: ...

    def append_line(self, line: bytes) -> bool:
        """Append `line`, or return `False` without writing if the store has changed since it was last read."""


@dataclass(frozen=True)
class Registry:
    store: RegistryStore
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    is_truncation_allowed: bool = False
    """Set only to append the entry that records a loss of history."""

    def read_state(self, known_head: str | None = None) -> RegistryState:
        """Read the entries, and detect truncation or replacement using `known_head` and previously seen heads."""
        cached_head = read_cached_head(self.store.name)
        seen_heads = read_head_markers(self.store.state_directory) | {cached_head}
        try:
            state = RegistryState(self.store.read_lines())
        except UnsupportedFormatError as error:
            raise error.with_message(f"the registry at {self.store.name}: {error}") from None
        except TamperingError as error:
            raise TamperingError(
                "registry_corrupt", f"the registry at {self.store.name} is corrupt ({error}); restore it"
            ) from None
        if known_head and known_head not in state.digests:
            raise TamperingError(
                "registry_head_missing",
                f"the registry at {self.store.name} lacks entry {known_head[:12]}: "
                "it was rewritten, or is a different registry; restore it",
            )
        is_truncated = not seen_heads <= {None, *state.digests}
        if is_truncated and not self.is_truncation_allowed:
            raise TamperingError(
                "registry_truncated",
                f"the registry at {self.store.name} has lost entries; restore it, "
                "or record the loss with `eval-gate bank register --reason TEXT`",
            )
        # Version 1 history has no location. If git tracks it, only an earlier read here rules out a clone.
        has_local_history = state.pack_locations.has_unbound_history and (
            cached_head in state.digests or not self.store.is_checked_out()
        )
        location = self.store.get_location()
        state.store_locations = frozenset({location} - {None} | ({None} if has_local_history else set()))
        if not is_truncated and (head := _get_cacheable_head(state)) != cached_head:
            write_cached_head(self.store.name, head)
        return state

    def update(
        self, build_event: Callable[[RegistryState], RegistryEvent | None], known_head: str | None = None
    ) -> RegistryState:
        """Append the event, if any, that `build_event` returns for the latest state. Retry on a write conflict."""
        for attempt in range(1, _MAX_ATTEMPTS + 1):
            outdated_heads = read_head_markers(self.store.state_directory)
            state = self.read_state(known_head)
            event = build_event(state)
            if event is None:
                return state
            if self.store.append_line(state.add_event(event, self.clock())):
                write_cached_head(self.store.name, _get_cacheable_head(state))
                write_head_marker(self.store.state_directory, state.digests[-1], outdated_heads)
                return state
            time.sleep(random.uniform(0, _BACKOFF_SECONDS * attempt))  # noqa: S311
        raise InfrastructureError(
            "registry_busy",
            f"writing to the registry at {self.store.name} conflicted {_MAX_ATTEMPTS} times; retry",
        )

    def attach_document(
        self,
        run_id: str,
        topic: AttachmentTopic,
        document: bytes,
        *,
        browser: BrowserName | None = None,
        matched: bool | None = None,
    ) -> None:
        """Attach `document` idempotently. It must contain no holdout text, and readers must verify its signature."""
        attachment = Attachment(
            run_id=run_id, topic=topic, document=document, browser=browser, matched=matched
        )
        if len(document) > MAX_ATTACHMENT_BYTES:
            raise UsageError(
                "attachment_too_large",
                f"attachment exceeds the limit of {MAX_ATTACHMENT_BYTES >> 10} KiB; split it "
                f"(the document has length {len(document):,})",
            )
        self.update(lambda state: None if attachment in state.get_run(run_id).attachments else attachment)


def _get_cacheable_head(state: RegistryState) -> str | None:
    """Return `None` for a clone of version 1 history, which a cached head would mark as the original."""
    is_clone = state.pack_locations.has_unbound_history and None not in state.store_locations
    return None if is_clone else state.head


def open_registry(policy: RegistryPolicy, policy_directory: Path) -> Registry:
    if policy.remote:
        return Registry(GitStore(resolve_remote_url(policy.remote, policy_directory), policy.ref))
    if os.environ.get("GITHUB_ACTIONS") and not policy.directory:
        raise UsageError(
            "registry_not_persistent",
            'a directory registry does not persist on this runner; set [registry] remote = "origin" '
            "in the policy, or set `folder` to a persistent directory",
        )
    return Registry(DirectoryStore(policy_directory / (policy.directory or DEFAULT_DIRECTORY)))
