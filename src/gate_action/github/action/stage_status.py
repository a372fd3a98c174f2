"""Stage exit statuses, which give the coordinator more detail than the public exit codes.

Project code can write to a stage's log and output directory, so control flow depends only on these.
"""

import os
from enum import IntEnum

from gate_core.errors import (
    CorruptDataError,
    GateError,
    SubjectError,
    UnsupportedFormatError,
    VerificationError,
)

STAGE_VARIABLE = "EVAL_GATE_STAGE"


class StageStatus(IntEnum):
    """Distinct from `Exit`, from Python's 1 and 120, from the engine's 125 to 127, and from 128 + signal."""

    SUBJECT_ERROR = 80
    DATA_ERROR = 81
    """A stored file is corrupt, unsupported or does not verify."""
    BUILD_VIOLATION = 82
    """The build is complete, and artifact validation or the probe found a violation."""
    NO_STORED_RUN = 83


def choose_exit_status(stage_status: StageStatus, public_code: int) -> int:
    return stage_status if os.environ.get(STAGE_VARIABLE) else public_code


def get_error_status(error: GateError) -> int:
    match error:
        case SubjectError():
            return choose_exit_status(StageStatus.SUBJECT_ERROR, error.exit_code)
        case CorruptDataError() | UnsupportedFormatError() | VerificationError():
            return choose_exit_status(StageStatus.DATA_ERROR, error.exit_code)
    return error.exit_code
