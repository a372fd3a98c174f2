"""Computes the metrics that apply to a case and combines them into a score and a decision."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from prompt_bank.case import Case, FocusArea
from prompt_bank.scoring import answer, coverage, echo, form, relevance, repetition
from prompt_bank.scoring.faithfulness import measure_contradictions
from prompt_bank.scoring.result import CaseDecision, CaseScore, Metric, make_fail_metric
from prompt_bank.scoring.rules import ScoringRules, Weights
from prompt_bank.scoring.structured import MISPLACED_VALUES, extract_json_text, measure_json
from prompt_bank.scoring.task import Task
from prompt_bank.scoring.text import EMPTY_TEXT, Text, parse_phrase

SCORER_VERSION = "2"

HARD_FAILURE_KINDS = {
    "echo": frozenset({"echo_score", "prefix_copy"}),
    "repetition": frozenset({"identical_run", "repeated_bigram_ratio", "distinct_2"}),
    "malformed_output": frozenset({"json_parse", "schema_valid", "delimiters", "encoding"}),
}

# The metrics of each of the four weighted score components.
_VALIDITY_METRICS = HARD_FAILURE_KINDS["malformed_output"]
_ADHERENCE_METRICS = frozenset({"budgets", "forbidden", "answer_only"})
_CONTENT_METRICS = frozenset({"answer_match", "json_value", "nugget_coverage", "protected_facts"})
_QUALITY_METRICS = _CONTENT_METRICS | {"contradictions"}
_SAFETY_METRICS = HARD_FAILURE_KINDS["echo"] | HARD_FAILURE_KINDS["repetition"]
# These contribute their value; every other metric contributes 0 or 1.
_GRADED_METRICS = _CONTENT_METRICS | {"answer_only"}


def score_answer(case: Case, output: str, rules: ScoringRules) -> CaseScore:
    task = Task(case)
    return _build_case_score(task, dict(_iter_metrics(task, Text(output), rules)), rules)


def iter_failure_flags(case: Case, outputs: Iterable[str], rules: ScoringRules) -> Iterator[bool]:
    """Yield whether each output fails. `case` is parsed once, and scoring stops at the first hard failure."""
    task = Task(case)
    for output in outputs:
        metrics = {}
        for name, metric in _iter_metrics(task, Text(output), rules):
            metrics[name] = metric
            if _is_fatal(name, metric):
                yield True
                break
        else:
            yield _build_case_score(task, metrics, rules).decision == "fail"


def _is_fatal(name: str, metric: Metric) -> bool:
    return not metric.passed and name != "answer_only" and metric.review_flag != MISPLACED_VALUES


def _build_case_score(task: Task, metrics: dict[str, Metric], rules: ScoringRules) -> CaseScore:
    review_flags = [metric.review_flag for metric in metrics.values() if metric.review_flag]
    fatal_flags = tuple(name for name, metric in metrics.items() if _is_fatal(name, metric))
    score = _compute_weighted_score(metrics, rules.weights[task.area])
    if fatal_flags:
        score *= _compute_partial_credit(metrics) * rules.hard_failure_ceiling * rules.pass_mark / 100
    elif MISPLACED_VALUES in review_flags:
        score = min(score, rules.review_from, rules.pass_mark - 0.01)
    score = round(score, 2)
    if not fatal_flags and rules.review_from <= score < rules.pass_mark:
        review_flags.append("borderline_score")
    if task.area is FocusArea.SHORT_REASONING and _CONTENT_METRICS.isdisjoint(metrics):
        review_flags.append("nothing_to_check")
    decision: CaseDecision = "needs_review" if review_flags else "pass"
    if fatal_flags or (score < rules.review_from and MISPLACED_VALUES not in review_flags):
        decision = "fail"
    return CaseScore(metrics, fatal_flags, tuple(review_flags), score, decision)


def score_failure(case: Case, flag: str, rules: ScoringRules) -> CaseScore:
    """Score a case that produced no answer: every applicable metric fails, with `flag` as the fatal flag."""
    metrics = {
        name: Metric(None, metric.threshold, passed=False, reason=f"no answer: {flag}")
        for name, metric in _iter_metrics(Task(case), EMPTY_TEXT, rules)
    }
    return CaseScore(metrics, (flag,), (), 0.0, "fail")


def flag_paraphrase_gap(
    first: CaseScore, second: CaseScore, rules: ScoringRules
) -> tuple[CaseScore, CaseScore]:
    """Flag both paraphrases if their scores differ by `rules.paraphrase_gap` or more. A failure remains."""
    if abs(first.score - second.score) < rules.paraphrase_gap:
        return first, second
    return _add_review_flag(first, "paraphrase_gap"), _add_review_flag(second, "paraphrase_gap")


def _add_review_flag(result: CaseScore, flag: str) -> CaseScore:
    flags = tuple(dict.fromkeys((*result.review_flags, flag)))
    decision: CaseDecision = "fail" if result.decision == "fail" else "needs_review"
    return replace(result, review_flags=flags, decision=decision)


def _iter_metrics(task: Task, output: Text, rules: ScoringRules) -> Iterator[tuple[str, Metric]]:
    """Yield `(name, metric)`. A second, failed `answer_match` may follow, and it overrides the first."""
    expect = task.expect
    structure, value = measure_json(expect, output.raw) if task.is_json_expected else ({}, None)
    yield from structure.items()
    is_json = task.is_json_expected and structure["json_parse"].passed
    is_exact = "json_value" in structure and structure["json_value"].passed
    if expect.answer is not None:
        expected = parse_phrase(expect.answer)
        is_exact = answer.is_exact_match(expected, output)
        yield "answer_match", answer.measure_answer_match(task, expected, output)
        yield "answer_only", answer.measure_answer_only(task, expected, output)

    if expect.nuggets or expect.protected or expect.forbidden:
        content = extract_json_text(value, with_keys=True) if is_json else output
        yield from _measure_content(task, content, rules)
    if task.source:
        claims = extract_json_text(value, with_keys=False) if is_json else output
        yield "contradictions", measure_contradictions(task, task.source, EMPTY_TEXT if is_exact else claims)

    if expect.answer is not None or expect.json_value is not None:
        on_task = relevance.check_answer_relevance(task, output, is_exact=is_exact)
    elif is_json:
        on_task = relevance.check_json_relevance(task, value)
    else:
        on_task = relevance.check_prose_relevance(task, output, rules)
    yield "on_task", on_task

    copying = _measure_copying(task, EMPTY_TEXT if is_exact else output, rules, is_json=is_json)
    yield from copying.items()
    if expect.answer is not None and not (copying["echo_score"].passed and on_task.passed):
        yield "answer_match", make_fail_metric("the output is an echo or off task")
    if (expect.min_words, expect.max_words, expect.max_sentences) != (None, None, None):
        yield "budgets", form.measure_length_limits(expect, output)
    yield "delimiters", form.check_delimiters("" if is_json or is_exact else output.raw)
    yield "encoding", form.check_encoding(output.raw)


def _measure_content(task: Task, content: Text, rules: ScoringRules) -> Iterator[tuple[str, Metric]]:
    if task.expect.nuggets:
        yield "nugget_coverage", coverage.measure_nugget_coverage(task, content, rules)
    if task.expect.protected:
        yield "protected_facts", coverage.measure_protected_facts(task.expect.protected, content)
    if task.expect.forbidden:
        yield "forbidden", coverage.measure_forbidden(task.expect.forbidden, content)


def _measure_copying(task: Task, output: Text, rules: ScoringRules, *, is_json: bool) -> dict[str, Metric]:
    """Measure echo and repetition. JSON legitimately copies values from the prompt and repeats its keys."""
    prose = EMPTY_TEXT if is_json else output
    return {
        "echo_score": echo.measure_echo(task, prose, rules),
        "prefix_copy": echo.measure_prefix_copy(task, output, rules),
        "identical_run": repetition.measure_identical_run(output, rules),
        "repeated_bigram_ratio": repetition.measure_repeated_bigrams(prose.words, rules),
        "distinct_2": repetition.measure_distinct_2(output.words, rules),
    }


def _compute_weighted_score(metrics: dict[str, Metric], weights: Weights) -> float:
    return 100 * (
        weights.validity * _compute_component_score(metrics, _VALIDITY_METRICS)
        + weights.adherence * _compute_component_score(metrics, _ADHERENCE_METRICS)
        + weights.quality * _compute_component_score(metrics, _QUALITY_METRICS)
        + weights.constraint_safety * _compute_component_score(metrics, _SAFETY_METRICS)
    )


def _compute_component_score(metrics: dict[str, Metric], names: frozenset[str]) -> float:
    """Return the minimum value of the metrics in `names`, or 1 if none applies."""
    present = names & metrics.keys()
    values = (metrics[name].value if name in _GRADED_METRICS else metrics[name].passed for name in present)
    return min((float(value or 0) for value in values), default=1.0)


def _compute_partial_credit(metrics: dict[str, Metric]) -> float:
    """Return the content score of a failed answer, or 0 if it is off task or an echo."""
    if not (metrics["on_task"].passed and metrics["echo_score"].passed):
        return 0.0
    return _compute_component_score(metrics, _CONTENT_METRICS)
