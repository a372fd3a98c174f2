import pytest
import wasmtime

from tests.examples.host import Host, get_engine
from tinyrustlm_example.modeltools.slm_writer import write_slm


@pytest.fixture(scope="session")
def module(example_wasm):
    return wasmtime.Module.from_file(get_engine(), example_wasm)


@pytest.fixture(scope="session")
def model_serializer(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model.slm"

    def serialize_model(model):
        write_slm(path, model)
        return path.read_bytes()

    return serialize_model


@pytest.fixture(scope="session")
def host_factory(module, model_serializer):
    def start_host(model, module=module):
        host = Host(module)
        host.call_with_result("init_runtime")
        assert host.call_with_buffer("load_model", model_serializer(model)) == (0, "model loaded")
        return host

    return start_host
