"""Loads the trusted policy from the default branch and describes how the head's policy differs."""

import json
import shutil
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate_action.formats.eval_report import ViolationEntry
from gate_action.formats.policy import POLICY_NAME, Policy
from gate_action.formats.project_config import CONFIG_NAME
from gate_action.formats.violations import Code
from gate_action.storage.user_files import load_policy
from gate_action.system.filesystem import resolve_project_path
from gate_core.errors import GateError
from gate_core.escaping import format_code_span

MAX_LISTED_CHANGES = 30
MERGE_POLICY_HINT = "Merge the policy first, in a pull request of its own, then update this branch."
# The policy tables that affect page automation and answer generation.
_EXECUTION_TABLES = ("decoder", "decoding_rules", "weights_check", "require", "limits")


@dataclass(frozen=True)
class PolicyPair:
    trusted: Policy
    proposed: Policy
    changed_packs: tuple[str, ...] = ()
    is_initial: bool = False
    """The default branch has no config or policy, so the head cannot weaken one."""

    def describe_changes(self) -> Iterator[str]:
        if self.is_initial:
            yield (
                "**This branch adds the gate.** The default branch has no policy yet, so this branch's "
                "policy was applied, and nothing was signed."
            )
        trusted, proposed = self.trusted, self.proposed
        changes = [*_diff_policies(trusted, proposed), *(f"{name} changed" for name in self.changed_packs)]
        if changes:
            lines = [f"- {format_code_span(change)}" for change in changes[:MAX_LISTED_CHANGES]]
            if len(changes) > MAX_LISTED_CHANGES:
                lines.append(f"- and {len(changes) - MAX_LISTED_CHANGES} more")
            yield "**This commit's policy differs from the default branch's, which was applied:**"
            yield "\n".join(lines)
        if proposed.version == trusted.version and proposed.numbers_sha256 != trusted.numbers_sha256:
            yield (
                "Thresholds, weights or counts change, and `version` does not. Give the policy a new version, "
                "or later runs with holdouts will be quarantined as `policy_weakened`."
            )

    def is_allowed_by_proposed(self, violation: ViolationEntry) -> bool:
        old, new, evidence = self.trusted, self.proposed, violation.evidence or ""
        match violation.code:
            case Code.UNAPPROVED_WORKER:
                return any(path in evidence for path in {*new.allow.workers} - {*old.allow.workers})
            case Code.REMOTE_REQUEST:
                return any(asset.url in evidence for asset in {*new.allow.assets} - {*old.allow.assets})
            case Code.NOT_FROM_WEIGHTS:
                return (old.decoding_rules, old.weights_check) != (new.decoding_rules, new.weights_check)
        return False

    @property
    def has_execution_changes(self) -> bool:
        return any(
            getattr(self.trusted, table) != getattr(self.proposed, table) for table in _EXECUTION_TABLES
        )


def load_policies(default: Path, head: Path, target: Path, *, allow_initial: bool) -> PolicyPair:
    """Copy the trusted policy and its packs to `target`: from `head` only if `allow_initial` and `default` has none."""
    has_gate = any((default / name).exists() for name in (CONFIG_NAME, POLICY_NAME))
    source = head if allow_initial and not has_gate else default
    trusted = _read_policy(source, "this branch" if source is head else "the default branch")
    target.mkdir()
    (target / POLICY_NAME).touch()
    for name in (POLICY_NAME, *_get_pack_paths(trusted)):
        if (path := resolve_project_path(source, name)).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target / name)
    if source is head:
        return PolicyPair(trusted, trusted, is_initial=True)
    changed = (
        name
        for name in _get_pack_paths(trusted)
        if _read_optional_file(head, name) != _read_optional_file(default, name)
    )
    return PolicyPair(trusted, _read_policy(head, "this commit"), tuple(changed))


def _read_policy(project: Path, label: str) -> Policy:
    if not resolve_project_path(project, POLICY_NAME).exists():
        return load_policy(None)
    try:
        with chdir(project):  # Keeps the runner's temporary directory out of error messages.
            return load_policy(Path(POLICY_NAME))
    except GateError as error:
        raise error.with_message(f"the policy of {label}: {error}") from None


def _get_pack_paths(policy: Policy) -> tuple[str, str]:
    return policy.holdouts.shadow, policy.holdouts.sealed


def _read_optional_file(project: Path, name: str) -> bytes | None:
    path = resolve_project_path(project, name)
    return path.read_bytes() if path.is_file() else None


def _diff_policies(old: Policy, new: Policy) -> Iterator[str]:
    before, after = (
        dict(_flatten_settings(policy.model_dump(mode="json", exclude_none=True))) for policy in (old, new)
    )
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"{name}: {before.get(name, 'unset')} → {after.get(name, 'unset')}"


def _flatten_settings(value: Any, name: str = "") -> Iterator[tuple[str, str]]:  # noqa: ANN401
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _flatten_settings(member, f"{name}.{key.replace('_', '-')}".removeprefix("."))
    elif isinstance(value, list):
        for index, member in enumerate(value, start=1):
            yield from _flatten_settings(member, f"{name}[{index}]")
    else:
        yield name, json.dumps(value, ensure_ascii=False)
