"""The progress reporter and optional signer that a stage receives from its caller."""

from dataclasses import dataclass

from gate_action.attestation.signer import Signer
from gate_action.system.progress import Progress


@dataclass(frozen=True)
class StageContext:
    progress: Progress
    signer: Signer | None = None
