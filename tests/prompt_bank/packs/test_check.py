from itertools import combinations

import pytest

from prompt_bank.case import FocusArea, Pool
from prompt_bank.family import Family
from prompt_bank.packs.check import check_packs
from prompt_bank.packs.overlap import Fingerprint, get_public_fingerprints
from prompt_bank.packs.starter import draw_family, make_pack
from prompt_bank.public_bank import load_public_families
from prompt_bank.scoring import ScoringRules
from tests.prompt_bank.packs.samples import BLUEPRINTS, CANARY, CUSTOM_FAMILY, reword_family


def collect_findings(*texts):
    packs = [
        make_pack(pool, [Family(text, "own.toml")], starter=False)
        for pool, text in zip((Pool.SHADOW, Pool.SEALED), texts, strict=False)
    ]
    return list(check_packs(packs, ScoringRules()))


def test_valid_family_reports_only_missing_areas():
    missing = [area for area in FocusArea if area is not FocusArea.SHORT_REASONING]
    assert [finding.message.split()[1] for finding in collect_findings(CUSTOM_FAMILY)] == missing


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('answer = "{{ holes + 7 }}"', 'answer = "{{ holes + 8 }}"', "reference does not pass"),
        (
            'expect.answer = "{{ holes + 7 }}"',
            'expect.nuggets = [["OK", "{{ holes + 7 }}"]]',
            "OK does not fail",
        ),
        ("{{ extra }}", "", "no short_reasoning family with three different tiers"),
        ("{{ extra }}", f"{{{{ {CANARY} }}}}", "shadow family 1: cannot be drawn"),
    ],
)
def test_invalid_family_is_reported_without_its_text(old, new, message):
    lines = "\n".join(
        finding.format_message(with_ids=False)
        for finding in collect_findings(CUSTOM_FAMILY.replace(old, new))
    )
    assert message in lines
    assert CANARY not in lines


def test_family_with_constant_answer_is_reported():
    text = CUSTOM_FAMILY.replace("{{ holes + 7 }}", "7").replace('mutation = ["holes"]', "")
    assert any("too few distinct references" in finding.message for finding in collect_findings(text))


def test_family_in_both_packs_is_reported():
    [overlap] = [
        finding
        for finding in collect_findings(CUSTOM_FAMILY, CUSTOM_FAMILY.replace("-id", "-other"))
        if finding.similar_family
    ]
    assert overlap.format_message(with_ids=False).startswith(
        "sealed family 1: wording overlaps with a shadow"
    )
    assert f"{CANARY}-other" in overlap.format_message(with_ids=True)


@pytest.mark.parametrize("interval", [10**6, 5], ids=["renamed", "reworded"])
def test_copy_of_any_public_family_is_detected(interval):
    undetected_ids = [
        public.family.id
        for public in get_public_fingerprints()
        if not Fingerprint(reword_family(public.family, interval)).is_similar(public)
    ]
    assert not undetected_ids


def test_public_frame_in_custom_family_is_detected():
    frame = "Rewrite the text to sound formal, with no slang. Keep all names, dates and numbers unchanged."
    assert any(frame in family.text for family in load_public_families())
    text = CUSTOM_FAMILY.replace("frames = [", f'frames = ["{frame} {{{{ holes }}}}", ')
    assert any(finding.similar_family for finding in collect_findings(text))


@pytest.mark.parametrize("secret", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 10))])
def test_no_blueprint_is_similar_to_a_public_family_or_another_blueprint(secret):
    fingerprints = [Fingerprint(draw_family(path, bytes([secret]))) for path in BLUEPRINTS.values()]
    pairs = [
        *combinations(fingerprints, 2),
        *((starter, public) for starter in fingerprints for public in get_public_fingerprints()),
    ]
    assert not [(a.family.id, b.family.id) for a, b in pairs if a.is_similar(b)]
