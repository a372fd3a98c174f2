from gate_action.storage.schemas import iter_schema_files
from tests.support import REPOSITORY


def test_committed_schemas_match_the_models():
    committed = {path.name: path.read_text(encoding="utf-8") for path in (REPOSITORY / "schemas").iterdir()}
    assert committed == dict(iter_schema_files()), "run `make schemas`"
