"""Run modes, with the pools that each mode executes and the pools that determine its decision."""

from typing import Literal

from gate_core.user_input import Choice
from prompt_bank.case import Pool

Channel = Literal["dev", "staging", "release"]


class Mode(Choice):
    PR = "pr"
    NIGHTLY = "nightly"
    RELEASE_CANDIDATE = "release_candidate"
    PROMOTION_CHECK = "promotion_check"
    MANUAL_AUDIT = "manual_audit"

    @property
    def channel(self) -> Channel:
        if self is Mode.PROMOTION_CHECK:
            return "release"
        return "staging" if self is Mode.RELEASE_CANDIDATE else "dev"


MODE_POOLS = {
    Mode.PR: (Pool.SMOKE, Pool.PUBLIC_DEV),
    Mode.NIGHTLY: (Pool.SMOKE, Pool.PUBLIC_DEV, Pool.SHADOW),
    Mode.RELEASE_CANDIDATE: tuple(Pool),
    Mode.MANUAL_AUDIT: (Pool.SMOKE, Pool.PUBLIC_DEV),
}


def select_deciding_pools(mode: Mode, pools: tuple[Pool, ...]) -> tuple[Pool, ...]:
    if mode in (Mode.PR, Mode.MANUAL_AUDIT):
        return tuple(pool for pool in pools if pool is not Pool.SMOKE)
    return tuple(pool for pool in pools if pool.is_holdout)
