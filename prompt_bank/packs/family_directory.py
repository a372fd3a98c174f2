"""Reads and writes pack families as plaintext files in the subdirectories `shadow/` and `sealed/`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from gate_core.errors import UsageError
from gate_core.user_input import normalize_key
from prompt_bank.case import Pool
from prompt_bank.family import Family
from prompt_bank.packs.pack import HOLDOUT_POOLS, Pack
from prompt_bank.public_bank import read_families


def read_family_directory(directory: Path) -> dict[Pool, Sequence[Family]]:
    families_by_pool = {}
    for path in sorted(directory.iterdir()):
        if path.is_dir() and normalize_key(path.name) in HOLDOUT_POOLS:
            families_by_pool[Pool(path.name)] = read_families(path)
        elif path.suffix.lower() == ".toml":
            message = f"{path} is not in a pool directory; move it into shadow/ or sealed/"
            raise UsageError("pool_directory_missing", message)
    if not families_by_pool:
        message = f"{directory} has no subdirectory shadow/ or sealed/; put each family file in one of them"
        raise UsageError("pool_directory_missing", message)
    return families_by_pool


def write_family_directory(directory: Path, packs: Iterable[Pack]) -> None:
    directory.mkdir(mode=0o700, parents=True)
    for pack in packs:
        (directory / pack.pool).mkdir()
        for family in pack.families:
            with (directory / pack.pool / f"{family.id}.toml").open("x", encoding="utf-8") as file:
                file.write(family.text)
