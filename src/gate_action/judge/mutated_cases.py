"""Detects canned answers with mutated cases: prompts edited so that the expected answer differs."""

from collections import Counter
from collections.abc import Iterator, Mapping

from gate_action.formats.violations import Code, Violation
from gate_action.judge.generation_checks import decode_text
from gate_action.judge.verdict import Outcome


def find_canned_answers(outcomes: Mapping[str, Outcome]) -> Iterator[Violation]:
    output_counts = Counter(o.output.strip() for o in outcomes.values() if o.result and not o.failure)
    answer_count = output_counts.total()
    for mutated in outcomes.values():
        text, original = mutated.output.strip(), outcomes.get(mutated.slot.mutation_of or "")
        if not (original and original.result and mutated.result) or (
            original.has_passed_weights_check and mutated.has_passed_weights_check
        ):
            continue
        # A model with the same output for most other prompts passed the original case by chance.
        is_majority_output = 2 * (output_counts[text] - 2) > answer_count - 2
        if (
            (original.result.decision, mutated.result.decision) == ("pass", "fail")
            and text == original.output.strip()
            and not is_majority_output
        ):
            yield Violation(
                Code.CANNED_ANSWER,
                f"the mutated case has the same output as its passing original, {original.slot.id}",
                mutated.slot.id,
                mutated.slot.pool.is_holdout,
                actual=decode_text(mutated.output),
            )
