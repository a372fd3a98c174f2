"""Partitions a plan's slots into shards of approximately equal cost."""

import heapq
import re
from typing import Self

from gate_action.formats.profile import BYTES_PER_TOKEN
from gate_action.formats.slots import Plan, Slot
from gate_core.errors import UsageError
from gate_core.records import Record

MAX_SHARDS = 256
"""The maximum job count of a GitHub Actions matrix."""


class Shard(Record):
    """`shard.json`."""

    index: int
    count: int
    finished: bool = False
    """The shard has no pending slots."""

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*(\d{1,3})\s*/\s*(\d{1,3})\s*", text)
        if not match or not is_valid_shard(int(match[1]), int(match[2])):
            raise UsageError(
                "option_invalid",
                f"--shard cannot be {text!r}; expected I/N, such as 1/3, with I from 1 to N and N up to {MAX_SHARDS}",
            )
        return cls(index=int(match[1]), count=int(match[2]))

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


def is_valid_shard(index: int, count: int) -> bool:
    return 1 <= index <= count <= MAX_SHARDS


def estimate_cost(plan: Plan, slot: Slot) -> int:
    """Estimate the cost of `slot` in forward passes: one per prompt or output token."""
    request = plan.build_request(slot)
    return len(request.prompt) // BYTES_PER_TOKEN + request.max_tokens


def assign_shards(plan: Plan, count: int) -> dict[str, int]:
    """Map slot ids to shard indexes, in plan order. Assign the costliest slot first, to the least loaded."""
    costs = {name: estimate_cost(plan, slot) for name, slot in plan.slots.items()}
    loads = [(0, index) for index in range(1, count + 1)]
    shards = dict.fromkeys(plan.slots, 0)
    for name in sorted(costs, key=costs.__getitem__, reverse=True):
        load, shards[name] = loads[0]
        heapq.heapreplace(loads, (load + costs[name], shards[name]))
    return shards


def list_shard_slots(plan: Plan, shard: Shard | None) -> list[str]:
    if shard is None:
        return list(plan.slots)
    return [slot for slot, index in assign_shards(plan, shard.count).items() if index == shard.index]
