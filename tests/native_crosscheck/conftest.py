import pytest

from native_crosscheck.slm import read_slm


@pytest.fixture(scope="session")
def load_slm(tmp_path_factory):
    """A function that writes model bytes to a file and returns the parsed `SlmFile`."""
    directory = tmp_path_factory.mktemp("models")

    def load(data):
        path = directory / "model.slm"
        path.unlink(missing_ok=True)  # an earlier model may still be mapped
        path.write_bytes(data)
        return read_slm(path)

    return load
