"""The budget for validating one value against a JSON Schema. It counts work, not time, for determinism."""

from dataclasses import dataclass, field

# A unit is about one regex step on one character. Changing a limit or a cost changes `SCORER_VERSION`.
MAX_WORK_UNITS = 500_000_000


class UncheckableError(Exception):
    """The check has no result. It aborts the whole evaluation, so that `not` cannot turn it into a pass."""


@dataclass
class WorkBudget:
    remaining_units: float = MAX_WORK_UNITS
    depth: int = 0
    _charged_keys: set[object] = field(default_factory=set)

    def charge(self, units: int) -> None:
        self.remaining_units -= units
        if self.remaining_units < 0:
            raise UncheckableError("evaluation exceeds the work limit")

    def charge_once(self, key: object, units: int) -> None:
        """Charge `units` once per `key`, so that the state of a cache does not affect the result."""
        if key not in self._charged_keys:
            self._charged_keys.add(key)
            self.charge(units)
