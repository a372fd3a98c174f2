"""Add reviews to a finished run and recompute its verdict, without running a model."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from gate_action.formats.journal_line import JournalHead
from gate_action.formats.review_statements import SignedReview
from gate_action.formats.slots import Plan
from gate_action.judge.judge import Judge
from gate_action.judge.reviews import get_review_rejection_reason
from gate_action.judge.verdict import RunState
from gate_action.judge.version import require_same_versions
from gate_action.pipeline import registry_hooks
from gate_action.pipeline.review.history import archive_report
from gate_action.pipeline.review.registry_sync import iter_recorded_reviews, send_reviews
from gate_action.pipeline.review.review_input import ReviewInput
from gate_action.pipeline.review.review_signer import ReviewSigner
from gate_action.pipeline.run_resume import load_final_result
from gate_action.pipeline.session_close import close_session
from gate_action.storage.journal import Journal
from gate_action.storage.judging import load_judge
from gate_action.storage.plan_files import get_journal
from gate_action.storage.record_files import read_record
from gate_action.storage.run_directory import RunDirectory
from gate_action.storage.run_result import RunResult
from gate_core.errors import GateError, UsageError


def judge_finished_run(plan: Plan, journal: Journal, directory: RunDirectory) -> Judge:
    judge = load_judge(plan, directory, journal)
    state = judge.compute_verdict().state
    if state is RunState.INVALID:
        raise UsageError(
            "run_quarantined",
            "the run was quarantined, and a review cannot clear a violation; see report.html",
        )
    if state is RunState.INCOMPLETE or directory.shard.exists():
        raise UsageError(
            "verdict_missing",
            "the run has no verdict yet; finish it with `eval-gate run --resume` or `merge`",
        )
    return judge


class ReviewSession:
    def __init__(self, plan: Plan, journal: Journal, directory: RunDirectory) -> None:
        self.plan, self._journal, self._directory = plan, journal, directory
        self.judge = judge_finished_run(plan, journal, directory)
        self._unwritten_reviews: list[SignedReview] = []
        self._recorded_reviews: set[SignedReview] = set()
        self._registry = (
            registry_hooks.open_run_registry(plan, directory) if plan.manifest.seeds.packs else None
        )

    def import_reviews(self, warn: Callable[[str], None]) -> None:
        """Add the registry's valid reviews that are not in the journal yet."""
        if not self._registry:
            return
        state = self._registry.read_state(self.plan.manifest.registry_head)
        run = registry_hooks.get_recorded_run(state, self.plan)
        if run.violation_codes:
            raise UsageError(
                "run_quarantined",
                "the registry has quarantined this run, and a review cannot clear a violation",
            )
        outcomes = {outcome.slot.id: outcome for outcome in self.judge.compute_verdict().outcomes}
        journal_reviews = set(self.judge.reviews)
        for review in iter_recorded_reviews(run):
            if review not in journal_reviews and review not in self._recorded_reviews:
                outcome = outcomes.get(review.statement.slot)
                if reason := get_review_rejection_reason(self.plan, outcome, review):
                    warn(f"warning: ignoring an invalid review in the registry: {reason}")
                else:
                    self._add_review(review)
            self._recorded_reviews.add(review)

    def decide_cases(self, review_inputs: Iterable[ReviewInput], reviewer: ReviewSigner) -> None:
        """Sign and add `review_inputs`. A decided case stays reviewable, so a second reviewer can reject it."""
        verdict = self.judge.compute_verdict()
        pending = set(verdict.pending_reviews)
        cases = {o.slot.id: o for o in verdict.outcomes if o.review_result or o.slot.id in pending}
        decisions: dict[str, ReviewInput] = {}
        for review_input in review_inputs:
            case_id = review_input.case_id
            if case_id not in cases:
                hint = "see `--list`" if cases else f"the run's decision is {verdict.decision}"
                if matches := get_close_matches(case_id, cases, n=1):
                    hint = f"did you mean `{matches[0]}`?"
                raise UsageError("case_not_reviewable", f"{case_id:.200} is not reviewable; {hint}")
            if decisions.setdefault(case_id, review_input).is_rejection != review_input.is_rejection:
                raise UsageError("review_conflict", f"{case_id} is both accepted and rejected; choose one")
            if cases[case_id].is_rejected and not review_input.is_rejection:
                raise UsageError("review_final", f"{case_id} was rejected, and a rejection is final; omit it")
        for case_id, review_input in decisions.items():
            self._add_review(reviewer.sign_review(self.plan, cases[case_id], review_input))

    def _add_review(self, review: SignedReview) -> None:
        self._unwritten_reviews.append(review)
        self.judge.add_event(review)

    def finalize_run(self, warn: Callable[[str], None]) -> RunResult:
        """Write the journal before the registry, so that no review is lost if the registry is unreachable."""
        self._write_reviews()
        try:
            self._send_reviews()
            # Another reviewer may have pushed reviews during a long interactive session.
            self.import_reviews(warn)
            self._write_reviews()
            return self._update_report()
        except GateError as error:
            if not self._registry:
                raise
            raise error.with_message(
                f"{error}. The decisions are saved in {self._directory.journal}; "
                f"run `eval-gate review {self._directory.path} --from-registry` to continue"
            ) from None

    def _write_reviews(self) -> None:
        for review in self._unwritten_reviews:
            self._journal.append(review)
        self._unwritten_reviews.clear()
        self._journal.sync()

    def _send_reviews(self) -> None:
        if self._registry:
            unsent = [review for review in self.judge.reviews if review not in self._recorded_reviews]
            send_reviews(self._registry, self.plan.manifest.run_id, unsent)

    def _update_report(self) -> RunResult:
        directory = self._directory
        if not directory.finalizing_marker.exists():
            if read_record(JournalHead, directory.journal_head).sha256 == self._journal.head:
                return load_final_result(self.plan, directory)
            archive_report(directory)
        return close_session(self.judge, self._journal, directory, None)


@contextmanager
def open_review_session(plan: Plan, directory: RunDirectory) -> Iterator[ReviewSession]:
    if not directory.journal.exists():
        raise UsageError(
            "run_not_found", f"{directory.journal} does not exist; pass a finished run directory"
        )
    # The reviewer's harness may differ from the sealed one, except in its judge and scorer versions.
    require_same_versions(dict(plan.manifest.harness))
    journal = get_journal(plan, directory)
    with directory.lock(), journal.open_for_append():
        yield ReviewSession(plan, journal, directory)
