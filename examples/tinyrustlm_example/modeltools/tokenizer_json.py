"""Converts a byte-level BPE `tokenizer.json` to a GBPE section."""

from typing import Any

from .source import ConvertError
from .tokenizer_sections import ReservedIds, TokenizerSection, build_gbpe_tokenizer

# Byte-level BPE encodes a printable byte as itself, and the others, in order, as U+0100 and up.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_BY_CHARACTER = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(0x100 + index): byte for index, byte in enumerate(sorted(set(range(256)).difference(_PRINTABLE)))
}


def convert_tokenizer(tokenizer: dict[str, Any], config: dict[str, Any]) -> TokenizerSection:
    model = tokenizer["model"]
    if model.get("type") != "BPE" or (tokenizer.get("decoder") or {}).get("type") != "ByteLevel":
        raise ConvertError(
            "tokenizer.json is not byte-level BPE, the only supported tokenizer type"
            f" (model.type is {model.get('type')!r:.40}, expected 'BPE'; "
            "decoder.type must be 'ByteLevel')"
        )
    ids: dict[str, int] = model["vocab"]
    specials = {added["id"]: added["content"].encode() for added in tokenizer.get("added_tokens", [])}
    tokens = {
        token: bytes(map(_BYTE_BY_CHARACTER.__getitem__, text))
        for text, token in ids.items()
        if token not in specials
    }
    if max(tokens | specials) >= config["vocab_size"]:
        raise ConvertError(
            f"tokenizer.json has token ids beyond vocab_size {config['vocab_size']}"
            f" (maximum id {max(tokens | specials)})"
        )
    pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
    merges = [(ids[left], ids[right], ids[left + right]) for left, right in pairs]

    eos = _find_special_id(config.get("eos_token_id"), specials)
    if eos is None:
        raise ConvertError(
            "config.json's eos_token_id is not an added token of tokenizer.json"
            f" (got {config.get('eos_token_id')!r:.80})"
        )
    declared = (config.get("bos_token_id"), config.get("pad_token_id"), ids.get(model.get("unk_token", "")))
    special_ids = (_find_special_id(token, specials) for token in declared)
    bos, pad, unk = (min(specials) if token is None else token for token in special_ids)
    reserved = ReservedIds(bos, eos, pad, unk)
    return build_gbpe_tokenizer(config["vocab_size"], tokens, merges, specials, reserved)


def _find_special_id(declared: int | list[int] | None, specials: dict[int, bytes]) -> int | None:
    # Where a chat model lists several, the last one ends a turn.
    token = declared[-1] if isinstance(declared, list) else declared
    return token if token in specials else None
