"""Default case counts per pool and focus area. A policy can override them."""

from prompt_bank.case import FocusArea, Pool

DEFAULT_COUNTS: dict[Pool, dict[FocusArea, int]] = {
    pool: dict(zip(FocusArea, counts, strict=True))
    for pool, counts in {
        Pool.SMOKE: (1, 1, 1, 1, 1, 1, 1, 1, 1, 1),
        Pool.PUBLIC_DEV: (8, 8, 8, 8, 10, 10, 6, 6, 6, 10),
        Pool.SHADOW: (8, 12, 10, 10, 12, 12, 8, 8, 8, 12),
        Pool.SEALED: (10, 14, 12, 12, 14, 14, 10, 10, 10, 14),
    }.items()
}


def distribute_counts(total: int) -> dict[FocusArea, int]:
    quotient, remainder = divmod(total, len(FocusArea))
    return {area: quotient + (index < remainder) for index, area in enumerate(FocusArea)}
