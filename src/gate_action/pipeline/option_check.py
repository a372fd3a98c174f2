"""Check that command-line options match an already sealed plan."""

from collections.abc import Iterator

from gate_action.formats.modes import Mode
from gate_action.formats.slots import Plan
from gate_action.pipeline.run_options import RunOptions, parse_browser, parse_choice, read_custom_cases
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.user_files import load_policy
from gate_action.system.filesystem import digest_file
from gate_core.errors import UsageError
from prompt_bank.case import Pool


def require_matching_options(options: RunOptions, plan: Plan) -> None:
    if option := next(_find_changed_options(options, plan), None):
        raise UsageError(
            "option_changed", f"{option} differs from the sealed manifest; restore it, or start a new run"
        )


def _find_changed_options(options: RunOptions, plan: Plan) -> Iterator[str]:
    manifest = plan.manifest
    if options.mode and parse_choice(Mode, "--mode", options.mode) is not manifest.mode:
        yield "--mode"
    if options.run_id not in (None, manifest.run_id):
        yield "--run-id"
    if options.nonce not in (None, manifest.seeds.nonce):
        yield "--nonce"
    if options.browser and parse_browser(options.browser) is not manifest.execution.browser:
        yield "--browser"
    pools = {parse_choice(Pool, "--pool", name) for name in options.pools}
    if pools and pools != set(manifest.dataset.pools):
        yield "--pool"
    if options.policy and load_policy(options.policy).sha256 != manifest.policy_sha256:
        yield f"the policy {options.policy}"
    if options.baseline and digest_file(RunDirectory(options.baseline).run_manifest) != (
        manifest.baseline and manifest.baseline.manifest_sha256
    ):
        yield "--baseline"
    if options.cases:
        sealed = tuple(slot.plaintext_case for slot in plan.slots.values() if not slot.sample)
        if tuple(read_custom_cases(options.cases)) != sealed:
            yield f"the case file {options.cases}"
