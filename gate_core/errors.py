"""The exit codes, and the error categories that map to them."""

from enum import IntEnum
from typing import ClassVar


class Exit(IntEnum):
    """Process exit codes. They are a public interface and must not change."""

    PASS = 0
    FAIL = 1
    BAD_INPUT = 2
    QUARANTINE = 3
    NEEDS_REVIEW = 4
    INCOMPLETE = 5

    @classmethod
    def from_decision(cls, decision: str | None) -> Exit:
        return cls[decision.upper()] if decision else cls.INCOMPLETE


class GateError(Exception):
    """An expected failure. Callers branch on the class and on `code`, never on `message`.

    `message` names the cause and the remedy, and contains no holdout text or secret.
    """

    exit_code: ClassVar[Exit]

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message

    def with_message(self, message: str) -> GateError:
        """Return an error of the same class and `code`, for adding context to the message."""
        return type(self)(self.code, message)


class UsageError(GateError):
    """An option, an input file, a limit or the installation must be corrected."""

    exit_code = Exit.BAD_INPUT


class SubjectError(GateError):
    """The source under test fails on any machine. A timeout or a crash is never classified as this error."""

    exit_code = Exit.BAD_INPUT


class InfrastructureError(GateError):
    """The machine or a remote service failed, so a retry can succeed."""

    exit_code = Exit.INCOMPLETE


class CorruptDataError(GateError):
    """A file that the gate wrote is missing, malformed or modified."""

    exit_code = Exit.BAD_INPUT


class UnsupportedFormatError(GateError):
    """A stored file requires another release of the gate. It does not imply corruption."""

    exit_code = Exit.BAD_INPUT


class VerificationError(GateError):
    """A signature, a digest or a recomputed verdict does not match."""

    exit_code = Exit.FAIL
