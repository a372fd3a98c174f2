"""Validate the options of a run and load its policy, packs and cases, before the build starts."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from gate_action.formats.baseline import BaselineStatus
from gate_action.formats.environment import BrowserName
from gate_action.formats.modes import MODE_POOLS, Mode
from gate_action.formats.policy import MAX_CASES
from gate_action.pipeline.baseline_run import read_comparable_baseline
from gate_action.pipeline.seal import RunConfig
from gate_action.storage import acceptances
from gate_action.storage.holdouts import open_packs
from gate_action.storage.user_files import load_policy_and_directory
from gate_core.compact import LazySequence, Packed
from gate_core.errors import UsageError
from gate_core.user_input import Choice, suggest_name
from prompt_bank.case import Case, Pool
from prompt_bank.case_file import read_cases

_RUN_ID = re.compile(r"\w[\w.:+-]{0,127}", re.ASCII)


@dataclass(frozen=True)
class RunOptions:
    """The unvalidated command-line options of a run."""

    mode: str | None = None
    policy: Path | None = None
    run_id: str | None = None
    nonce: str | None = None
    cases: Path | None = None
    pools: tuple[str, ...] = ()
    browser: str | None = None
    baseline: Path | None = None
    baseline_status: str | None = None
    acceptances: Path | None = None


def parse_choice[ChoiceT: Choice](choice_type: type[ChoiceT], option: str, text: str) -> ChoiceT:
    try:
        return choice_type(text)
    except ValueError:
        raise UsageError(
            "option_invalid", f"{option} cannot be {text!r}; {suggest_name(text, frozenset(choice_type))}"
        ) from None


def parse_browser(name: str | None) -> BrowserName:
    return parse_choice(BrowserName, "--browser", name or BrowserName.CHROME)


def build_run_config(project: Path, options: RunOptions) -> RunConfig:
    has_case_selection = bool(options.cases or options.pools)
    mode = parse_choice(
        Mode, "--mode", options.mode or (Mode.MANUAL_AUDIT if has_case_selection else Mode.PR)
    )
    if mode is Mode.PROMOTION_CHECK:
        raise UsageError("option_invalid", "--mode promotion_check runs no model; use `eval-gate promote`")
    if has_case_selection and (mode is not Mode.MANUAL_AUDIT or (options.cases and options.pools)):
        raise UsageError(
            "option_conflict", "--cases and --pool exclude each other and require --mode manual_audit"
        )
    if mode is Mode.RELEASE_CANDIDATE and options.nonce is not None:
        raise UsageError("option_conflict", "--mode release_candidate cannot select its cases; omit --nonce")
    if (options.baseline or options.baseline_status) and (
        mode is Mode.RELEASE_CANDIDATE or has_case_selection
    ):
        raise UsageError(
            "option_conflict",
            "--baseline determines the cases, so it conflicts with --mode release_candidate, --cases and --pool",
        )
    if options.acceptances and not options.acceptances.is_dir():
        raise UsageError("option_invalid", f"--acceptances {options.acceptances} is not a directory")
    run_id = options.run_id or f"{mode}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    if not _RUN_ID.fullmatch(run_id):
        raise UsageError(
            "option_invalid",
            "--run-id must be at most 128 letters, digits and . : + - _"
            f", got {run_id[:140]!r} ({len(run_id)} characters)",
        )
    selected_pools = {parse_choice(Pool, "--pool", name) for name in options.pools}
    selected_pools = {Pool.PUBLIC_DEV} if options.cases else selected_pools or set(MODE_POOLS[mode])
    pools = tuple(pool for pool in Pool if pool in selected_pools)
    policy, policy_directory = load_policy_and_directory(project, options.policy)
    custom_cases = read_custom_cases(options.cases) if options.cases else ()
    if len(custom_cases) * policy.cases.samples > MAX_CASES:
        raise UsageError(
            "too_many_cases",
            f"{len(custom_cases):,} cases times [cases] samples exceeds the limit of {MAX_CASES:,}; reduce either"
            f" (samples is {policy.cases.samples})",
        )
    return RunConfig(
        run_id=run_id,
        nonce=options.nonce or "",
        mode=mode,
        pools=pools,
        policy=policy,
        browser=parse_browser(options.browser),
        holdouts=open_packs(pools, policy.holdouts, policy_directory),
        custom_cases=custom_cases,
        policy_directory=policy_directory,
        base=read_comparable_baseline(options.baseline) if options.baseline else None,
        baseline_status=_parse_baseline_status(options.baseline_status),
        acceptances=options.acceptances or project / acceptances.ACCEPTANCES_DIRECTORY,
    )


def _parse_baseline_status(text: str | None) -> BaselineStatus | None:
    if text not in (None, BaselineStatus.UNCHANGED, BaselineStatus.BROKEN, BaselineStatus.UNAVAILABLE):
        raise UsageError(
            "option_invalid", f"--baseline-status cannot be {text!r}; choose unchanged, broken or unavailable"
        )
    return BaselineStatus(text) if text else None


def read_custom_cases(path: Path) -> Sequence[Case]:
    cases: list[Packed[Case]] = []
    for case in read_cases(path):
        if case.holdout_pool.is_holdout:
            raise UsageError(
                "holdout_in_case_file",
                f"{path} contains {case.holdout_pool} cases, which --cases would make public; use --pool",
            )
        if "#" in case.case_id or len(cases) >= MAX_CASES:
            raise UsageError(
                "case_file_invalid",
                f"{path} must have at most {MAX_CASES:,} cases and no # in a case_id"
                f" (invalid case number: {len(cases) + 1:,})",
            )
        # Every custom case counts toward the decision, regardless of its original pool.
        cases.append(Packed(case.model_copy(update={"holdout_pool": Pool.PUBLIC_DEV})))
    return LazySequence(Packed.unpack, cases)
