"""Runs commands that need no browser in-process, which saves a second per call."""

from contextlib import chdir
from dataclasses import dataclass

from typer.testing import CliRunner

from gate_action.cli.app import app
from gate_action.cli.registry import load_policy_and_registry
from gate_action.registry.registration import get_pack_names, register_new_packs
from gate_core.errors import GateError
from prompt_bank.case import Pool
from prompt_bank.packs.holdout_key import HoldoutKey
from prompt_bank.packs.starter import make_pack
from tests.support import Run


@dataclass(repr=False)
class CommandResult(Run):
    error_code: str | None = None


def run_command(*arguments, cwd, env=None):
    with chdir(cwd):
        try:
            result = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
        except GateError as error:
            return CommandResult(error.exit_code, "", str(error), error_code=error.code)
    return CommandResult(result.exit_code, result.stdout, result.stderr)


def save_packs(policy_directory, packs, key, registry=None):
    """Write and register `packs` as `bank new` does, by default in the registry of the directory's policy."""
    (policy_directory / "eval-packs").mkdir(exist_ok=True)
    for pack in packs:
        (policy_directory / "eval-packs" / f"{pack.pool}.age").write_bytes(pack.encrypt(key))
    register_new_packs(
        registry or load_policy_and_registry(None, policy_directory)[1], get_pack_names(packs, key)
    )


def write_packs(policy_directory, key_file, registry=None):
    """Write starter packs and `key_file`, and return the environment that decrypts them."""
    key, shadow = HoldoutKey.generate(), make_pack(Pool.SHADOW)
    key.save(key_file)
    save_packs(policy_directory, [shadow, make_pack(Pool.SEALED, sibling=shadow)], key, registry)
    return {"EVAL_GATE_HOLDOUT_KEY": str(key_file)}
