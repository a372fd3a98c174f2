import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.github.api.tags import Tag
from tests.support import raises_code

numbers = st.integers(0, 10**9)


@given(st.tuples(numbers, numbers, numbers), numbers)
def test_candidate_and_release_tags_parse_to_same_version(version, number):
    name = "v" + ".".join(map(str, version))
    assert (
        Tag.parse(name) == Tag(name, version, is_candidate=False) == Tag.from_argument(f" refs/tags/{name}\n")
    )
    assert Tag.parse(f"{name}-rc.{number}") == Tag(f"{name}-rc.{number}", version, is_candidate=True)


@pytest.mark.parametrize(
    "name", ["", "1.2.3", "v1.2", "v1.2.3-rc1", "v1.2.3-beta.1", "v1.2.3/../x", "v١.2.3"]
)
def test_malformed_tag_is_rejected(name):
    assert Tag.parse(name) is None
    with raises_code("tag_invalid"):
        Tag.from_argument(name)
