"""Session-scoped real runs. A test that modifies one must use `copy_run`."""

import re
import shutil

import pytest

from gate_action.attestation.verification import verify_run
from gate_action.attestation.verifier import Verifier
from gate_action.storage.run_directory import RunDirectory
from gate_core.errors import VerificationError
from tests.gate_action.attestation.keys import write_key_pair
from tests.gate_action.attestation.loopback import start_loopback_sigstore
from tests.support import REPOSITORY, App


def read_docs_block(page, heading, language="sh"):
    text = (REPOSITORY / "docs" / page).read_text(encoding="utf-8")
    return re.search(
        rf"^#+ {re.escape(heading)}\n.*?^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL
    )[1]


def copy_run(run, tmp_path):
    return RunDirectory(shutil.copytree(run.directory, tmp_path / "run"))


def verify_with_keys(directory, keys, **options):
    return verify_run(directory, Verifier([keys.signer.trust_entry]), **options)


def get_verification_message(directory, keys, **options):
    with pytest.raises(VerificationError) as raised:
        verify_with_keys(directory, keys, **options)
    return raised.value.message


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    return write_key_pair(tmp_path_factory.mktemp("keys"))


@pytest.fixture(scope="session")
def other_keys(tmp_path_factory):
    return write_key_pair(tmp_path_factory.mktemp("other-keys"), "")


@pytest.fixture(scope="session")
def sigstore(tmp_path_factory):
    with start_loopback_sigstore(tmp_path_factory.mktemp("sigstore")) as server:
        yield server


@pytest.fixture(scope="session")
def shared_app(tmp_path_factory, example_wasm):
    return App(tmp_path_factory.mktemp("signed"), example_wasm)


@pytest.fixture(scope="session")
def key_run(shared_app, keys):
    run = shared_app.run("--key", keys.private, env=keys.env)
    assert run.code == 0, run
    return run


@pytest.fixture(scope="session")
def keyless_run(shared_app, sigstore):
    run = shared_app.run(env=sigstore.create_job_environment())
    assert run.code == 0, run
    return run


@pytest.fixture(scope="session")
def failed_run(shared_app):
    """An unsigned run that fails the quality thresholds."""
    run = shared_app.run(*shared_app.write_custom_cases("Say hello.", expect={"answer": "hello"}))
    assert run.code == 1, run
    return run
