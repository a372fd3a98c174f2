import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.formats.decisions import Disposition
from gate_action.formats.profile import Profile
from gate_action.formats.slots import Slot
from gate_action.judge.verdict import Outcome
from gate_core.compact import LazySequence, Packed, PackedDict
from prompt_bank.case import Case
from prompt_bank.scoring import ScoringRules, score_answer

VALUES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()


@given(st.dictionaries(st.sampled_from("abc"), VALUES))
def test_packed_value_preserves_values_types_and_order(mapping):
    assert repr(Packed(mapping).unpack()) == repr(dict(PackedDict(mapping))) == repr(mapping)
    assert PackedDict(mapping) == mapping
    assert Packed(mapping) == Packed(dict(mapping)) != Packed({**mapping, "d": 1})


@given(st.lists(st.integers(), min_size=1), st.slices(5))
def test_lazy_sequence_indexing_matches_tuple(numbers, index_slice):
    sequence, expected = LazySequence(str, numbers), tuple(map(str, numbers))
    assert (tuple(sequence), sequence[index_slice], sequence[-1]) == (
        expected,
        expected[index_slice],
        expected[-1],
    )
    with pytest.raises(IndexError):
        sequence[len(numbers)]


def test_slot_and_outcome_use_under_1200_bytes():
    profile, rules = Profile(), ScoringRules()

    def build_outcome(index):
        case = Case(case_id=f"c{index}", focus_area="greeting_chat", prompt=f"Hi {index}")
        result = score_answer(case, f"Hello {index}", rules)
        return Outcome(Slot.from_case(case, 0, profile, None), Disposition.SCORED, result)

    build_outcome(0)
    tracemalloc.start()
    outcomes = [build_outcome(index) for index in range(500)]
    allocated_bytes, _ = tracemalloc.get_traced_memory()
    count = len(outcomes)
    outcomes.clear()
    freed_bytes = allocated_bytes - tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 100 < freed_bytes / count < 1200
