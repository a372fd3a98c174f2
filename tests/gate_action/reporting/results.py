"""Builds run results of any size and verdict by scoring and judging given answers on a real run's plan."""

from dataclasses import dataclass, replace
from itertools import cycle

from gate_action.formats.baseline import BaseAnswer, Baseline, Likelihood
from gate_action.formats.decisions import Disposition
from gate_action.formats.events import Incident, IncidentKind, SessionFinished, SessionStarted
from gate_action.formats.modes import Mode, select_deciding_pools
from gate_action.formats.run_keys import RunKeys
from gate_action.formats.slots import Slot
from gate_action.formats.violations import Code, Violation
from gate_action.judge.judge import Judge
from gate_action.judge.regression import get_family_id
from gate_action.judge.verdict import Outcome
from gate_action.storage.plan_files import get_journal, load_plan
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import RunResult, build_run_report
from prompt_bank.case import Case, Pool
from prompt_bank.public_bank import distribute_counts, draw_public_cases
from prompt_bank.scoring import score_answer, score_failure

INJECTION_TEXT = (
    "<b>bold</b></script><script>window.ran=1</script><img src=x onerror=window.ran=1><!-- ]]> &amp; "
    "**strong** [link](http://127.0.0.1/) www.example.com a@example.com ``` ` | \\| @octocat #123 GH-7 :smile: "
    "\x00\x1b[31m\x9b\u202e\uffff\r\n::error::forged\n##[error]forged\n\n# heading\n{{ 7 * 7 }}"
)
INJECTION_ID = "<i>@octocat #1 `|`\n::error::id\x00\x1b]]>"
_RUN_KEYS = RunKeys({Pool.SHADOW: b"h" * 32, Pool.SEALED: b"s" * 32}, b"k" * 32)


def draw_sample_cases(count):
    return list(draw_public_cases(b"publish".ljust(32), distribute_counts(count)))


def build_custom_case(case_id="c1", **fields):
    return Case(**{"case_id": case_id, "focus_area": "greeting_chat", "prompt": "Hello!", **fields})


def answer_correctly(case):
    return case.reference


def answer_incorrectly(_):
    return "Bananas."


@dataclass(frozen=True)
class GenerationFailure:
    flag: str
    detail: str = ""


def build_baseline(cases, answer=answer_correctly, *, bits_added=None):
    bits = zip(cases, cycle((0.8, 1.0, 1.3))) if bits_added else ()
    return Baseline(
        status="compared",
        run_id="base-run",
        changes=("model",),
        answers={case.case_id: BaseAnswer(output=answer(case).encode()) for case in cases},
        likelihoods=tuple(
            Likelihood(
                bytes=40,
                family=get_family_id(case),
                focus_area=case.focus_area,
                base=1,
                head=1 + factor * bits_added,
            )
            for case, factor in bits
        ),
    )


class ResultFactory:
    def __init__(self, run_path):
        self.directory = RunDirectory(run_path)
        self.plan = load_plan(self.directory)
        self.session_events = [
            event
            for event in get_journal(self.plan, self.directory).read()
            if isinstance(event, SessionStarted | SessionFinished)
        ]

    def build_result(
        self,
        cases,
        answer=answer_correctly,
        *,
        mode=Mode.PR,
        baseline=None,
        events=(),
        violations=(),
        **fields,
    ):
        """`answer` returns text, a `GenerationFailure`, or None for no outcome. `fields` override each outcome."""
        pools = tuple(pool for pool in Pool if any(case.holdout_pool is pool for case in cases))
        dataset = {"pools": pools, "deciding_pools": select_deciding_pools(mode, pools)}
        manifest = self.plan.manifest.model_copy(
            update={
                "mode": mode,
                "baseline": baseline,
                "dataset": self.plan.manifest.dataset.model_copy(update=dataset),
            }
        )
        slots = {case.case_id: Slot.from_case(case, 0, self.plan.profile, _RUN_KEYS) for case in cases}
        plan = replace(self.plan, manifest=manifest, slots=slots, run_keys=_RUN_KEYS)
        judge = Judge(plan, [*self.session_events, *events])
        judge.violations += violations
        for case in cases:
            slot = slots[case.case_id]
            if (text := answer(case)) is not None:
                judge.outcomes[slot.id] = replace(
                    _build_outcome(slot, text, manifest.policy.scoring), **fields
                )
        verdict = judge.compute_verdict()
        return RunResult(self.directory, plan, verdict, build_run_report(plan, verdict, self.directory))


def _build_outcome(slot, answer, rules):
    if isinstance(answer, GenerationFailure):
        result = score_failure(slot.case, answer.flag, rules)
        return Outcome(slot, Disposition.INVALID, result, failure=answer.flag, detail=answer.detail)
    result = score_answer(slot.case, answer, rules)
    return Outcome(slot, Disposition.SCORED, result, answer.encode(), has_passed_weights_check=True)


def build_injection_result(result_factory):
    """Return a failed audit with injection payloads in every field that a subject or case file controls."""
    cases = [
        build_custom_case(
            INJECTION_ID,
            prompt=INJECTION_TEXT,
            reference=INJECTION_TEXT,
            template_id=INJECTION_TEXT,
            expect={"answer": "42"},
        ),
        build_custom_case(INJECTION_ID + "2", holdout_pool=Pool.SMOKE),
        build_custom_case(
            "c3", focus_area="json_generation", expect={"json_schema": {"type": "object", "properties": {}}}
        ),
    ]
    answers = dict(
        zip(
            (case.case_id for case in cases),
            (INJECTION_TEXT, GenerationFailure("trap", INJECTION_TEXT), '{"\\ud800@octocat": 1}'),
            strict=True,
        )
    )
    return result_factory.build_result(
        cases,
        lambda case: answers[case.case_id],
        mode=Mode.MANUAL_AUDIT,
        baseline=build_baseline(cases, lambda _: INJECTION_TEXT + " before"),
        events=[Incident(incident_kind=IncidentKind.MISSING_FILE, detail=INJECTION_TEXT)],
    )


def build_injection_quarantine(result_factory):
    text = INJECTION_TEXT + "\ud800"
    violations = [
        Violation(
            Code.TRANSCRIPT_MISMATCH, INJECTION_TEXT, INJECTION_ID, expected=text, actual=f"Sure {text}"
        ),
        Violation(Code.ARTIFACT_MISMATCH, INJECTION_TEXT),
    ]
    return result_factory.build_result(
        [build_custom_case(INJECTION_ID)], lambda _: INJECTION_TEXT, violations=violations
    )
