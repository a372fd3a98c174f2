from types import SimpleNamespace

import pytest

from tests.gate_action.attestation.keys import write_key_pair


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    """`policy` lists ada and bob as reviewers, and not ci, which signs runs."""
    root = tmp_path_factory.mktemp("reviewers")
    pairs = {name: write_key_pair(root / name) for name in ("ada", "bob", "ci")}
    policy = "".join(
        f'[[trust.reviewers]]\nname = "{name}"\nkey = """\n{pairs[name].public.read_text()}"""\n'
        for name in ("ada", "bob")
    )
    return SimpleNamespace(**pairs, policy=policy, env=pairs["ada"].env)
