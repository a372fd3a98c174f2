import shutil
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.formats.shards import Shard, assign_shards, estimate_cost
from gate_action.formats.slots import Slot
from gate_action.pipeline.shard_merge import merge_shards
from gate_action.pipeline.stage_context import StageContext
from gate_action.storage.plan_files import load_plan
from gate_action.storage.run_directory import RunDirectory
from prompt_bank.case import Case
from tests.gate_action.pipeline.runs.conftest import (
    SLOTS,
    assert_provisional,
    assert_usage_error,
    copy_run,
    read_events,
    read_results,
    require_success,
    rewrite_journal,
    run_with_output,
)
from tests.support import raises_code


def merge_in_process(staged, tmp_path, *directories):
    source = RunDirectory(staged.plan)
    return merge_shards(
        load_plan(source),
        source,
        [RunDirectory(path) for path in directories],
        tmp_path / "merged",
        StageContext(None),
    )


def copy_with_start_event(shard, tmp_path, /, **changes):
    started, *rest = read_events(shard.directory)
    return rewrite_journal(copy_run(shard.directory, tmp_path), [started.model_copy(update=changes), *rest])


def test_three_shards_merged_equal_one_run(staged):
    assert sorted(event["slot"] for shard in staged.shards for event in shard.list_events("browser")) == SLOTS
    assert read_results(staged.merged) == read_results(staged.single_run)


def test_finished_shard_is_provisional(staged):
    for shard in staged.shards:
        assert_provisional(shard)
        assert shard.read_json("shard.json")["finished"]


def test_single_shard_is_provisional_until_merged(staged, tmp_path):
    shard = run_with_output(tmp_path / "shard", "run", "--plan", staged.plan, "--shard", "1/1")
    assert_provisional(shard)
    assert merge_in_process(staged, tmp_path, shard.directory).verdict.state == "VERIFIED"


def test_merge_needs_only_journals_in_any_order(staged, tmp_path):
    for shard in staged.shards:
        (tmp_path / shard.directory.name).mkdir()
        shutil.copy(shard.directory / "journal.jsonl", tmp_path / shard.directory.name)
    merged = merge_in_process(staged, tmp_path, *sorted(tmp_path.glob("shard-*")))
    assert merged.directory.receipt.read_bytes() == (staged.merged.directory / "receipt.json").read_bytes()


def test_incremental_merge_equals_a_single_merge(staged, tmp_path):
    first, second, third = (shard.directory for shard in staged.shards)
    earlier = merge_in_process(staged, tmp_path / "earlier", first, second)
    assert (
        merge_in_process(staged, tmp_path, earlier.directory.path, third).report
        == merge_in_process(staged, tmp_path / "at-once", first, second, third).report
    )


def test_duplicate_shard_is_rejected(staged, tmp_path):
    directories = [shard.directory for shard in staged.shards]
    merged = run_with_output(tmp_path / "merged", "merge", *directories, copy_run(directories[1], tmp_path))
    assert_usage_error(merged, "shard 2/3 is given twice")
    assert not merged.directory.exists()


def test_foreign_journal_with_matching_manifest_is_rejected(staged, tmp_path):
    shard = copy_run(staged.shards[0].directory, tmp_path)
    shutil.copy(staged.single_run.directory / "journal.jsonl", shard)
    with raises_code("journal_chain_broken") as raised:
        merge_in_process(staged, tmp_path, shard)
    assert "run-manifest.json" in raised.value.message


@pytest.mark.parametrize(
    ("shard_number", "code"),
    [((1, 2), "shard_count_mismatch"), ((2, 3), "shard_cases_mismatch"), ((4, 3), "shard_invalid")],
)
def test_wrong_shard_number_is_rejected(staged, tmp_path, shard_number, code):
    with raises_code(code):
        merge_in_process(
            staged,
            tmp_path,
            copy_with_start_event(staged.shards[0], tmp_path, shard=shard_number),
            staged.shards[2].directory,
        )


def test_shards_from_different_hardware_merge(staged, tmp_path):
    hardware = read_events(staged.shards[0].directory)[0].hardware.model_copy(
        update={"os": "Plan 9", "cores": 64}
    )
    first = copy_with_start_event(staged.shards[0], tmp_path, hardware=hardware)
    merged = merge_in_process(staged, tmp_path, first, *(shard.directory for shard in staged.shards[1:]))
    assert merged.directory.receipt.exists()
    assert "Plan 9" in merged.report.environment.os


def test_shard_without_final_observation_makes_merge_incomplete(staged, tmp_path):
    first = rewrite_journal(
        copy_run(staged.shards[0].directory, tmp_path), read_events(staged.shards[0].directory)[:-1]
    )
    merged = merge_in_process(staged, tmp_path, first, *(shard.directory for shard in staged.shards[1:]))
    assert (merged.verdict.state, merged.directory.receipt.exists()) == ("INCOMPLETE", False)


def test_shard_violation_quarantines_the_run_and_cannot_be_truncated(app, tmp_path):
    app.replace(
        "web/app.js",
        "showResponse(answer, false)",
        'showResponse(prompt.startsWith("Hello") ? "Hi!" : answer, false)',
    )
    app.write_policy("[limits]\nsettle-seconds = 0.3\n")
    build = require_success(run_with_output(tmp_path / "build", "build", app.path))
    cases = app.write_custom_cases("Hello there, dear old friend!", "Hey", max_tokens=8)
    plan = require_success(
        run_with_output(tmp_path / "plan", "plan", build, *cases, "--policy", app.path / "eval-policy.toml")
    )
    shard = run_with_output(tmp_path / "shard", "run", "--plan", plan, "--shard", "1/2")
    assert (shard.code, (shard.directory / "report.json").exists()) == (3, False), shard
    merged = run_with_output(tmp_path / "merged", "merge", shard.directory)
    assert (merged.code, merged.violations) == (3, {"transcript_mismatch"}), merged

    journal = shard.directory / "journal.jsonl"
    journal.write_bytes(journal.read_bytes().splitlines(keepends=True)[0])
    assert_usage_error(run_with_output(tmp_path / "again", "merge", shard.directory), "lines were dropped")
    assert_usage_error(run_with_output(shard.directory, "run", "--resume"), "lines were dropped")


@given(budgets=st.lists(st.integers(1, 500), min_size=1, max_size=40), count=st.integers(1, 12))
def test_shard_costs_differ_by_at_most_one_case(staged, budgets, count):
    plan = load_plan(RunDirectory(staged.plan))
    cases = (
        Case(case_id=f"c{n}", focus_area="greeting_chat", prompt="Hi " * (budget % 50 + 1), max_tokens=budget)
        for n, budget in enumerate(budgets)
    )
    plan = replace(plan, slots={case.case_id: Slot.from_case(case, 0, plan.profile, None) for case in cases})
    costs = {name: estimate_cost(plan, slot) for name, slot in plan.slots.items()}
    loads = Counter(dict.fromkeys(range(1, count + 1), 0))
    for name, index in assign_shards(plan, count).items():
        loads[index] += costs[name]
    assert (len(loads), loads.total()) == (count, sum(costs.values()))
    assert max(loads.values()) - min(loads.values()) <= max(costs.values())


@pytest.mark.parametrize(
    "text", ["0/3", "4/3", "1", "1/0", "-1/3", "1/257", "a/b", "1/2/3", "", "1/" + "9" * 5000]
)
def test_invalid_shard_option_is_rejected(text):
    with raises_code("option_invalid"):
        Shard.parse(text)
