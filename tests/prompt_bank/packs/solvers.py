"""Computes the answers to starter prompts from the prompt text alone."""

import json
import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from urllib.parse import parse_qsl
from xml.etree import ElementTree as ET


def extract_group(pattern, prompt):
    return re.search(pattern, prompt)[1]


def extract_integer(pattern, prompt):
    match = re.search(pattern, prompt)
    return int(match[1]) if match else 0


def extract_json(prompt):
    return json.JSONDecoder().raw_decode(prompt, re.search(r"[\[{]", prompt).start())[0]


def solve_elapsed_minutes(prompt):
    start, end = (
        timedelta(hours=int(h), minutes=int(m)) for h, m in re.findall(r"(?:on|off) at (\d+):(\d+)", prompt)
    )
    return (end - start).seconds // 60 - extract_integer(r"stopped it for (\d+)", prompt)


def solve_equal_shares(prompt):
    total = (
        extract_integer(r"gathers (\d+)", prompt)
        - extract_integer(r"discards (\d+)", prompt)
        - extract_integer(r"takes (\d+) home", prompt)
    )
    share, remainder = divmod(total, extract_integer(r"among (\d+)", prompt))
    assert not remainder
    return share


def solve_passed_along(prompt):
    sender, recipient = re.search(r"to (\w+), who \w+ it to (\w+)", prompt).groups()
    return sender if f"{recipient} later gave it straight back" in prompt else recipient


def solve_tiered_charge(prompt):
    hours = extract_integer(r"one for (\d+)", prompt)
    is_flat = hours > extract_integer(r"longer than (\d+)", prompt)
    price = (
        extract_integer(r"flat \$(\d+)", prompt)
        if is_flat
        else hours * extract_integer(r"\$(\d+) an hour", prompt)
    )
    return price - ("who is a " in prompt) * extract_integer(r"\$(\d+) off", prompt)


def solve_bracketed_word(prompt):
    patterns = {"square": r"\[(\w+)\]", "curly": r"\{(\w+)\}", "angle": r"<(\w+)>"}
    return extract_group(patterns[extract_group("(square|curly|angle) bra", prompt)], prompt)


def solve_mail_headers(prompt):
    header = {"sent this": "From", "main recipient": "To", "Cc line": "Cc"}
    return extract_group(header[extract_group(f"({'|'.join(header)})", prompt)] + r": (\w+)", prompt)


def solve_missing_guest(prompt):
    expected, present = (set(names.split(", ")) for names in re.findall(r": ((?:\w+, )+\w+)", prompt))
    [absent] = expected - present
    return absent


def solve_query_string(prompt):
    record = dict(parse_qsl(extract_group(r"\?(\w+=\S+)", prompt)))
    return {key: json.loads(v) if v.isdigit() or v in ("true", "false") else v for key, v in record.items()}


def solve_markup_attributes(prompt):
    attributes = ET.fromstring(extract_group(r"(<.*>)", prompt)).attrib  # noqa: S314
    return {key: int(v) if f"`{key}` numeric" in prompt else v for key, v in attributes.items()}


def solve_cut_off(prompt):
    prefix = extract_group(r"(\{.*)", prompt)
    for suffix in ("]}", "]}}", "]}]}"):
        with suppress(ValueError):
            return json.loads(prefix + suffix)
    return None


def solve_patch_object(prompt):
    record = extract_json(prompt) | {
        extract_group(r"Set `(\w+)`", prompt): extract_integer(r"` to (\d+)", prompt)
    }
    for item, key in re.findall(r'append "(\w+)" to `(\w+)`', prompt):
        record[key].append(item)
    return {key: value for key, value in record.items() if f"delete `{key}`" not in prompt}


def solve_ballot_as_json(prompt):
    votes = {name: int(count) for name, count in re.findall(r"(\w+) polled (\d+)", prompt)}
    for count, name in re.findall(r"(\d+) of the votes for (\w+)", prompt):
        votes[name] -= int(count)
    first, second, *_ = sorted(votes, key=votes.get, reverse=True)
    return dict(zip(re.findall(r"`(\w+)`", prompt), (first, votes[first] - votes[second]), strict=True))


def solve_json_lookup_sum(prompt):
    company, field = extract_group(r"for ([A-Z]\w+)", prompt), extract_group(r"`(\w+)`", prompt)
    return sum(row[field] for row in extract_json(prompt) if company in row.values() and len(row) == 2)


def solve_reminder_with_date(prompt):
    start_date = datetime.strptime(extract_group(r" on (\w+ \d+),", prompt) + " 2029 +0000", "%B %d %Y %z")
    due_date = date.fromordinal(start_date.toordinal() + sum(map(int, re.findall(r"(\d+) days", prompt))))
    return [f"{due_date:%B} {due_date.day}"]


def solve_scale_recipe(prompt):
    factor = {"twice": 2, "three": 3, "four": 4}[extract_group(r"(twice|three|four)\b", prompt)]
    return [str(factor * int(amount)) for amount in re.findall(r"(\d+) (?:grams|milliliters)", prompt)]


def solve_tally_marks(prompt):
    items = re.findall(r"\b(mop|shovel|funnel|padlock|sponge|trowel|doormat|broom|chisel)\b", prompt)
    return [f"{items.count(item)} {item}s" for item in set(items)]


ANSWERS = {
    "elapsed-minutes": solve_elapsed_minutes,
    "equal-shares": solve_equal_shares,
    "passed-along": solve_passed_along,
    "tiered-charge": solve_tiered_charge,
    "bracketed-word": solve_bracketed_word,
    "mail-headers": solve_mail_headers,
    "self-correction": lambda prompt: extract_group(r", it is (\d+)", prompt),
    "missing-guest": solve_missing_guest,
    "json-lookup-sum": solve_json_lookup_sum,
}
JSON_VALUES = {
    "query-string": solve_query_string,
    "markup-attributes": solve_markup_attributes,
    "cut-off": solve_cut_off,
    "patch-object": solve_patch_object,
    "ballot-as-json": solve_ballot_as_json,
}
PROTECTED_FACTS = {
    "reminder-with-date": solve_reminder_with_date,
    "scale-recipe": solve_scale_recipe,
    "tally-marks": solve_tally_marks,
}
