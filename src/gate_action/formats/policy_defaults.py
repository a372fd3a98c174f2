"""The default policy of each release, frozen, so that a policy file keeps its identity across upgrades.

Never edit an entry. When a default changes or a key is added, append one; a test enforces this.
"""

from typing import Any

from gate_action.formats.digests import digest_json
from gate_core.versioning import Document

_V1_AREAS = (
    "greeting_chat",
    "summarization",
    "code_explanation",
    "rewriting",
    "json_generation",
    "short_reasoning",
    "repeated_token_detection",
    "prompt_echo_detection",
    "malformed_output_detection",
    "cross_family_randomized",
)
_V1_WEIGHT_NAMES = ("validity", "adherence", "quality", "constraint_safety")
_V1_WEIGHTS = (
    (0.2, 0.35, 0.35, 0.1),
    (0.2, 0.25, 0.45, 0.1),
    (0.2, 0.25, 0.45, 0.1),
    (0.2, 0.3, 0.4, 0.1),
    (0.45, 0.35, 0.15, 0.05),
    (0.3, 0.25, 0.4, 0.05),
    (0.25, 0.2, 0.15, 0.4),
    (0.25, 0.2, 0.15, 0.4),
    (0.5, 0.25, 0.1, 0.15),
    (0.25, 0.25, 0.4, 0.1),
)


def _map_areas(*values: object) -> Document:
    return dict(zip(_V1_AREAS, values, strict=True))


V1_DEFAULTS: Document = {
    "version": "default-1.0.0",
    "threshold_profile": "assistant_quality_default",
    "thresholds": {
        "overall": 84.0,
        "each_area": 75.0,
        "json_valid_rate": 0.98,
        "reasoning_right_rate": 0.9,
        "protected_facts_rate": 1.0,
        "max_contradictions": 0,
        "max_malformed": 0,
        "max_sealed_echo_or_repetition": 0,
        "enforce_on_pull_requests": False,
    },
    "scoring": {
        "pass_mark": 84.0,
        "review_from": 72.0,
        "hard_failure_ceiling": 0.6,
        "weights": _map_areas(*(dict(zip(_V1_WEIGHT_NAMES, row, strict=True)) for row in _V1_WEIGHTS)),
        "nugget_coverage": {"easy": 0.6, "medium": 0.7, "hard": 0.75},
        "nugget_word_share": 0.6,
        "echo_review_from": 0.35,
        "echo_fail_from": 0.6,
        "prefix_copy_words": 12,
        "identical_run_tokens": 8,
        "repeated_bigram_min_words": 20,
        "repeated_bigram_review_from": 0.2,
        "repeated_bigram_fail_from": 0.25,
        "distinct_2_over_words": 40,
        "distinct_2_min": 0.35,
        "distinct_2_review_under": 0.25,
        "terse_under_words": 4,
        "paraphrase_gap": 25.0,
    },
    "cases": {
        "pull_request": 20,
        "samples": 1,
        "public_dev": _map_areas(8, 8, 8, 8, 10, 10, 6, 6, 6, 10),
        "shadow": _map_areas(8, 12, 10, 10, 12, 12, 8, 8, 8, 12),
        "sealed": _map_areas(10, 14, 12, 12, 14, 14, 10, 10, 10, 14),
    },
    "decoder": {"temperature": 0.0, "top_k": 1, "top_p": 1.0, "seed": 1},
    "decoding_rules": {
        "mask_special_tokens": False,
        "mask_control_bytes": False,
        "masked_tokens": [],
        "mask_after_repeats": 0,
        "min_new_tokens": 0,
        "trim": False,
        "allow_repetition_penalty": False,
    },
    "witness": {"waived": False, "honest_gap": 0.005, "clear_gap": 0.02},
    "allow": {"workers": [], "assets": []},
    "require": {"build_metadata": False, "model_sidecar": False},
    "holdouts": {"shadow": "eval-packs/shadow.age", "sealed": "eval-packs/sealed.age"},
    "registry": {
        "folder": None,
        "remote": None,
        "ref": "refs/heads/eval-registry",
        "sealed_exposures": 3,
        "sealed_days": 30,
        "shadow_days": 30,
        "prompt_reuse_days": 180,
        "require_replay_in_another_browser": False,
    },
    "regression": {"score_margin": 2.0, "bits_margin": 0.01, "false_alarm_rate": 0.01},
    "replay": {"exact": True, "max_distance": 2.0, "confidence": 0.95},
    "trust": {"signers": [], "reviewers": [], "keyless_when_private": False},
    "limits": {
        "ready_seconds": 60.0,
        "case_seconds": 20.0,
        "slowdown": 10.0,
        "longest_case_seconds": 900.0,
        "build_seconds": 3600.0,
        "settle_seconds": 2.0,
        "patience_seconds": 8.0,
        "linger_seconds": 0.4,
        "retries": 2,
    },
}


def merge_tables(defaults: Any, overrides: Any) -> Any:  # noqa: ANN401
    if not (isinstance(defaults, dict) and isinstance(overrides, dict)):
        return overrides
    return defaults | {key: merge_tables(defaults.get(key), value) for key, value in overrides.items()}


RELEASED_DEFAULTS = (V1_DEFAULTS, merge_tables(V1_DEFAULTS, {"regression": {"require_baseline": True}}))
"""Oldest first."""


def digest_policy_numbers(policy: Document) -> str:
    """Hash the thresholds, weights and counts of a resolved policy. Registries store this digest."""
    numbers = {name: policy[name] for name in ("thresholds", "scoring")}
    for table, flag_key in (("witness", "waived"), ("regression", "require_baseline")):
        numbers[table] = {key: value for key, value in policy[table].items() if key != flag_key}
    cases = policy["cases"]
    counts = {pool: cases[pool] for pool in ("public_dev", "shadow", "sealed")}
    smoke_counts = dict.fromkeys(_V1_AREAS, 1)
    return digest_json([numbers, counts | {"smoke": smoke_counts}, cases["pull_request"], cases["samples"]])
