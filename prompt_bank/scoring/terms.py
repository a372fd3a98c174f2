"""Tokenizes text into normalized terms, so that different notations of a number, date or time are equal."""

import re
from decimal import Decimal
from enum import Enum, auto
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from Stemmer import Stemmer  # type: ignore[import-not-found]

from prompt_bank.scoring import lexicon


class TermKind(Enum):
    WORD = auto()
    FUNCTION = auto()
    NEGATION = auto()
    CAPITALISED = auto()
    NUMBER = auto()
    ORDINAL = auto()
    DATE = auto()
    MONTH = auto()
    WEEKDAY = auto()
    TIME = auto()
    SEPARATOR = auto()
    SENTENCE_END = auto()

    __hash__ = object.__hash__  # Enum's own hash is Python code, and this one is called for every word.


CURRENCY_SIGNS = "$€£"
VALUE_KINDS = frozenset(
    {TermKind.NUMBER, TermKind.ORDINAL, TermKind.DATE, TermKind.MONTH, TermKind.WEEKDAY, TermKind.TIME}
)
FACT_KINDS = VALUE_KINDS | {TermKind.CAPITALISED}
CONTENT_KINDS = FACT_KINDS | {TermKind.WORD}


class Term(NamedTuple):
    kind: TermKind
    key: str
    stem: str
    spelling: str


_MAX_CACHED_TOKEN_LENGTH = 64
_TOKEN = re.compile(
    r"""
      (?:Mrs?|Ms|Dr|Prof|St|vs|approx|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec)\.(?=\ )
    | (?:[A-Za-z]\.){2,6}
    | per\ cent\b | [^\W\d_]\w*+(?:'[^\W\d_]++)*+
    | [,;:=%&] | \n(?![a-z])
    | (?: \.(?!\.|(?<=\.\.)\ [a-z]) | (?<![\s.!?])[!?][.!?]*+ ) (?= \s | $ | ["'”)\]*_]++(?:$|\n|\ [^a-z]) )
    | \.(?<=[a-z]{2}\.)(?=[A-Z][a-z])
    | \d{4}-\d\d-\d\d(?!\d) | \d\d?[/.]\d\d?[/.]\d{4}(?!\d)
    | \d\d?(?:[:.]\d\d)?\ ?(?:[ap]\.m\.?|[ap]m|[AP]\.M\.?|[AP]M)(?!\w) | \d\d?:\d\d(?!\d)
    | (?:(?<![\w)%-])-)? [$€£]?
      (?:\d{1,3}(?:,\d{3}(?!\d))++|\d++|(?<![\w.])(?=\.\d)) (?:\.\d++|/\d++)? [^\W_]*+
    """,
    re.VERBOSE,
)
_ISO_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
_LOCAL_DATE = re.compile(r"(\d\d?)([/.])(\d\d?)[/.](\d{4})")
_TIME = re.compile(r"(\d\d?)(?:[:.](\d\d))? ?([ap])\.?m\.?|(\d\d?):(\d\d)")
_NUMBER = re.compile(r"(-?\d*\.?\d+)(?:/([1-9]\d*))?([^\W\d]*)")
_NUMBER_FORMATTING = str.maketrans("", "", "," + CURRENCY_SIGNS)
_CLAUSE_SEPARATORS = frozenset(",;:=")
_SUFFIX_SCALES = {"k": 10**3, "K": 10**3, "M": 10**6, "bn": 10**9}
_SYMBOL_WORDS = {
    "%": "percent",
    "per cent": "percent",
    "&": "and",
    "noon": "12:00",
    "midday": "12:00",
    "midnight": "0:00",
}


def parse_terms(text: str) -> list[Term]:
    tokens = _TOKEN.findall(text)
    if max(map(len, tokens), default=0) > _MAX_CACHED_TOKEN_LENGTH:
        terms = [term for token in tokens for term in _parse_token(token)]
    else:
        terms = list(chain.from_iterable(map(_parse_short_token, tokens)))
    starts = [index for index, term in enumerate(terms) if term.kind in VALUE_KINDS]
    merged: list[Term] = []
    consumed = 0
    for start in starts:
        if start >= consumed:
            merged += terms[consumed:start]
            value, consumed = _parse_value(terms, start)
            if value.kind is TermKind.NUMBER and _has_trailing_sign(merged):
                value = _make_number_term(Decimal(value.key).copy_negate(), merged.pop().spelling)
            merged.append(value)
    return merged + terms[consumed:]


