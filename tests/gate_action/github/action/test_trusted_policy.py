import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.formats.eval_report import ViolationEntry
from gate_action.formats.policy import Policy
from gate_action.github.action.trusted_policy import PolicyPair, load_policies
from gate_action.storage.user_files import load_policy
from tests.support import raises_code

LENIENT_POLICY = 'version = "lax"\n[witness]\nwaived = true\n'
ASSET = {"url": "https://cdn.invalid/a.js", "integrity": "sha256-" + "A" * 43 + "=", "path": "a.js"}


@pytest.fixture
def policy_loader(tmp_path):
    def load_from_files(default, head, allow_initial=True):
        for checkout, files in (("default", default), ("head", head)):
            (tmp_path / checkout / "eval-packs").mkdir(parents=True, exist_ok=True)
            for name, text in files.items():
                (tmp_path / checkout / name).write_text(text)
        policies = load_policies(
            tmp_path / "default", tmp_path / "head", tmp_path / "trusted", allow_initial=allow_initial
        )
        assert load_policy(tmp_path / "trusted/eval-policy.toml") == policies.trusted
        return policies

    return load_from_files


def test_base_with_config_and_no_policy_uses_default_policy(policy_loader):
    policies = policy_loader({"eval-gate.toml": ""}, {"eval-policy.toml": LENIENT_POLICY})
    assert (policies.trusted, policies.is_initial) == (Policy(), False)
    assert "`witness.waived: false → true`" in "".join(policies.describe_changes())


@pytest.mark.parametrize("is_pull_request", [True, False])
def test_only_pull_request_can_supply_initial_policy(policy_loader, is_pull_request):
    policies = policy_loader({}, {"eval-policy.toml": LENIENT_POLICY}, is_pull_request)
    assert policies.trusted.weights_check.waived is policies.is_initial is is_pull_request


def test_packs_are_copied_from_default_branch(policy_loader, tmp_path):
    policies = policy_loader(
        {"eval-gate.toml": "", "eval-packs/sealed.age": "old"}, {"eval-packs/sealed.age": "new"}
    )
    assert (tmp_path / "trusted/eval-packs/sealed.age").read_text() == "old"
    assert "eval-packs/sealed.age changed" in "".join(policies.describe_changes())


def test_added_comment_is_not_reported_as_change(policy_loader):
    assert not list(
        policy_loader(
            {"eval-policy.toml": LENIENT_POLICY}, {"eval-policy.toml": f"# Why.\n{LENIENT_POLICY}"}
        ).describe_changes()
    )


def test_invalid_head_policy_is_rejected(policy_loader):
    with raises_code("value_invalid") as raised:
        policy_loader({"eval-gate.toml": ""}, {"eval-policy.toml": 'verson = "1"'})
    assert "policy of this commit: eval-policy.toml:1: `verson`" in raised.value.message


def test_policy_symlink_outside_checkout_is_rejected(policy_loader, tmp_path):
    (tmp_path / "secret").write_text("key")
    (tmp_path / "head").mkdir()
    (tmp_path / "head/eval-policy.toml").symlink_to(tmp_path / "secret")
    with raises_code("symlink_outside_project"):
        policy_loader({"eval-gate.toml": ""}, {})


@pytest.mark.parametrize(
    ("proposed", "code", "evidence", "is_allowed"),
    [
        ({"allow": {"workers": ["w.js"]}}, "unapproved_worker", "/w.js", True),
        ({"allow": {"workers": ["w.js"]}}, "unapproved_worker", "/other.js", False),
        ({"allow": {"assets": [ASSET]}}, "remote_request", f"GET {ASSET['url']}", True),
        ({"allow": {"assets": [ASSET]}}, "remote_request", "GET https://else.invalid/", False),
        ({"witness": {"waived": True}}, "not_from_weights", "", True),
        ({"witness": {"waived": True}}, "transcript_mismatch", "", False),
        ({}, "not_from_weights", "", False),
    ],
)
def test_is_allowed_by_proposed_matches_violation_to_policy_change(proposed, code, evidence, is_allowed):
    violation = ViolationEntry(code=code, severity="critical", message="", evidence=evidence)
    assert (
        PolicyPair(Policy(), Policy.model_validate(proposed)).is_allowed_by_proposed(violation) is is_allowed
    )


@given(st.lists(st.text("a`@<\n *", min_size=1).map("w{}.js".format), min_size=1, max_size=40))
def test_each_policy_change_is_one_code_span_line(workers):
    _, changes = PolicyPair(
        Policy(), Policy.model_validate({"allow": {"workers": workers}})
    ).describe_changes()
    lines = changes.split("\n")
    assert len(lines) == min(len(workers), 31)
    assert all(line.startswith("- `") and line.endswith("`") for line in lines[:30])
