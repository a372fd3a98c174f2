import pytest

from gate_core.json_limits import MAX_INTEGER_DIGITS, MAX_JSON_DEPTH, is_nested_deeper, load_json


def test_json_at_the_depth_limit_loads():
    value = load_json("[" * MAX_JSON_DEPTH + '"[[["' + "]" * MAX_JSON_DEPTH)
    assert is_nested_deeper(value, MAX_JSON_DEPTH - 1)
    assert not is_nested_deeper(value, MAX_JSON_DEPTH)


@pytest.mark.parametrize("depth", [MAX_JSON_DEPTH + 1, 5000, 200_000])
def test_json_over_the_depth_limit_is_rejected(depth):
    with pytest.raises(ValueError, match="nested deeper"):
        load_json(b'{"a":' * depth + b"1" + b"}" * depth)


def test_integer_over_the_digit_limit_is_rejected():
    assert load_json("-" + "9" * MAX_INTEGER_DIGITS) == 1 - 10**MAX_INTEGER_DIGITS
    with pytest.raises(ValueError, match="an integer has more than"):
        load_json("9" * (MAX_INTEGER_DIGITS + 1))
