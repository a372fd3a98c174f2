import json
import os
from unittest import mock

import pytest

from gate_action.formats.policy import Policy
from gate_action.formats.policy_defaults import RELEASED_DEFAULTS
from tests.compatibility.golden import GOLDEN_FILES
from tests.compatibility.stored_runs import HOLDOUT_ENVIRONMENT


@pytest.mark.parametrize("path", GOLDEN_FILES, ids=["verdicts", "scores"])
@mock.patch.dict(os.environ, HOLDOUT_ENVIRONMENT)
def test_results_change_only_with_a_new_version(path):
    assert GOLDEN_FILES[path]() == json.loads(path.read_text()), (
        "raise JUDGE_VERSION or SCORER_VERSION, then run `python -m tests.compatibility.golden`"
    )


def test_default_policy_changes_only_with_a_new_released_defaults_entry():
    assert Policy().model_dump(mode="json") == RELEASED_DEFAULTS[-1]