def _has_trailing_sign(terms: list[Term]) -> bool:
    """Return whether `terms` ends in a unary minus, as in "it is minus 3" but not "5 apples minus 3"."""
    if not terms or terms[-1].key not in ("minus", "negative"):
        return False
    return len(terms) == 1 or terms[-2].kind not in CONTENT_KINDS


def stem_word(word: str) -> str:
    return str(Stemmer("english", 0).stemWord(word))


def stem_words(words: frozenset[str]) -> frozenset[str]:
    return frozenset(map(stem_word, words))


def _parse_token(token: str) -> tuple[Term, ...]:
    if len(token) > _MAX_CACHED_TOKEN_LENGTH:
        return (_make_term(TermKind.WORD, token.casefold(), token),)
    return _parse_short_token(token)


@lru_cache(maxsize=1 << 15)
def _parse_short_token(token: str) -> tuple[Term, ...]:
    token = _SYMBOL_WORDS.get(token.lower(), token)
    if token[0].isalpha():
        return (_parse_word(token),)
    if token[-1] in ".!?\n" and not token[0].isdigit():
        return (_make_term(TermKind.SENTENCE_END, ".", token),)
    if token in _CLAUSE_SEPARATORS:
        return (_make_term(TermKind.SEPARATOR, token, token),)
    return _parse_date_or_time(token) or _parse_digits(token)


def _parse_word(token: str) -> Term:
    word = token.casefold().replace(".", "")
    if word in lexicon.NEGATIONS or word.endswith("n't"):
        return Term(TermKind.NEGATION, "not" if word.endswith(("n't", "not")) else word, "not", token)
    if word not in lexicon.COPULAS:
        word = word.removesuffix("'s")
    if value := _parse_value_word(word, token):
        return value
    if word.partition("'")[0] in lexicon.FUNCTION_WORDS:
        return _make_term(TermKind.FUNCTION, word, token)
    return Term(TermKind.CAPITALISED if token[0].isupper() else TermKind.WORD, word, stem_word(word), token)


def _parse_value_word(word: str, token: str) -> Term | None:
    if word in lexicon.MONTHS and token[0].isupper():
        return _make_term(TermKind.MONTH, f"month {lexicon.MONTHS[word]}", token)
    if word.removesuffix("s") in lexicon.WEEKDAYS:
        return _make_term(TermKind.WEEKDAY, word.removesuffix("s"), token)
    if word in lexicon.ORDINALS:
        return _make_term(TermKind.ORDINAL, f"{lexicon.ORDINALS[word]}th", token)
    number = lexicon.CARDINALS.get(word, lexicon.SCALES.get(word))
    return None if number is None else _make_number_term(Decimal(number), token)


def _parse_date_or_time(token: str) -> tuple[Term, ...]:
    if iso := _ISO_DATE.fullmatch(token):
        return _make_date_term(int(iso[2]), int(iso[3])), _make_number_term(Decimal(iso[1]), iso[1])
    if local := _LOCAL_DATE.fullmatch(token):
        month, day = int(local[1]), int(local[3])
        if month > 12 or local[2] == ".":
            month, day = day, month
        return _make_date_term(month, day), _make_number_term(Decimal(local[4]), local[4])
    if time := _TIME.fullmatch(token.lower()):
        hour = int(time[4]) if time[4] else int(time[1]) % 12 + 12 * (time[3] == "p")
        return (_make_term(TermKind.TIME, f"{hour}:{time[5] or time[2] or '00'}", token),)
    return ()


