"""Compares a directory with a run's artifact manifest."""

from collections.abc import Mapping
from pathlib import Path

from gate_action.system.directory_tree import compare_directory
from gate_core.errors import VerificationError

_MAX_LISTED_MISMATCHES = 20


def check_site(site: Path, files: Mapping[str, tuple[str, int]]) -> str:
    """Return a description of the passed check. `files` maps each path to its expected digest and size."""
    mismatches = [
        f"{name} was changed" if difference == "changed" else f"{name} is {difference}"
        for name, difference in compare_directory(site, files, follow_symlinks=True)
    ]
    if (omitted_count := len(mismatches) - _MAX_LISTED_MISMATCHES) > 0:
        mismatches[_MAX_LISTED_MISMATCHES:] = [f"and {omitted_count} more"]
    if mismatches:
        raise VerificationError(
            "site_mismatch", f"{site} differs from the judged files: {', '.join(mismatches)}"
        )
    return f"{site} contains exactly the {len(files)} judged files"
