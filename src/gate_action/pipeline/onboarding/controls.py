"""Infer the selectors of a page's controls from its HTML."""

import json
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from gate_action.formats.project_config import UiConfig

_SETTING_PATTERNS = {
    "max_tokens": r"max.?(new.?)?tok|token.?limit|length|n.?predict|tokens",
    "temperature": r"temp",
    "top_k": r"top.?k",
    "top_p": r"top.?p",
    "seed": r"seed",
}
_PROMPT = r"prompt|message|question|input|query"
_SUBMIT = r"generate|send|submit|ask|run|continue|complete"
_NEW_CHAT = r"new.?(chat|conversation)"
_OUTPUT = r"response|answer|output|result|reply|completion"
_TRANSCRIPT = r"conversation|transcript|messages|chat|history"
_TEXT_CONTAINER_TAGS = "div pre p output ol ul section article span code blockquote"
_CSS_IDENTIFIER = re.compile(r"[A-Za-z_][\w-]*")


@dataclass
class HtmlElement:
    tag: str
    attributes: dict[str, str]
    text: str = ""
    is_empty: bool = True

    def has_matching_name(self, pattern: str) -> bool:
        names = [self.attributes.get(key, "") for key in ("id", "name", "class", "aria-label")]
        names.append(self.text if self.tag == "button" else "")
        return bool(re.search(pattern, " ".join(names), re.IGNORECASE))

    @property
    def kind(self) -> str:
        return self.attributes.get("type", "text").lower() if self.tag == "input" else self.tag

    @property
    def selector(self) -> str:
        for key in ("id", "name"):
            if value := self.attributes.get(key):
                if key == "id" and _CSS_IDENTIFIER.fullmatch(value):
                    return f"#{value}"
                return f"{self.tag}[{key}={json.dumps(value, ensure_ascii=False)}]"
        classes = filter(_CSS_IDENTIFIER.fullmatch, self.attributes.get("class", "").split())
        return ".".join([self.tag, *classes])


@dataclass
class ElementParser(HTMLParser):
    elements: list[HtmlElement] = field(default_factory=list)
    _current_element: HtmlElement | None = None

    def __post_init__(self) -> None:
        super().__init__()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._current_element:
            self._current_element.is_empty = False
        self._current_element = HtmlElement(tag, {name: value or "" for name, value in attrs})
        self.elements.append(self._current_element)

    def handle_endtag(self, tag: str) -> None:  # noqa: ARG002
        self._current_element = None

    def handle_data(self, data: str) -> None:
        if self._current_element:
            self._current_element.text += data.strip()

    def find_elements(self, *kinds: str) -> list[HtmlElement]:
        return [element for element in self.elements if element.kind in kinds]


def _filter_by_name(elements: list[HtmlElement], pattern: str) -> list[HtmlElement]:
    return [element for element in elements if element.has_matching_name(pattern)]


def find_controls(parser: ElementParser) -> dict[str, str]:
    """Return the `[ui]` selector of each detected control that the default selector does not match."""
    fields = parser.find_elements("textarea") or parser.find_elements("text", "search")
    buttons = parser.find_elements("button", "submit")
    numbers = parser.find_elements("number", "range")
    candidates = {
        "prompt": _filter_by_name(fields, rf"^(?!.*system).*({_PROMPT})") + fields,
        "submit": _filter_by_name(buttons, _SUBMIT) + buttons,
        "new_chat": _filter_by_name(buttons, _NEW_CHAT),
        **{name: _filter_by_name(numbers, pattern) for name, pattern in _SETTING_PATTERNS.items()},
    }
    selectors_by_key = {
        key: [element.selector for element in elements] for key, elements in candidates.items()
    }
    selectors_by_key["output"] = _find_output_selectors(parser)
    defaults = UiConfig().model_dump() | UiConfig().get_setting_selectors()
    return {
        key: selectors[0]
        for key, selectors in selectors_by_key.items()
        if selectors and defaults[key] not in selectors
    }


def _find_output_selectors(parser: ElementParser) -> list[str]:
    containers = [
        element
        for element in parser.find_elements(*_TEXT_CONTAINER_TAGS.split())
        if element.is_empty and element.selector != element.tag
    ]
    lists = [
        element
        for element in containers
        if element.tag in ("ol", "ul") or element.has_matching_name(_TRANSCRIPT)
    ]
    single = [element for element in containers if element not in lists]
    return [
        *(element.selector for element in _filter_by_name(single, _OUTPUT)),
        *(f"{element.selector} > *" for element in lists),
        *(element.selector for element in single if not element.text),
    ]
