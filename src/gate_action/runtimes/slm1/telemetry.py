"""Validates the diagnostics JSON that the module reports after a generation."""

from gate_action.formats.digests import digest_bytes
from gate_action.formats.events import WasmtimeAttempt
from gate_core.json_limits import load_json
from gate_core.versioning import Document
from native_crosscheck.abi import Request, get_generated_text
from native_crosscheck.decoding import WeightsCheckResult

_MAX_TOKEN_BYTES = 256
# Runtimes differ on whether the end-of-text token counts, and a near tie can split a word in two ways.
_TOKEN_COUNT_TOLERANCE = 2


def _parse_diagnostics(attempt: WasmtimeAttempt) -> Document:
    try:
        return dict(load_json(attempt.diagnostics).items())
    except ValueError, AttributeError:
        return {}


def read_token_counts(attempt: WasmtimeAttempt) -> dict[str, int]:
    diagnostics = _parse_diagnostics(attempt)
    counts = {f"{name}_tokens": diagnostics.get(f"{name}_token_count") for name in ("prompt", "generated")}
    return {name: count for name, count in counts.items() if isinstance(count, int) and abs(count) < 2**32}


def is_telemetry_consistent(
    request: Request, attempt: WasmtimeAttempt, result: WeightsCheckResult | None
) -> bool:
    """`result` is None unless the weights check passed, since only then are its counts complete."""
    diagnostics = _parse_diagnostics(attempt)
    prompt_count, output_count = (
        diagnostics.get("prompt_token_count"),
        diagnostics.get("generated_token_count"),
    )
    if type(prompt_count) is not int or type(output_count) is not int:
        return False
    # A streaming step may count only its own token, so the count of a stream has no lower bound.
    minimum = 0 if request.first_tokens else len(get_generated_text(attempt.calls)) / _MAX_TOKEN_BYTES
    if not minimum <= output_count <= request.max_tokens or prompt_count < 1:
        return False
    if result is None:
        return True
    if not request.first_tokens and abs(output_count - result.generated_tokens) > _TOKEN_COUNT_TOLERANCE:
        return False
    token_ids = str(diagnostics.get("tokenizer_output", ""))
    has_every_id = token_ids.count(",") + 1 == prompt_count and token_ids[-1:].isdigit()
    return prompt_count == result.prompt_tokens and (
        not has_every_id or digest_bytes(token_ids.encode(errors="replace")) == result.prompt_ids_sha256
    )
