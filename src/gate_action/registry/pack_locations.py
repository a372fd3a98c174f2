"""Tracks which store has each pack's complete history. A copy has the same entries but another location."""

from collections.abc import Set as AbstractSet

from gate_action.formats.registry_entries import Exposure, Registration, Relocation


class PackLocations:
    def __init__(self) -> None:
        # Keyed by rotation id and by families fingerprint. `None` is the location of version 1 history.
        self._locations: dict[str, set[str | None]] = {}

    @property
    def has_unbound_history(self) -> bool:
        return any(None in locations for locations in self._locations.values())

    def is_registered(
        self, rotation_id: str, families: str | None, store_locations: AbstractSet[str | None]
    ) -> bool:
        """An unknown `families` fingerprint is ignored, since `bank add` changes it without an entry."""
        names = (rotation_id, families) if families and families in self._locations else (rotation_id,)
        return all(not store_locations.isdisjoint(self._locations.get(name, ())) for name in names)

    def apply_registration(self, registration: Registration) -> None:
        for pack in registration.packs.values():
            for name in (pack.rotation_id, pack.families):
                # A new pack cannot claim the families of a pack that is registered elsewhere.
                if registration.reason or name not in self._locations:
                    self._locations.setdefault(name, set()).add(registration.location)

    def apply_exposure(self, pack: Exposure, format_version: int) -> None:
        if format_version == 1:
            self._locations.setdefault(pack.rotation_id, {None})
        if locations := self._locations.get(pack.rotation_id):
            self._locations.setdefault(pack.families, set(locations))

    def apply_relocation(self, relocation: Relocation) -> None:
        for locations in self._locations.values():
            if not locations.isdisjoint(relocation.previous):
                locations.difference_update(relocation.previous)
                locations.add(relocation.location)
