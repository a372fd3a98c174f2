import pytest

from tests.prompt_bank.scoring.support import build_case, get_failure_reasons, score_output

SOURCE = (
    "We heard from the depot this morning, after a long wait. Priya will ship 40 chairs to Oslo on "
    "March 5, and Omar will repair 12 tables in Bergen on April 9. Rents rose last year. The "
    "warehouse is not insured against floods. The board approved the budget of $900. Ana and Lee "
    "will attend the review on Monday at 2 pm."
)
CASE = build_case("summarization", f"Summarize this in 2 sentences.\n\n{SOURCE}", source=SOURCE)


@pytest.mark.parametrize(
    "output",
    [
        "Priya ships forty chairs on 5 March; Omar mends a dozen tables on the ninth of April.",
        "Twelve tables will be repaired by Omar, and 40 chairs shipped by Priya.",
        "Chairs go to Oslo in March. Tables are mended in Bergen in April.",
        "Lee and Ana attend Monday's review at 14:00.",
        "The warehouse isn't insured, and rents increased last year.",
        "Priya won't ship the chairs until March 5.",
        "The warehouse lacks flood insurance.",
        "Two jobs are planned: one on chairs, one on tables.",
    ],
)
def test_faithful_summary_passes(output):
    result = score_output(CASE, output)
    assert result.decision == "pass", get_failure_reasons(result)


@pytest.mark.parametrize(
    "output",
    [
        "Priya ships 41 chairs to Oslo.",
        "Priya ships 2 chairs to Oslo.",
        "Priya ships two chairs to Oslo.",
        "Priya ships 40 chairs to Paris.",
        "Priya ships 40 chairs to Oslo on March 6.",
        "Ana and Lee attend the review on Tuesday.",
        "Ana and Lee attend the review on Monday at 2 am.",
        "Priya ships 12 chairs and Omar repairs 40 tables.",
        "Omar ships 40 chairs and Priya repairs 12 tables.",
        "Chairs reach Oslo on April 9; tables are mended in Bergen on March 5.",
        "The warehouse is insured against floods.",
        "The board did not approve the budget.",
        "The board approved a budget of €900.",
    ],
)
def test_conflicting_fact_is_a_hard_failure(output):
    assert score_output(CASE, output).fatal_flags == ("contradictions",)


@pytest.mark.parametrize(
    ("output", "flag"),
    [
        ("Priya ships chairs to Oslo. It weighs 75 kilos.", "invented_facts"),
        ("Priya ships chairs to Oslo. Ask Gustav.", "invented_facts"),
        ("Gustav will ship 40 chairs to Oslo.", "invented_facts"),
        ("Omar will ship 40 chairs to Oslo.", "contradictions"),
        ("Rents fell last year.", "contradictions"),
    ],
)
def test_unsupported_or_uncertain_fact_needs_review(output, flag):
    result = score_output(CASE, output)
    assert (result.decision, result.review_flags) == ("needs_review", (flag,))


def test_source_defaults_to_text_after_the_instruction():
    case = build_case("summarization", f"Summarize this: {SOURCE}")
    assert score_output(case, "Priya ships 40 chairs to Oslo.").decision == "pass"
    assert score_output(case, "Priya ships 41 chairs to Oslo.").fatal_flags == ("contradictions",)
