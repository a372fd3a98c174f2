"""`eval-reviews/`: the regressions that reviewers have accepted, each for one pair of digests."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import ValidationError

from gate_action.formats.digests import digest_bytes
from gate_action.formats.review_statements import SignedAcceptance
from gate_action.formats.trust_policy import Trust
from gate_action.judge.reviews import get_signature_rejection_reason
from gate_action.storage.record_files import write_record
from gate_action.system.filesystem import is_regular_file
from gate_core.errors import GateError
from gate_core.user_input import read_text

ACCEPTANCES_DIRECTORY = "eval-reviews"
MAX_FILE_CHARACTERS = 64 << 10


def write_acceptance(project: Path, acceptance: SignedAcceptance) -> Path:
    statement = acceptance.statement
    parts = (*statement.digests, digest_bytes(statement.reviewer.encode()))
    path = project / ACCEPTANCES_DIRECTORY / f"regression-{'-'.join(part[:12] for part in parts)}.json"
    path.parent.mkdir(exist_ok=True)
    write_record(path, acceptance)
    return path


def find_acceptances(
    directory: Path, digests: tuple[str, str | None], trust: Trust, warn: Callable[[str], None]
) -> Iterator[SignedAcceptance]:
    """Yield the valid acceptances for `digests`. `directory` is untrusted, so invalid files only warn."""
    for path in sorted(directory.glob("*.json")):
        if not (acceptance := _read_acceptance(path)):
            warn(f"warning: ignoring {path}: not an acceptance file of `eval-gate review`")
        elif acceptance.statement.digests == digests:
            if rejection_reason := get_signature_rejection_reason(trust, acceptance):
                warn(f"warning: ignoring {path}: {rejection_reason}")
            else:
                yield acceptance


def _read_acceptance(path: Path) -> SignedAcceptance | None:
    if not is_regular_file(path):
        return None
    try:
        return SignedAcceptance.model_validate_json(read_text(path, MAX_FILE_CHARACTERS))
    except GateError, ValidationError:
        return None
