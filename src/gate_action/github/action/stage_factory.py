"""Defines each stage's container: its complete mounts, environment variables and network access."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from gate_action.attestation.workflow import CONFIG_VARIABLE, TOKEN_VARIABLE, URL_VARIABLE
from gate_action.execution.build.cargo import find_manifest
from gate_action.execution.build.cargo_fetch import find_missing_toolchain
from gate_action.github.action.action_inputs import ActionInputs
from gate_action.github.action.containers import Container
from gate_action.github.action.job_paths import JobPaths
from gate_action.storage.user_files import load_config
from gate_action.system.filesystem import resolve_project_path
from prompt_bank.packs.holdout_key import KEY_VARIABLE

# Paths are embedded in the module, so head and base builds use the same mount points.
SOURCE_MOUNT, DOWNLOADS_MOUNT = Path("/source"), Path("/fetched")
TOOLCHAINS_DIRECTORY = DOWNLOADS_MOUNT / "rustup"
_CARGO_HOME = DOWNLOADS_MOUNT / "cargo"

_SERVER_VARIABLES = ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_TOKEN")
_JOB_VARIABLES = tuple(
    f"GITHUB_{name}" for name in ("ACTIONS", "API_URL", "SHA", "REF", "EVENT_NAME", "RUN_ID", "JOB")
)

CliArguments = tuple[str | Path, ...]


@dataclass(frozen=True)
class StageFactory:
    paths: JobPaths
    inputs: ActionInputs
    has_holdouts: bool = False
    can_sign: bool = False

    def create_checkout_stage(self, revision: str, directory: Path, *, is_full: bool) -> Container:
        arguments: CliArguments = (
            "action",
            "checkout",
            revision,
            directory,
            *(["--whole"] if is_full else []),
        )
        return Container(
            arguments, write_paths=(directory,), inherited_env=_SERVER_VARIABLES, has_network=True
        )

    def create_fetch_stage(self, checkout: Path) -> Container:
        return Container(
            ("action", "fetch", SOURCE_MOUNT, SOURCE_MOUNT / self.paths.project, TOOLCHAINS_DIRECTORY),
            read_paths=(checkout,),
            write_paths=(self.paths.downloads,),
            mount_points={checkout: SOURCE_MOUNT, self.paths.downloads: DOWNLOADS_MOUNT},
            inherited_env=("RUSTUP_DIST_SERVER",),
            env={"EVAL_GATE_CACHE": DOWNLOADS_MOUNT, "CARGO_HOME": _CARGO_HOME},
            has_network=True,
        )

    def create_build_stage(self, checkout: Path, output: Path) -> Container:
        project = resolve_project_path(checkout, self.paths.project)
        config = load_config(project)
        arguments: CliArguments = ("build", SOURCE_MOUNT / self.paths.project, "--out", output)
        if config.model.url:
            arguments += ("--model", DOWNLOADS_MOUNT / "downloads" / f"{config.model.sha256}.slm")
        for name in self.inputs.generated:
            arguments += ("--generated", SOURCE_MOUNT / name)
        variables: dict[str, str | Path] = {"CARGO_HOME": _CARGO_HOME, "CARGO_NET_OFFLINE": "true"}
        if not config.build.wasm and (
            pinned := find_missing_toolchain(checkout, find_manifest(project, config.build))
        ):
            variables |= {"RUSTUP_HOME": TOOLCHAINS_DIRECTORY, "RUSTUP_TOOLCHAIN": pinned.channel}
        return Container(
            (*arguments, "--policy", self.paths.policy, "--browser", self.inputs.browser),
            read_paths=(checkout, self.paths.downloads, self.paths.policy),
            write_paths=(output,),
            mount_points={checkout: SOURCE_MOUNT, self.paths.downloads: DOWNLOADS_MOUNT},
            env=variables,
        )

    def create_signer_check_stage(self) -> Container:
        return self._create_trusted_stage(("action", "check-signer"), (), self.paths.plan)

    def create_pack_check_stage(self) -> Container:
        trusted = self.paths.trusted_directory
        return Container(
            ("bank", "check", trusted), read_paths=(trusted,), inherited_env=self._holdout_key_variables
        )

    def create_plan_stage(self, build: Path, output: Path, options: CliArguments) -> Container:
        """Mount every `Path` in `options` read-only."""
        return self._create_trusted_stage(
            ("plan", build, "--out", output, *options, "--browser", self.inputs.browser),
            read_paths=(build, *(option for option in options if isinstance(option, Path))),
            output=output,
        )

    def create_execute_stage(self, plan: Path, output: Path, *options: str) -> Container:
        return self._add_trust_roots(
            Container(
                ("run", "--plan", plan, "--out", output, *options),
                read_paths=(plan,),
                write_paths=(output,),
                inherited_env=(*self._holdout_key_variables, "EVAL_GATE_IMAGE"),
            )
        )

    def create_merge_stage(self, shards: list[Path]) -> Container:
        plan, output = self.paths.plan, self.paths.run
        return self._create_trusted_stage(
            ("merge", *shards, "--plan", plan, "--out", output), (plan, *shards), output
        )

    def create_download_stage(self, output: Path, *tag: str) -> Container:
        """Download the run stored for `tag`, by default that of the last release."""
        return self._add_github_access(
            Container(("fetch", *tag, "--out", output), write_paths=(output.parent,))
        )

    def create_review_stage(self) -> Container:
        run = self.paths.run
        return self._create_trusted_stage(("review", run, "--from-registry"), (), run)

    def create_publish_stage(self, run: Path, note: Path, *options: str) -> Container:
        arguments = ("publish", run, *self._check_name_options, "--note", note, *options)
        return self._add_github_access(
            Container(arguments, read_paths=(note, *([run] if run.exists() else [])))
        )

    def create_release_stage(self) -> Container:
        output = self.paths.run
        return self._add_github_access(
            self._create_trusted_stage(
                ("release", "--out", output, *self._check_name_options), (), output.parent
            )
        )

    def _create_trusted_stage(
        self, arguments: CliArguments, read_paths: tuple[Path, ...], output: Path
    ) -> Container:
        """Create a stage that runs no project code, with the policy and, if configured, registry and signer."""
        key_paths = [self.paths.signing_key] if self._key_options else []
        is_keyless = self.can_sign and not self._key_options and bool(os.environ.get(URL_VARIABLE))
        container = Container(
            (*arguments, "--policy", self.paths.policy, *self._key_options),
            read_paths=(*read_paths, self.paths.trusted_directory, *key_paths),
            write_paths=(output,),
            inherited_env=(
                "EVAL_GATE_IMAGE",
                *self._holdout_key_variables,
                *((*_SERVER_VARIABLES, "GITHUB_ACTIONS") if self.has_holdouts else ()),
                *(["COSIGN_PASSWORD"] if self._key_options else []),
                *((URL_VARIABLE, TOKEN_VARIABLE, "GITHUB_SERVER_URL") if is_keyless else ()),
            ),
            has_network=self.has_holdouts or is_keyless,
        )
        return self._add_trust_roots(container)

    def _add_trust_roots(self, container: Container) -> Container:
        if not (config := os.environ.get(CONFIG_VARIABLE)):
            return container
        return replace(
            container, read_paths=(*container.read_paths, Path(config)), env={CONFIG_VARIABLE: config}
        )

    def _add_github_access(self, container: Container) -> Container:
        event, outputs, summary = self.paths.event, self.paths.outputs, self.paths.summary
        file_variables = {
            "GITHUB_EVENT_PATH": event,
            "GITHUB_OUTPUT": outputs,
            "GITHUB_STEP_SUMMARY": summary,
        }
        return replace(
            container,
            read_paths=(*container.read_paths, event),
            write_paths=(*container.write_paths, outputs, summary),
            inherited_env=tuple(
                dict.fromkeys((*container.inherited_env, *_SERVER_VARIABLES, *_JOB_VARIABLES))
            ),
            env={**container.env, **file_variables},
            has_network=True,
        )

    @property
    def _check_name_options(self) -> CliArguments:
        return ("--check-name", self.inputs.check_name) if self.inputs.check_name else ()

    @property
    def _key_options(self) -> CliArguments:
        return ("--key", self.paths.signing_key) if self.can_sign and self.paths.signing_key.exists() else ()

    @property
    def _holdout_key_variables(self) -> tuple[str, ...]:
        return (KEY_VARIABLE,) if self.has_holdouts else ()
