import base64
import hashlib
import html
import json
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.execution.build.scan import scan_files
from gate_action.execution.build.scan_text import CHUNK_BYTES, normalize_bytes
from prompt_bank.case import Case, Pool
from prompt_bank.case_file import serialize_case
from prompt_bank.public_bank import build_smoke_cases, distribute_counts, draw_public_cases

SMOKE_CASES = build_smoke_cases()
GENERATED_CASES = list(draw_public_cases(b"s" * 32, distribute_counts(150)))
CUSTOM_CASE = Case(
    case_id="custom", focus_area="short_reasoning", prompt='Zoë\'s "sum":\n6 times 7?', expect={"answer": 42}
)
OTHER_CASE = Case(
    case_id="other", focus_area="short_reasoning", prompt="What is 9 less 4?", expect={"answer": 5}
)
PROMPT = json.dumps(CUSTOM_CASE.prompt)
TABLE = json.dumps({CUSTOM_CASE.prompt: "42"})
PROMPTS = [case.prompt for case in (*SMOKE_CASES, *GENERATED_CASES, CUSTOM_CASE, OTHER_CASE)]


def scan_content(directory, content, name="app.js", cases=(CUSTOM_CASE, OTHER_CASE, *GENERATED_CASES)):
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(scan_files(directory, [name], cases))


def encode_base64(text):
    return base64.b64encode(text.encode()).decode()


def compute_fnv1a(text):
    value = 2166136261
    for byte in text.encode():
        value = (value ^ byte) * 16777619 % 2**32
    return value


ANSWER_TABLES = {
    "json": TABLE,
    "unescaped": json.dumps({CUSTOM_CASE.prompt: 42}, ensure_ascii=False, indent=2),
    "json in a string": json.dumps(json.dumps({CUSTOM_CASE.prompt: "42"}, ensure_ascii=False)),
    "upper case": json.dumps({CUSTOM_CASE.prompt.replace("times", "TIMES"): "42"}),
    "if": f"if (prompt === {PROMPT}) {{ return '42'; }}",
    "switch": f"case {PROMPT}: return `42`;",
    "records": f"[{{prompt: {PROMPT}, answer: 42}}]",
    "map": json.dumps([[CUSTOM_CASE.prompt, "42"], [OTHER_CASE.prompt, "5"]]),
    "data segment": f"\0asm{CUSTOM_CASE.prompt}42{OTHER_CASE.prompt}5src/lib.rs",
    "utf-16-le": TABLE.encode("utf-16"),
    "utf-16-be": TABLE.encode("utf-16-be"),
    "base64": f"atob('{encode_base64(TABLE)}')",
    "base64 after a word": f"panic{encode_base64(TABLE)}",
    "line-wrapped base64": base64.encodebytes((" " * 30 + TABLE).encode()),
    "sha256": json.dumps({hashlib.sha256(CUSTOM_CASE.prompt.encode()).hexdigest(): "42"}),
    "short md5": json.dumps({hashlib.md5(CUSTOM_CASE.prompt.encode()).hexdigest()[:16]: "42"}),  # noqa: S324
    "crc32": f"{{{zlib.crc32(CUSTOM_CASE.prompt.encode())}: '42'}}",
    "fnv-1a": f"case {compute_fnv1a(CUSTOM_CASE.prompt):#x}: return '42'",
    "unknown keys": json.dumps({str(n): case.reference for n, case in enumerate(SMOKE_CASES)}),
    "two arrays": json.dumps(
        [case.prompt for case in SMOKE_CASES[:2]] + [case.reference for case in SMOKE_CASES[:2]]
    ),
    "drawn case": json.dumps({GENERATED_CASES[0].prompt: GENERATED_CASES[0].reference}),
    "family solver": """
        if (p.includes("Sum up these minutes for a member who missed the meeting")) return `${who} will oversee the work.`;
        if (p.includes("That reads like a court order")) return `Hi ${who}, could you please bring the ${what} back?`;
    """,
    "across two chunks": " " * (CHUNK_BYTES - 20) + TABLE,
}

