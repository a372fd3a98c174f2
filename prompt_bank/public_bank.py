"""Loads the public prompt bank and user-supplied families."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from gate_core.errors import UsageError
from gate_core.user_input import read_text
from prompt_bank.case import Case, FocusArea, Pool
from prompt_bank.counts import DEFAULT_COUNTS, distribute_counts
from prompt_bank.draw import draw_cases
from prompt_bank.family import MAX_FAMILY_CHARACTERS, Family
from prompt_bank.family_check import check_family
from prompt_bank.smoke import build_smoke_cases

__all__ = [
    "DEFAULT_COUNTS",
    "PROMPT_SET_VERSION",
    "Family",
    "build_smoke_cases",
    "distribute_counts",
    "draw_cases",
    "draw_public_cases",
    "load_public_families",
    "parse_family",
    "read_families",
]

PROMPT_SET_VERSION = "2027.1"

_PUBLIC_FAMILY_DIRECTORY = Path(__file__).with_name("families")


def parse_family(text: str, source: str) -> Family:
    """Parse and validate a family. An error names `source`, line and key, and quotes no template text."""
    family = Family(text, source)
    check_family(family)
    return family


def read_families(directory: Path) -> Sequence[Family]:
    families: dict[str, Family] = {}
    for path in _find_family_files(directory):
        family = parse_family(read_text(path, MAX_FAMILY_CHARACTERS), str(path))
        if (existing := families.setdefault(family.id, family)) is not family:
            raise family.build_error(("id",), f"{existing.source} has the same id; change one")
    if not families:
        raise UsageError("families_missing", f"{directory} contains no family; expected .toml files")
    return tuple(families.values())


def _find_family_files(directory: Path) -> list[Path]:
    """List `.toml` files, not following directory symlinks. `rglob` would skip an unreadable directory."""

    def raise_read_error(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise UsageError("file_unreadable", f"cannot read {error.filename}: {error.strerror}")

    entries = directory.walk(on_error=raise_read_error)
    paths = (parent / name for parent, _, names in entries for name in names)
    return sorted(path for path in paths if path.name.lower().endswith(".toml"))


@cache
def load_public_families() -> Sequence[Family]:
    """Load without template validation: the tests do that, so a run compiles only the templates it uses."""
    paths = sorted(_PUBLIC_FAMILY_DIRECTORY.rglob("*.toml"))
    return tuple(Family(read_text(path), path.name) for path in paths)


def draw_public_cases(
    seed: bytes, counts: Mapping[FocusArea, int], *, with_mutations: bool = False
) -> Iterator[Case]:
    return draw_cases(load_public_families(), Pool.PUBLIC_DEV, seed, counts, with_mutations=with_mutations)
