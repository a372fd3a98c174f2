import json

import pytest
import typer
from typer.testing import CliRunner

from gate_action.cli.cases import print_cases
from prompt_bank.case import Pool
from prompt_bank.case_file import read_cases
from prompt_bank.public_bank import DEFAULT_COUNTS, draw_public_cases, load_public_families
from prompt_bank.seeds import convert_int_to_seed, convert_seed_to_int, derive_public_seed
from tests.support import raises_code

APP = typer.Typer()
APP.command("cases")(print_cases)


def run_cases_command(*arguments):
    result = CliRunner().invoke(APP, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def read_column(key, *arguments):
    return [json.loads(line)[key] for line in run_cases_command(*arguments).splitlines()]


def test_revealed_seed_reproduces_cases_of_run(tmp_path):
    seed = convert_seed_to_int(derive_public_seed("1", "digest", "run", "nonce"))
    path = tmp_path / "cases.jsonl"
    path.write_text(run_cases_command("--pool", "Public-Dev", "--seed", seed))
    expected = draw_public_cases(convert_int_to_seed(seed), DEFAULT_COUNTS[Pool.PUBLIC_DEV])
    assert list(read_cases(path)) == list(expected)


def test_smoke_pool_ignores_seed():
    assert read_column("holdout_pool", "--pool", "smoke") == ["smoke"] * 10
    assert run_cases_command("--pool", "smoke", "--seed", 1) == run_cases_command(
        "--pool", "smoke", "--seed", 2
    )


def test_policy_sets_case_counts(tmp_path):
    policy = tmp_path / "eval-policy.toml"
    policy.write_text('version = "own-1"\n[cases.public_dev]\nrewriting = 30\n')
    assert read_column("focus_area", "--policy", policy).count("rewriting") == 30


def test_custom_families_generate_cases_only_in_their_areas(tmp_path):
    family = load_public_families()[0]
    (tmp_path / "mine.toml").write_text(family.text.replace(family.id, "mine"))
    assert read_column("template_id", "--families", tmp_path) == ["mine"] * 8


@pytest.mark.parametrize(
    ("arguments", "code", "name"),
    [
        (["--pool", "privat"], "option_invalid", "`privat`"),
        (["--pool", "smoke", "--families", "."], "option_conflict", "--families"),
    ],
)
def test_invalid_options_are_rejected(arguments, code, name):
    with raises_code(code) as raised:
        run_cases_command(*arguments)
    assert name in raised.value.message
