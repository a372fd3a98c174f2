"""The baseline of a run. It is sealed in the manifest, so the comparison is reproducible."""

from enum import StrEnum

from pydantic import Field

from gate_action.formats.artifacts import ArtifactManifest
from gate_action.formats.digests import Sha256, digest_bytes
from gate_action.formats.profile import Profile
from gate_action.formats.review_statements import SignedAcceptance
from gate_action.formats.stable_json import dump_stable_json
from gate_core.records import Bytes, Record
from prompt_bank.case import FocusArea


class BaselineStatus(StrEnum):
    COMPARED = "compared"
    UNCHANGED = "unchanged"
    """Module, model and profile are those of the base, so its answers would be the same."""
    BROKEN = "broken"
    """The base does not build, or does not pass the integrity checks."""
    UNAVAILABLE = "unavailable"
    """The Action's `generated` input covers the base's model or module, so the base was not evaluated."""


class BaseAnswer(Record):
    output: Bytes = b""
    failure: str | None = None


class Likelihood(Record):
    """The negative log-likelihood of one reference answer under each model, in bits per byte."""

    family: str
    focus_area: FocusArea
    base: float
    head: float
    bytes: int
    """Length of the reference. It weights the mean, so that noisy one-digit answers do not dominate."""


class Baseline(Record):
    status: BaselineStatus
    run_id: str | None = None
    manifest_sha256: Sha256 | None = None
    git_commit: str | None = None
    changes: tuple[str, ...] = ()
    """Which of module, model, page, template and decoder differ from the base's."""
    answers: dict[str, BaseAnswer] = {}
    likelihoods: tuple[Likelihood, ...] = ()
    behavior_sha256: Sha256 | None = Field(default=None, alias="answering_sha256")
    acceptances: tuple[SignedAcceptance, ...] = ()
    """Signed acceptances of a regression from this base to this head."""


def compute_behavior_digest(artifacts: ArtifactManifest, profile: Profile) -> str:
    """Hash every input of generation. Builds with equal digests give equal output, regardless of commit."""
    profile_json = dump_stable_json(profile, "pairings", "other_exports", "history").decode()
    return digest_bytes(f"{artifacts.build.code_sha256} {artifacts.model.sha256} {profile_json}".encode())


def list_changed_components(
    base: tuple[ArtifactManifest, Profile], head: tuple[ArtifactManifest, Profile]
) -> tuple[str, ...]:
    def get_components(artifacts: ArtifactManifest, profile: Profile) -> dict[str, object]:
        page = dict(artifacts.files)
        del page[artifacts.app.wasm]
        model = [page.pop(name, None) for name in (artifacts.app.model, artifacts.app.sidecar)]
        return {
            "module": artifacts.build.code_sha256,
            "model": model,
            "page": (page, artifacts.app, artifacts.ui),
            "template": (profile.prefix, profile.suffix),
            "decoder": (profile.sampling, profile.tokens, profile.first_tokens),
        }

    base_components = get_components(*base)
    return tuple(name for name, value in get_components(*head).items() if value != base_components[name])
