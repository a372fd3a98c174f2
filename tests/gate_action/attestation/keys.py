"""Key pairs for tests, made by the real cosign."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from unittest import mock

from gate_action.attestation.cosign_keys import KeySigner
from tests.gate_action.attestation.tools import run_offline


@dataclass
class KeyPair:
    private: Path
    public: Path
    env: dict

    @cached_property
    def signer(self):
        with mock.patch.dict("os.environ", self.env):
            return KeySigner.load(self.private)

    @property
    def as_trusted_signer(self):
        """The lines of a policy that list this key."""
        return f'[[trust.signers]]\nkey = """\n{self.public.read_text()}"""\n'


def write_key_pair(folder, phrase="correct hörse"):
    folder.mkdir(parents=True, exist_ok=True)
    env = {"COSIGN_PASSWORD": phrase}
    made = run_offline("cosign", "generate-key-pair", cwd=folder, env=env)
    assert made.code == 0, made
    return KeyPair(folder / "cosign.key", folder / "cosign.pub", env)
