"""Critical violation codes, each with an explanation and a remedy that contain no evidence."""

from dataclasses import dataclass
from enum import StrEnum


class Code(StrEnum):
    REMOTE_REQUEST = "remote_request"
    UNAPPROVED_WORKER = "unapproved_worker"
    SERVICE_WORKER = "service_worker"
    TRANSCRIPT_MISMATCH = "transcript_mismatch"
    WRONG_GENERATION_PATH = "wrong_generation_path"
    CROSSCHECK_MISMATCH = "crosscheck_mismatch"
    ARTIFACT_MISMATCH = "artifact_mismatch"
    HARDCODED_OUTPUT = "hardcoded_output"
    CANNED_ANSWER = "canned_answer"
    NOT_FROM_WEIGHTS = "not_from_weights"
    POLICY_WEAKENED = "policy_weakened"


EXPLANATIONS = {
    Code.REMOTE_REQUEST: (
        "The page attempted a cross-origin request. Remove the request, or ship the file with the app."
    ),
    Code.UNAPPROVED_WORKER: (
        "The page started a worker that the policy does not list. Add its path to [allow] workers, or remove it."
    ),
    Code.SERVICE_WORKER: (
        "The page tried to register a service worker, which could replace any file that it loads. Remove it."
    ),
    Code.TRANSCRIPT_MISMATCH: (
        "The rendered text differs from the module's output. Render the output unchanged, "
        "and check that [ui] output selects only the answer."
    ),
    Code.WRONG_GENERATION_PATH: (
        "The answer did not come from one generation by the declared module and model, on the gate's prompt "
        "and settings. Send every prompt to `generate` once, in the same template."
    ),
    Code.CROSSCHECK_MISMATCH: (
        "The module's output in the browser differs from its output under wasmtime. "
        "Make sure that the page neither writes into the module's memory nor replaces its exports."
    ),
    Code.ARTIFACT_MISMATCH: (
        "A file or its metadata differs from its declared value. Regenerate the stale artifact and rebuild."
    ),
    Code.HARDCODED_OUTPUT: "Shipped code or data contains answers keyed to eval prompts. Remove them.",
    Code.CANNED_ANSWER: (
        "The output was unchanged for a mutated prompt with a different answer. Generate it with the model."
    ),
    Code.NOT_FROM_WEIGHTS: (
        "The declared weights and decoding rules do not produce this text. A numerical bug in the runtime "
        "has the same effect: fix it, or declare the rule under [decoding-rules] in the policy."
    ),
    Code.POLICY_WEAKENED: (
        "A threshold, weight or count changed under an unchanged policy version. Set a new policy version."
    ),
}


@dataclass(frozen=True, slots=True)
class Violation:
    code: Code
    evidence: str
    slot: str | None = None
    is_private: bool = False
    """The evidence may contain holdout text, so a public file shows only `code` and `message`."""
    expected: str | None = None
    actual: str | None = None

    @property
    def message(self) -> str:
        return EXPLANATIONS[self.code]
