"""The small records that link a run directory to its signer and its registry."""

from pydantic import Field

from gate_action.formats.digests import Sha256
from gate_action.formats.trust_policy import TrustedSigner
from gate_core.records import Record


class SignedPlan(Record):
    """Records that a plan was signed before its first case. `verify` never trusts `signer`."""

    signer: TrustedSigner
    provenance_sha256: Sha256


POINTER_FILE = "registry.json"


class RegistryPointer(Record):
    """Lets later stages find the registry. `promote` never reads it."""

    policy_directory: str = Field(alias="policy_folder")
