"""Archive each report that a review replaces, and verify the journal against the latest signed one."""

import hashlib
import shutil
from pathlib import Path

from gate_action.attestation.signed_directory import read_bundle
from gate_action.attestation.statements import EVAL_RESULT, EvalResult
from gate_action.attestation.verifier import Verifier
from gate_action.formats.journal_line import JournalLine
from gate_action.formats.review_statements import SignedReview
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.storage.run_directory import RunDirectory
from gate_core.errors import CorruptDataError, UsageError, VerificationError

REPORT_ARCHIVE_DIRECTORY = "earlier-reports"


def archive_report(directory: RunDirectory) -> None:
    paths, partial = AttestationPaths(directory), directory.path / REPORT_ARCHIVE_DIRECTORY / ".partial"
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    for path in (directory.report, directory.receipt, paths.report_bundle, paths.eval_result):
        if path.exists():
            shutil.copyfile(path, partial / path.name)
    latest = max((int(archive.name) for archive in _list_archived_reports(directory)), default=0)
    partial.rename(partial.with_name(str(latest + 1)))


def _list_archived_reports(directory: RunDirectory) -> list[Path]:
    """Return the numbered archive directories, latest first."""
    paths = (directory.path / REPORT_ARCHIVE_DIRECTORY).glob("*")
    return sorted((path for path in paths if path.name.isdecimal()), key=lambda path: -int(path.name))


def require_signed_evidence(directory: RunDirectory, verifier: Verifier) -> None:
    """Require that the journal is a signed journal followed only by reviews, since `directory` is untrusted."""
    current = AttestationPaths(directory).eval_result
    bundles = [current, *(archive / current.name for archive in _list_archived_reports(directory))]
    if not (bundle := next((path for path in bundles if path.is_file()), None)):
        raise UsageError(
            "run_unsigned",
            f"{directory.path} was never signed, so its journal cannot be verified; "
            "fetch the signed run, or sign it on the machine that ran it",
        )
    try:
        signed = verifier.verify_statement(read_bundle(bundle, "the eval result"), EVAL_RESULT)
        evidence = EvalResult.from_statement(signed.statement).evidence
    except VerificationError as error:
        raise UsageError(
            "signer_untrusted", f"{bundle}: {error}; pass the --policy that lists the run's signer"
        ) from None
    if evidence.get(directory.journal.name) not in _compute_prefix_digests(directory.journal):
        raise CorruptDataError(
            "journal_not_signed", f"{directory.journal} does not match the signed digest; fetch the run again"
        )


def _compute_prefix_digests(journal: Path) -> set[str]:
    """Return the SHA-256 of each prefix of `journal` that is followed only by reviews."""
    digest = hashlib.sha256()
    digests: set[str] = set()
    with journal.open("rb") as lines:
        for line in lines:
            if not line.endswith(b"\n"):
                break
            if not isinstance(JournalLine.model_validate_json(line).event, SignedReview):
                digests.clear()
            digest.update(line)
            digests.add(digest.hexdigest())
    return digests
