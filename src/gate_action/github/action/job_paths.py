"""The paths of a job's temporary and output files."""

from pathlib import Path

from gate_action.formats.policy import POLICY_NAME


class JobPaths:
    def __init__(self, temp_directory: Path, output_directory: Path, project: str) -> None:
        self.project = project
        """The directory of eval-gate.toml, relative to a checkout."""

        self.temp_directory = temp_directory
        """Removed when the step ends."""
        self.head_checkout = temp_directory / "head"
        self.downloads = temp_directory / "fetched"
        self.trusted_directory = temp_directory / "trusted"
        self.policy = self.trusted_directory / POLICY_NAME
        self.signing_key = temp_directory / "cosign.key"
        self.event = temp_directory / "event.json"
        self.outputs = temp_directory / "outputs"
        self.summary = temp_directory / "summary"

        self.output_directory = output_directory
        """Persists after the step: the run, and the artifacts passed between jobs."""
        self.build = output_directory / "build"
        self.plan = output_directory / "plan"
        self.shards = output_directory / "shards"
        self.run = output_directory / "run"
