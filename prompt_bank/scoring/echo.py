"""Metrics that detect an output copied from the prompt."""

from bisect import bisect_left

from rapidfuzz.distance import LCSseq

from prompt_bank.case import FocusArea
from prompt_bank.scoring.result import Metric
from prompt_bank.scoring.rules import ScoringRules
from prompt_bank.scoring.task import Task
from prompt_bank.scoring.text import Text, join_delimited


def measure_echo(task: Task, output: Text, rules: ScoringRules) -> Metric:
    if task.area is FocusArea.REWRITING and _is_source_unchanged(task, output):
        return Metric(
            1.0, rules.echo_fail_from, passed=False, reason="the output repeats the source unchanged"
        )
    prompt = _get_echo_source(task).words
    # Small integers compare exactly; rapidfuzz would compare words by their salted hashes.
    ids = {word: index for index, word in enumerate(prompt, start=1)}
    output_ids = [ids[word] for word in output.words if word in ids]
    lcs_length = LCSseq.similarity([ids[word] for word in prompt], output_ids)
    value = 2 * lcs_length / max(1, len(prompt) + len(output.words))
    passed = value < rules.echo_fail_from
    reason = f"{lcs_length} of the output's {len(output.words)} words match the prompt in order"
    flag = "echo_score" if passed and value >= rules.echo_review_from else None
    return Metric(round(value, 4), rules.echo_fail_from, passed, reason, flag)


def measure_prefix_copy(task: Task, output: Text, rules: ScoringRules) -> Metric:
    prompt, joined_output = _get_echo_source(task).words, join_delimited(output.words)
    lengths = range(1, min(len(prompt), len(output.words)) + 1)
    prefix_length = bisect_left(lengths, 1, key=lambda end: join_delimited(prompt[:end]) not in joined_output)
    reason = f"copies the first {prefix_length} words of the prompt"
    return Metric(prefix_length, rules.prefix_copy_words, prefix_length < rules.prefix_copy_words, reason)


def _get_echo_source(task: Task) -> Text:
    return task.instruction if task.area is FocusArea.REWRITING else task.prompt


def _is_source_unchanged(task: Task, output: Text) -> bool:
    if not task.source:
        return False
    if task.reference and task.reference.words == task.source.words:
        # The task is to fix capitalization or punctuation, so the words are expected to be unchanged.
        return task.source.normalized in output.normalized
    return join_delimited(task.source.words) in join_delimited(output.words)
