"""Creates packs, and generates their starter families from blueprints and the pack's secret.

A blueprint is a family file whose `[pack_slots]` are drawn once per pack instead of once per case.
Its directory name is its focus area. `phrases.toml` defines pack slots that any blueprint may use.
"""

import re
import secrets
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import tomli_w

from gate_core.user_input import read_text
from prompt_bank.case import FocusArea, Pool
from prompt_bank.family import Family
from prompt_bank.packs.family_validation import find_family_errors
from prompt_bank.packs.pack import SECRET_BYTES, STARTER_PREFIX, Pack
from prompt_bank.scoring import ScoringRules
from prompt_bank.seeds import SeededRandom, derive_seed
from prompt_bank.template_slots import TemplateSlot, load_word_lists

FAMILIES_PER_AREA = 2

_BLUEPRINT_DIRECTORY = Path(__file__).with_name("blueprints")
_FRAMES_PER_FAMILY = 2
_MAX_DRAW_ATTEMPTS = 8
# Each slot gets one partition of a word list, so two slots never draw the same word.
_WORD_LIST_PARTITIONS = 3


def make_pack(
    pool: Pool,
    custom_families: Iterable[Family] = (),
    *,
    starter: bool = True,
    sibling: Pack | None = None,
    validation_rules: ScoringRules | None = None,
) -> Pack:
    """Create a rotation with a new secret, avoiding the blueprints of `sibling`, the other pool's pack.

    With `validation_rules`, each starter family is validated on the same cases that `bank check` uses.
    """
    secret = secrets.token_bytes(SECRET_BYTES)
    created = datetime.now(UTC).date()
    rotation_id = f"{pool}-{created}-{secrets.token_hex(4)}"
    blueprints = choose_blueprints(secret, avoid=sibling.families if sibling else ()) if starter else ()
    families = [
        draw_valid_family(path, secret, pool, validation_rules)
        if validation_rules
        else draw_family(path, secret)
        for path in blueprints
    ]
    empty = Pack(pool=pool, rotation_id=rotation_id, created=created, secret=secret, family_files=())
    return empty.replace_families([*families, *custom_families])


def choose_blueprints(secret: bytes, avoid: Iterable[Family] = ()) -> Iterator[Path]:
    excluded_ids = {family.id for family in avoid}
    for area in FocusArea:
        paths = list_blueprints(area)
        shuffled = SeededRandom(secret, "blueprints", area).sample(paths, len(paths))
        available = [path for path in shuffled if STARTER_PREFIX + path.stem not in excluded_ids]
        yield from available[:FAMILIES_PER_AREA]


def list_blueprints(area: FocusArea) -> Sequence[Path]:
    return sorted((_BLUEPRINT_DIRECTORY / area).glob("*.toml"))


def draw_valid_family(blueprint: Path, secret: bytes, pool: Pool, rules: ScoringRules) -> Family:
    """Draw a family, retrying if values collide by chance, such as a distractor and a protected fact."""
    for attempt in range(_MAX_DRAW_ATTEMPTS):
        family = draw_family(blueprint, derive_seed(secret, "attempt", str(attempt)))
        if not find_family_errors(family, pool, secret, rules):
            break
    # An error in every attempt is caused by `rules`, and `bank check` reports it.
    return family


def draw_family(blueprint: Path, secret: bytes) -> Family:
    rng = SeededRandom(secret, "starter family", blueprint.stem)
    text = read_text(blueprint)
    table = tomllib.loads(text)
    names = set(re.findall(r"\w+", text))
    pack_slots = {name: slot for name, slot in load_shared_phrases().items() if name in names}
    pack_slots |= table.pop("pack_slots", {})
    table["frames"] = rng.sample(table["frames"], _FRAMES_PER_FAMILY)
    table["slots"] = _narrow_slots(table["slots"], rng)
    constants = {name: _draw_slot_value(slot, rng) for name, slot in pack_slots.items()}
    table.setdefault("derived", {}).update(constants)
    header = {"id": STARTER_PREFIX + blueprint.stem, "focus_area": blueprint.parent.name}
    return Family(tomli_w.dumps(header | table), blueprint.name)


@cache
def load_shared_phrases() -> dict[str, Any]:
    return tomllib.loads(read_text(_BLUEPRINT_DIRECTORY / "phrases.toml"))


def _draw_slot_value(table: object, rng: SeededRandom) -> object:
    slot = TemplateSlot.model_validate(table)
    values = slot.draw_values(rng)
    return values if slot.count else values[0]


def _narrow_slots(slots: dict[str, Any], rng: SeededRandom) -> dict[str, Any]:
    """Restrict each slot to a secret subset of its words, options or range."""
    shuffled = {name: rng.sample(words, len(words)) for name, words in sorted(load_word_lists().items())}
    used_partitions: Counter[str] = Counter()
    narrowed = {}
    for name, definition in slots.items():
        slot: dict[str, Any] = {"options": definition} if isinstance(definition, list) else dict(definition)
        if words := slot.pop("words", None):
            size = len(shuffled[words]) // _WORD_LIST_PARTITIONS
            slot["options"] = shuffled[words][used_partitions[words] * size :][:size]
            used_partitions[words] += 1
        elif options := slot.get("options"):
            surplus = len(options) - slot.get("count", 1)
            slot["options"] = rng.sample(options, len(options) - surplus // 3)
        elif "min" in slot:
            step = slot.get("step", 1)
            margin = (slot["max"] - slot["min"]) // step // 5 + 1
            slot["min"] += step * rng.draw_integer(margin)
            slot["max"] -= step * rng.draw_integer(margin)
        narrowed[name] = slot
    return narrowed
