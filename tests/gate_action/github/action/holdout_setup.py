"""Sets up a project for runs with holdouts."""

from gate_action.formats.registry_policy import RegistryPolicy
from gate_action.registry.git_store import GitStore
from gate_action.registry.remote_location import get_remote_location
from gate_action.registry.repository import Registry
from tests.gate_action.github.api.loopback import REPOSITORY
from tests.gate_action.policies import ONE_CASE_PER_AREA
from tests.gate_action.registry.commands import write_packs

_REF = RegistryPolicy().ref


class _HostedStore(GitStore):
    """Writes to the server's repository by its path, under the location that jobs derive from its URL."""

    def __init__(self, host):
        super().__init__(str(host.remote), _REF)
        self._server_url = host.url

    def get_location(self):
        return get_remote_location(f"{self._server_url}/{REPOSITORY}.git", _REF)


def add_packs(app, keys, host):
    """Write starter packs and a policy with one case per area. Return the holdout key."""
    app.write_policy(ONE_CASE_PER_AREA + '[registry]\nremote = "origin"\n' + keys.as_trusted_signer)
    key_file = keys.private.with_name("holdout.key")
    write_packs(app.path, key_file, Registry(_HostedStore(host)))
    return key_file.read_text()
