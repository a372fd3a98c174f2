"""One session of a run: validate the sealed files, then execute the pending slots."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack

from gate_action.execution.build import validation
from gate_action.execution.build.scan import scan_site
from gate_action.execution.coordinator import Coordinator
from gate_action.execution.engines import EngineSet, open_engines
from gate_action.formats.environment import Hardware
from gate_action.formats.events import Event, Finding
from gate_action.formats.shards import Shard, list_shard_slots
from gate_action.formats.slots import Plan
from gate_action.formats.violations import Code
from gate_action.judge.judge import Judge
from gate_action.reporting.writer import compile_templates
from gate_action.storage.journal import Journal
from gate_action.storage.run_directory import RunDirectory
from gate_action.system.concurrency import open_task_group
from gate_action.system.hardware import get_current_hardware
from gate_action.system.progress import Progress
from gate_core.compact import LazySequence
from gate_core.errors import CorruptDataError

# Memory of one engine set (browser, wasmtime, weights check): a constant plus a multiple of the model size.
_ENGINE_SET_BYTES, _ENGINE_SET_MODEL_COPIES = 700 << 20, 10
_SLOTS_PER_ENGINE_SET = 8


def require_sealed_site(plan: Plan, directory: RunDirectory) -> None:
    """Raise an error, not a violation, if a site file changed between sessions: it was never served."""
    for change in validation.find_changed_files(directory.site, plan.artifacts):
        if change not in plan.manifest.probe.observations:
            raise CorruptDataError(
                "site_modified",
                f"{directory.path} was modified after sealing: {change.detail}; restore it, or start a new run",
            )


async def validate_artifacts(judge: Judge, engines: EngineSet) -> Sequence[Event]:
    """Validate the artifact manifest against the site files on this machine, and return the findings."""
    plan, artifacts = judge.plan, judge.plan.artifacts
    if judge.violations:
        return ()
    if changed := list(validation.find_changed_files(engines.site, artifacts)):
        return changed
    async with open_task_group() as group:
        group.create_task(engines.start_browser())
        load_task = group.create_task(engines.load_model(artifacts.app, artifacts.files))
        module = await engines.replay.compile_module(artifacts.app.wasm, artifacts.wasm)
    mismatches = list(load_task.result().sidecar_mismatches)
    if module != artifacts.module:
        mismatches.append("the module's exports or build metadata differ from the artifact manifest")
    if load_task.result().tokenizer_sha256 not in (None, plan.manifest.probe.tokenizer_sha256):
        mismatches.append("the model's tokenizer digest differs from the sealed tokenizer_sha256")
    return [
        *validation.check_build_metadata(artifacts),
        *(Finding(code=Code.ARTIFACT_MISMATCH, detail=text) for text in mismatches),
    ]


async def run_session(  # noqa: PLR0913
    judge: Judge,
    journal: Journal,
    engines: EngineSet,
    progress: Progress,
    *,
    findings: Sequence[Event] = (),
    shard: Shard | None = None,
) -> None:
    plan, hardware = judge.plan, get_current_hardware()
    slots = list_shard_slots(plan, shard)
    pending_count = sum(bool(judge.get_pending_engines(slot)) for slot in slots)
    cases = LazySequence(lambda slot: slot.plaintext_case, list(plan.slots.values()))
    initial_events = findings or list(scan_site(engines.site, plan.artifacts, cases))
    total = f" of {len(plan.slots)}" if pending_count < len(plan.slots) else ""
    progress.report_stage(f"Answering {pending_count} cases{total}")
    async with AsyncExitStack() as stack:
        engine_sets = [engines]
        for _ in range(_compute_engine_set_count(plan, pending_count, hardware) - 1):
            manager = open_engines(engines.site, engines.policy, plan.manifest.execution.browser)
            engine_sets.append(await stack.enter_async_context(manager))
        coordinator = Coordinator(judge, journal, engine_sets, progress)
        await coordinator.run_slots(
            slots, initial_events, hardware, (shard.index, shard.count) if shard else None
        )
        # The cores are idle during the final observation period.
        await asyncio.gather(coordinator.finish_session(), asyncio.to_thread(compile_templates))


def _compute_engine_set_count(plan: Plan, slot_count: int, hardware: Hardware) -> int:
    """Bound the count by memory, `slot_count` and cores; a browser and a wasmtime worker use one core each."""
    set_bytes = _ENGINE_SET_BYTES + _ENGINE_SET_MODEL_COPIES * plan.artifacts.model.bytes
    limits = (hardware.cores // 2, hardware.memory_bytes // set_bytes, slot_count // _SLOTS_PER_ENGINE_SET)
    return max(1, min(limits))