def _parse_digits(token: str) -> tuple[Term, ...]:
    parts = _NUMBER.fullmatch(token.translate(_NUMBER_FORMATTING))
    if not parts:
        return (_make_term(TermKind.WORD, token.casefold(), token),)
    number = Decimal(parts[1]) / Decimal(parts[2]) if parts[2] else Decimal(parts[1])
    suffix = parts[3]
    if suffix.lower() in ("st", "nd", "rd", "th"):
        return (_make_term(TermKind.ORDINAL, f"{number}th", token),)
    if suffix in _SUFFIX_SCALES:
        return (_make_number_term(number * _SUFFIX_SCALES[suffix], token),)
    term = _make_number_term(number, token)
    return (term, _parse_word(suffix)) if suffix else (term,)


def _parse_value(terms: list[Term], start: int) -> tuple[Term, int]:
    """Parse the value at `terms[start]`, which may span several terms. Return it and its end index."""
    first = terms[start]
    if first.kind is TermKind.MONTH:
        day, end = _parse_number(terms, start + 1 + (_get_key(terms, start + 1) == "the"))
        if day and _is_day(day):
            return _make_date_term(_get_month_number(first), int(day.key.removesuffix("th"))), end
        return first, start + 1
    number, end = _parse_number(terms, start)
    if not number:
        return first, start + 1
    month_index = end + (number.kind is TermKind.ORDINAL and _get_key(terms, end) == "of")
    if _is_day(number) and _get_key(terms, month_index).startswith("month "):
        return _make_date_term(
            _get_month_number(terms[month_index]), int(number.key.removesuffix("th"))
        ), month_index + 1
    return number, end


def _parse_number(terms: list[Term], start: int) -> tuple[Term | None, int]:
    """Parse a multi-term number such as "two hundred and five", "twenty-first" or "1.5 million"."""
    if start >= len(terms) or terms[start].kind not in (TermKind.NUMBER, TermKind.ORDINAL):
        return None, start
    first = terms[start]
    if first.kind is TermKind.ORDINAL:
        return first, start + 1
    total, group = Decimal(0), Decimal(first.key)
    limit = _get_addend_limit(first.spelling.lower())
    end = start + 1
    while end < min(len(terms), start + 12):
        index = end + (limit >= 100 and terms[end].key == "and" and end + 1 < len(terms))
        word = terms[index].spelling.lower()
        if word in lexicon.SCALES and index == end:
            group *= lexicon.SCALES[word]
            if lexicon.SCALES[word] >= 1000:
                total, group = total + group, Decimal(0)
        elif 0 < lexicon.CARDINALS.get(word, 0) < limit:
            group += lexicon.CARDINALS[word]
        elif limit == 10 and lexicon.ORDINALS.get(word, limit) < limit:
            return _make_term(TermKind.ORDINAL, f"{total + group + lexicon.ORDINALS[word]}th", word), end + 1
        else:
            break
        limit, end = _get_addend_limit(word), index + 1
    return (first if end == start + 1 else _make_number_term(total + group, first.spelling + "…")), end


def _get_addend_limit(word: str) -> int:
    """Return the exclusive limit of a number word that may follow: 10 after "forty", 100 after "hundred"."""
    if lexicon.SCALES.get(word, 0) >= 100:
        return 100
    return 10 if lexicon.CARDINALS.get(word, 0) >= 20 else 0


def _get_key(terms: list[Term], index: int) -> str:
    return terms[index].key if index < len(terms) else ""


def _is_day(term: Term) -> bool:
    digits = term.key.removesuffix("th")
    return digits.isdecimal() and 1 <= int(digits) <= 31


def _get_month_number(term: Term) -> int:
    return int(term.key.removeprefix("month "))


def _make_date_term(month: int, day: int) -> Term:
    return _make_term(TermKind.DATE, f"{month}/{day}", "")


def _make_number_term(number: Decimal, spelling: str) -> Term:
    digits = f"{number:f}" if number else "0"
    return _make_term(TermKind.NUMBER, digits.rstrip("0").rstrip(".") if "." in digits else digits, spelling)


def _make_term(kind: TermKind, key: str, spelling: str) -> Term:
    return Term(kind, key, key, spelling)
