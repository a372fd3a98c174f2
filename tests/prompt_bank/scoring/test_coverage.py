import pytest

from tests.prompt_bank.scoring.support import build_case, score_output


def compute_metric(name, output, tier="medium", **expect):
    return score_output(build_case("code_explanation", "Describe it.", tier=tier, **expect), output).metrics[
        name
    ]


@pytest.mark.parametrize(("tier", "required_count"), [("easy", 12), ("medium", 14), ("hard", 15)])
def test_coverage_threshold_increases_with_tier(tier, required_count):
    nuggets = [f"w{number}" for number in range(20)]
    assert compute_metric("nugget_coverage", " ".join(nuggets[:required_count]), tier, nuggets=nuggets).passed
    assert not compute_metric(
        "nugget_coverage", " ".join(nuggets[: required_count - 1]), tier, nuggets=nuggets
    ).passed


@pytest.mark.parametrize(
    ("nugget", "output", "is_covered"),
    [
        ("sort", "It sorts them.", True),
        ("sort", "It is a resort.", False),
        ("empty list", "The list may be empty.", True),
        ("empty list", "The list grows. The box is empty.", False),
        ("does not modify", "It never modifies them.", True),
        ("does not modify", "It modifies them.", False),
        ("the shop sold 12 red bicycles", "Twelve bicycles were sold by the shop.", True),
        ("the shop sold 12 red bicycles", "The shop sold 13 red bicycles.", False),
        ("+=", "It uses += here.", True),
        ("C++", "It is C code.", False),
    ],
)
def test_nugget_matches_inflection_and_paraphrase(nugget, output, is_covered):
    assert compute_metric("nugget_coverage", output, nuggets=[nugget]).passed is is_covered


@pytest.mark.parametrize(
    ("fact", "output", "is_present"),
    [
        ("2027-03-05", "on March 5, 2027", True),
        ("March 21", "on the twenty-first of March", True),
        ("March 5, 2027", "on 5 Mar 2027", True),
        ("March 25, 2027", "on 25/03/2027", True),
        ("March 5", "on March 15", False),
        ("March 5, 2027", "on March 5, 2028", False),
        ("$1,250", "for 1250 dollars", True),
        ("15%", "by fifteen per cent", True),
        ("12 crates", "just 12 big crates", True),
        ("12 crates", "just 12 boxes and 5 crates", False),
        ("5", "about 25", False),
        ("9:30 am", "at 09:30", True),
        ("Ana", "in Ana's bag", True),
        ("Ana", "a banana", False),
        ("Williams", "to William", False),
        ("Zoë", "to Zoe\u0308", True),
    ],
)
def test_protected_fact_matches_only_equivalent_notation(fact, output, is_present):
    assert compute_metric("protected_facts", output, protected=[fact]).passed is is_present


@pytest.mark.parametrize(
    ("phrase", "output", "is_present"),
    [
        ("umbrella", "Two UMBRELLAS wait.", True),
        ("Yo", "You may go.", False),
        ("```", "```x```", True),
        ("- ", "A well-known fact.", False),
        ("Bergen", "To Ber\u200bgen.", True),
    ],
)
def test_forbidden_phrase_is_detected_after_normalization(phrase, output, is_present):
    assert compute_metric("forbidden", output, forbidden=[phrase]).passed is not is_present
