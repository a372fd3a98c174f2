"""Verifies the bundles in a run directory. Each error names the file that failed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gate_action.attestation.verifier import SignedStatement, Verifier
from gate_action.storage.attestation_paths import AttestationPaths
from gate_action.system.filesystem import digest_file
from gate_core.errors import VerificationError

MAX_BUNDLE_BYTES = 1 << 20


def digest_required_file(path: Path, name: str) -> str:
    if not path.is_file():
        raise VerificationError("file_missing", f"{name} is missing")
    return digest_file(path)


def require_digest(path: Path, sha256: str, name: str) -> None:
    if (actual := digest_required_file(path, name)) != sha256:
        raise VerificationError(
            "digest_mismatch",
            f"{name} was changed, or belongs to another run: expected SHA-256 {sha256}, computed {actual}",
        )


def read_bundle(path: Path, name: str) -> bytes:
    if not path.is_file():
        raise VerificationError("file_missing", f"{name} is missing")
    if (size := path.stat().st_size) > MAX_BUNDLE_BYTES:
        raise VerificationError(
            "bundle_too_large", f"{name} exceeds the bundle size limit of 1 MiB: it has {size:,} bytes"
        )
    return path.read_bytes()


@dataclass(frozen=True)
class SignedDirectory:
    paths: AttestationPaths
    verifier: Verifier

    def verify_blob(self, bundle_path: Path, sha256: str) -> str:
        with self._open_bundle(bundle_path) as bundle_json:
            return self.verifier.verify_blob(bundle_json, sha256)

    def verify_statement(
        self, bundle_path: Path, predicate_type: str, subjects: Mapping[str, str] | None = None
    ) -> SignedStatement:
        with self._open_bundle(bundle_path) as bundle_json:
            signed = self.verifier.verify_statement(bundle_json, predicate_type)
            if subjects is not None and signed.statement.subjects != subjects:
                raise VerificationError(
                    "subject_mismatch",
                    "statement subjects differ from this run's artifacts: "
                    f"expected {subjects!r:.500}, got {signed.statement.subjects!r:.500}",
                )
            return signed

    @contextmanager
    def _open_bundle(self, bundle_path: Path) -> Iterator[bytes]:
        name = self.paths.get_relative_name(bundle_path)
        bundle_json = read_bundle(bundle_path, name)
        try:
            yield bundle_json
        except VerificationError as error:
            raise error.with_message(f"{name}: {error}") from None
