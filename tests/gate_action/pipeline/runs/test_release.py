"""A release candidate through its four jobs, with packs, registry and signatures."""

from gate_action.storage.plan_files import load_plan
from gate_action.storage.run_directory import RunDirectory
from prompt_bank.case import Pool
from prompt_bank.packs.holdout_key import HoldoutKey
from prompt_bank.packs.starter import make_pack
from tests.gate_action.attestation.keys import write_key_pair
from tests.gate_action.pipeline.runs.conftest import (
    assert_provisional,
    assert_usage_error,
    require_success,
    run_with_output,
)
from tests.gate_action.policies import ONE_CASE_PER_AREA
from tests.gate_action.registry.commands import save_packs


def test_sharded_release_candidate_is_signed_and_leaks_no_prompt(staged, tmp_path, monkeypatch):
    keys = write_key_pair(tmp_path / "keys")
    holdout_env = {"EVAL_GATE_HOLDOUT_KEY": str(tmp_path / "holdout.key")}
    signing, secrets = ("--key", keys.private), holdout_env | keys.env
    (tmp_path / "eval-policy.toml").write_text(ONE_CASE_PER_AREA)
    key = HoldoutKey.generate()
    key.save(tmp_path / "holdout.key")
    shadow = make_pack(Pool.SHADOW)
    save_packs(tmp_path, [shadow, make_pack(Pool.SEALED, sibling=shadow)], key)

    plan = require_success(
        run_with_output(
            tmp_path / "plan", "plan", staged.build, "--mode", "release_candidate", *signing, env=secrets
        )
    )
    assert_usage_error(run_with_output(tmp_path / "keyless", "run", "--plan", plan), "EVAL_GATE_HOLDOUT_KEY")
    shards = [
        run_with_output(tmp_path / f"shard-{n}", "run", "--plan", plan, "--shard", f"{n}/2", env=holdout_env)
        for n in (1, 2)
    ]
    for shard in shards:
        assert_provisional(shard)
    merged, remerged = (
        run_with_output(
            tmp_path / name,
            "merge",
            "--plan",
            plan,
            *(shard.directory for shard in shards),
            *signing,
            env=secrets,
        )
        for name in ("merged", "again")
    )
    assert merged.code == 1, merged
    assert merged.report["attestation"]["signed"]
    assert merged.report["integrity"]["artifacts_signed"]
    assert remerged.read_json("receipt.json") == merged.read_json("receipt.json"), remerged

    monkeypatch.setenv("EVAL_GATE_HOLDOUT_KEY", holdout_env["EVAL_GATE_HOLDOUT_KEY"])
    slots = load_plan(RunDirectory(plan)).slots.values()
    prompt_suffixes = [
        slot.plaintext_case.prompt[-30:].encode() for slot in slots if slot.pool is Pool.SEALED
    ]
    public_bytes = b"".join(path.read_bytes() for path in merged.directory.glob("*.*"))
    assert prompt_suffixes
    assert not [suffix for suffix in prompt_suffixes if suffix in public_bytes]