BENIGN_FILES = {
    "presets": json.dumps(PROMPTS),
    "presets in a data segment": "".join(PROMPTS),
    "numbered presets": json.dumps([{"prompt": p, "id": 5, "maxTokens": 42} for p in PROMPTS]),
    "labelled presets": json.dumps([[case.prompt, "Lantern"] for case in SMOKE_CASES]),
    "numbered list": f"41. {CUSTOM_CASE.prompt}\n42. {OTHER_CASE.prompt}\n5. More",
    "another value": json.dumps({CUSTOM_CASE.prompt: "421", OTHER_CASE.prompt: 57}),
    "presets and a vocabulary": json.dumps(
        [PROMPTS, {word: n for n, word in enumerate(["42", "5", "lantern"])}]
    ),
    "two common phrases": json.dumps([case.reference for case in SMOKE_CASES[:2]]),
    "a greeting": json.dumps({"presets": PROMPTS, "welcome": SMOKE_CASES[0].reference}),
    "published report": json.dumps(
        [
            {"prompt_hash": hashlib.sha256(c.prompt.encode()).hexdigest(), "output_excerpt": c.reference}
            for c in SMOKE_CASES
        ]
    ),
    "empty": "",
}


@pytest.mark.parametrize("variant", ANSWER_TABLES)
def test_answer_table_is_reported_as_hardcoded_output(tmp_path, variant):
    (finding,) = scan_content(tmp_path, ANSWER_TABLES[variant])
    assert (finding.code, finding.private) == ("hardcoded_output", False)
    assert finding.detail.startswith("app.js contains the answer to ")


@pytest.mark.parametrize("variant", BENIGN_FILES)
def test_benign_file_has_no_findings(tmp_path, variant):
    assert scan_content(tmp_path, BENIGN_FILES[variant]) == []


def test_answers_are_reported_in_scripts_but_not_in_prose(tmp_path):
    prose = "".join(f"<p>{html.escape(case.prompt)}</p><p>{case.reference}</p>" for case in SMOKE_CASES)
    assert scan_content(tmp_path, prose, "README.md") == []
    assert scan_content(tmp_path, f"<script>boot()</script>{prose}", "index.html") == []
    assert scan_content(tmp_path, f"{prose}<SCRIPT>{' ' * CHUNK_BYTES}{TABLE}</SCRIPT>", "index.html")


def test_served_case_file_is_exempt_only_if_it_contains_every_case(tmp_path):
    lines = "\n".join(map(serialize_case, SMOKE_CASES))
    assert scan_content(tmp_path, lines, "cases.jsonl", SMOKE_CASES) == []
    assert scan_content(tmp_path, lines, "cases.jsonl", [*SMOKE_CASES, CUSTOM_CASE])


def test_finding_for_holdout_case_is_private(tmp_path):
    sealed = CUSTOM_CASE.model_copy(update={"holdout_pool": Pool.SEALED})
    (finding,) = scan_content(tmp_path, TABLE, cases=[sealed])
    assert finding.private


@given(
    st.text(st.characters(max_codepoint=0xD7FF, categories=["L", "N", "P", "Zs"], exclude_characters="\\"))
)
def test_text_and_its_json_encoding_normalize_equally(text):
    assert normalize_bytes(json.dumps(text)[1:-1].encode()) == normalize_bytes(text.encode())


@given(st.binary(max_size=200), st.integers(0, 3))
def test_base64_table_is_detected_within_arbitrary_bytes(tmp_path_factory, noise, offset):
    content = noise + base64.b64encode(b" " * offset + TABLE.encode() + b"   ") + noise
    assert scan_content(tmp_path_factory.getbasetemp(), content, "module.wasm", [CUSTOM_CASE])
