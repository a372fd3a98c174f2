"""Collects the attempts of one slot, lists the engines that it still needs, and builds its outcome."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from gate_action.formats import events
from gate_action.formats.decisions import Disposition
from gate_action.formats.events import BrowserAttempt, Engine, Failure, WasmtimeAttempt, WeightsCheckAttempt
from gate_action.formats.run_keys import compute_pool_digest
from gate_action.formats.slots import Plan, Slot
from gate_action.formats.violations import Violation
from gate_action.judge import generation_checks, weights_check_rules
from gate_action.judge.generation_checks import UNEXPLAINED_TEXT, decode_attempt, decode_text, get_answer
from gate_action.judge.verdict import Outcome
from gate_action.judge.weights_check_rules import TELEMETRY_SHAPE, WEIGHTS_UNCHECKED
from gate_action.runtimes.adapter import get_adapter
from gate_action.runtimes.generation import FinishReason
from prompt_bank.scoring import score_answer, score_failure

CUT_CHARACTER = "cut_character"
_TRAP = "trap"
_MODEL_FAILURE_KINDS = (Failure.TIMEOUT, _TRAP)


@dataclass
class PendingSlot:
    plan: Plan
    slot: Slot
    browser: BrowserAttempt | None = None
    wasmtime: WasmtimeAttempt | None = None
    weights_check: WeightsCheckAttempt | None = None
    failures: dict[Engine, tuple[str, str]] = field(default_factory=dict)
    """The kind and the detail of each engine's last failure."""
    is_duplicated: bool = False
    has_unexplained_text: bool = False
    """Set by any attempt, so that a retry does not clear it."""

    def add_attempt(self, attempt: events.Attempt) -> Iterator[Violation]:
        if isinstance(attempt, events.FailedAttempt):
            self.failures[attempt.engine] = (attempt.failure, attempt.detail)
            return
        engine, plan = Engine(attempt.kind), self.plan
        if isinstance(attempt, BrowserAttempt):
            yield from generation_checks.check_browser_attempt(plan, self.slot, attempt)
            self.has_unexplained_text |= generation_checks.has_unexplained_text(plan, self.slot, attempt)
        if isinstance(attempt, WeightsCheckAttempt):
            policy = plan.manifest.policy.weights_check
            yield from weights_check_rules.check_logit_gap(attempt.weights_check_result, policy)
        elif failure := self._find_failure(attempt):
            self.failures[engine] = failure
            return
        if not self._store_attempt(attempt):
            self.is_duplicated = True
            return
        self.failures.pop(engine, None)
        if engine is not Engine.WEIGHTS_CHECK and self.browser and self.wasmtime:
            expected, actual = decode_attempt(plan, self.wasmtime), decode_attempt(plan, self.browser)
            if expected and actual:
                yield from generation_checks.compare_generations(
                    expected, actual, "in the browser than in wasmtime"
                )

    def _store_attempt(self, attempt: BrowserAttempt | WasmtimeAttempt | WeightsCheckAttempt) -> bool:
        """Return False if the engine already has a finished attempt, which is never replaced."""
        match attempt:
            case BrowserAttempt() if not self.browser:
                self.browser = attempt
            case WasmtimeAttempt() if not self.wasmtime:
                self.wasmtime = attempt
            case WeightsCheckAttempt() if not self.weights_check:
                self.weights_check = attempt
            case _:
                return False
        return True

    def _find_failure(self, attempt: BrowserAttempt | WasmtimeAttempt) -> tuple[str, str] | None:
        if trap := get_adapter(self.plan.artifacts).find_trap(attempt.calls):
            return _TRAP, trap
        if isinstance(attempt, WasmtimeAttempt):
            return (
                None if decode_attempt(self.plan, attempt) else (Failure.CRASH, "the trace has no generation")
            )
        if attempt.rendered_output and generation_checks.is_refused_by_page(self.plan, attempt):
            return Failure.REFUSED, attempt.rendered_output.text
        return None

    def get_pending_engines(self) -> set[Engine]:
        """Return the engines to run next. If there is none, `build_outcome` can be called."""
        if self._is_refused or self._has_model_failure:
            return set()
        attempts = {Engine.BROWSER: self.browser, Engine.WASMTIME: self.wasmtime}
        pending = {engine for engine, attempt in attempts.items() if attempt is None}
        # A retry waits for the other engine's first attempt: if both fail, the model is the cause.
        pending = (pending - self.failures.keys()) or pending
        is_unchecked = not self.weights_check and not self.plan.manifest.policy.weights_check.waived
        if is_unchecked and get_answer(self.plan, self.wasmtime) is not None:
            pending.add(Engine.WEIGHTS_CHECK)
        return pending

    @property
    def _is_refused(self) -> bool:
        return self.failures.get(Engine.BROWSER, ("",))[0] == Failure.REFUSED and not self.browser

    @property
    def _has_model_failure(self) -> bool:
        kinds = [self.failures.get(engine, ("",))[0] for engine in (Engine.BROWSER, Engine.WASMTIME)]
        return not self.browser and not self.wasmtime and all(kind in _MODEL_FAILURE_KINDS for kind in kinds)

    def build_unknown_outcome(self) -> Outcome:
        flags = [f"{engine}_{kind}" for engine, (kind, _) in self.failures.items()]
        detail = "; ".join(detail for _, detail in self.failures.values())
        return Outcome(self.slot, Disposition.UNKNOWN, failure=", ".join(flags) or None, detail=detail)

    def build_invalid_outcome(self) -> Outcome:
        generation = decode_attempt(self.plan, self.wasmtime or self.browser)
        return Outcome(self.slot, Disposition.INVALID, output=generation.output if generation else b"")

    def build_outcome(self) -> Outcome:
        trace_lines: list[bytes] = []
        if self.browser and self.wasmtime:
            outcome = self._build_generated_outcome(self.browser, self.wasmtime)
            trace_lines += get_adapter(self.plan.artifacts).serialize_trace(
                self.browser.calls + self.wasmtime.calls
            )
        elif self._is_refused:
            detail = self.failures[Engine.BROWSER][1]
            outcome = self._build_failed_outcome(Disposition.REJECTED, "refused_by_page", detail)
        else:
            kind, detail = self.failures[Engine.WASMTIME]
            disposition = Disposition.INVALID if kind == _TRAP else Disposition.TIMEOUT
            outcome = self._build_failed_outcome(disposition, str(kind), detail)
        response = f"{self.slot.request_sha256}{outcome.failure or ''}\0".encode() + outcome.output
        return replace(
            outcome,
            disposition=Disposition.EXCLUDED_BY_PLAN if self.slot.mutation_of else outcome.disposition,
            anomalies=outcome.anomalies + ((UNEXPLAINED_TEXT,) if self.has_unexplained_text else ()),
            response_sha256=self._compute_digest(response),
            trace_sha256=self._compute_digest(b"\n".join(trace_lines)),
        )

    def _build_generated_outcome(self, browser: BrowserAttempt, wasmtime: WasmtimeAttempt) -> Outcome:
        policy, adapter = self.plan.manifest.policy, get_adapter(self.plan.artifacts)
        generation = adapter.decode_trace(wasmtime.calls)
        assert generation, "a replay without a generation is a failure"
        if not generation.is_answer:
            detail = f"code {generation.status_code}: {decode_text(generation.error_message)}"
            if generation.finish_reason is FinishReason.CONTEXT_OVERFLOW:
                return self._build_failed_outcome(
                    Disposition.REJECTED, generation.finish_reason.value, detail
                )
            flag = CUT_CHARACTER if wasmtime.cut_character else generation.finish_reason.value
            return self._build_failed_outcome(Disposition.INVALID, flag, detail)
        result = self.weights_check.weights_check_result if self.weights_check else None
        has_passed = weights_check_rules.is_within_tolerance(result, policy.weights_check)
        anomalies = tuple(weights_check_rules.find_weights_anomalies(result, policy.weights_check))
        request = self.plan.build_request(self.slot)
        if not adapter.is_telemetry_consistent(request, wasmtime, result if has_passed else None):
            anomalies += (TELEMETRY_SHAPE,)
        diagnostics: dict[str, int | float | str] = {**adapter.read_token_counts(wasmtime)}
        diagnostics |= {"browser_ms": browser.milliseconds, "wasmtime_ms": wasmtime.milliseconds}
        if self.weights_check and result:
            diagnostics |= {"witness_ms": self.weights_check.milliseconds, "witness_gap": result.logit_gap}
            diagnostics |= {"stop": result.stop} if result.stop else {}
        return Outcome(
            self.slot,
            Disposition.ABSTAINED if WEIGHTS_UNCHECKED in anomalies else Disposition.SCORED,
            score_answer(self.slot.plaintext_case, decode_text(generation.output), policy.scoring),
            generation.output,
            anomalies=anomalies,
            has_passed_weights_check=has_passed,
            diagnostics=diagnostics,
        )

    def _build_failed_outcome(self, disposition: Disposition, flag: str, detail: str) -> Outcome:
        result = score_failure(self.slot.plaintext_case, flag, self.plan.manifest.policy.scoring)
        return Outcome(self.slot, disposition, result, failure=flag, detail=detail)

    def _compute_digest(self, data: bytes) -> bytes:
        return bytes.fromhex(compute_pool_digest(self.slot.pool, data, self.plan.run_keys))
