"""Evaluates family templates in Jinja's sandbox, restricted to expressions and `if`, with a work budget.

With no loop, call or attribute access, a template can only pass JSON values through the listed filters.
Error messages contain only fixed text and identifiers, since a family may be a holdout.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from gate_core.json_limits import is_nested_deeper
from gate_core.recursion import reserve_frames
from gate_core.user_input import suggest_name
from prompt_bank.filters import FILTERS, MAX_VALUE_SIZE
from prompt_bank.seeds import SeededRandom

MAX_NUMBER = 10**15
MAX_PROCESSED_BYTES = 1_000_000
MAX_TEMPLATE_DEPTH = 90
MAX_VALUE_DEPTH = 128

_RESULT = "result"
_SANDBOX = "the sandbox"  # Not an identifier, so no template can reference it.
_TOO_LARGE = f"a value is larger than the limit of {MAX_VALUE_SIZE:,} bytes"
_TOO_MANY_DIGITS = "a number has more than 15 digits"
_TOO_COMPLEX = f"the template is too complex (over {MAX_TEMPLATE_DEPTH} levels); split it into derived values"
_FRAMES_PER_LEVEL = 20
_DEPTH_CHANGE = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
_ALLOWED_NODES = (
    *(nodes.Output, nodes.If, nodes.CondExpr, nodes.Literal, nodes.Pair, nodes.Name),
    *(nodes.Getitem, nodes.Getattr, nodes.Slice, nodes.Filter, nodes.Keyword, nodes.Concat),
    *(nodes.Add, nodes.Sub, nodes.Mul, nodes.FloorDiv, nodes.Mod, nodes.Neg),
    *(nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.Not),
)


class TemplateError(Exception):
    """An invalid template. The message quotes none of the template's text."""


class Sandbox:
    """Evaluates the templates of one case."""

    def __init__(self, seed: bytes) -> None:
        self.seed = seed
        self._processed_bytes = 0

    def charge(self, value: Any) -> Any:  # noqa: ANN401
        """Count `value` against the limits and return it. Raise `TemplateError` at the first exceeded limit."""
        size, pending = 0, [value]
        while pending:
            item = pending.pop()
            size += 2
            if isinstance(item, str):
                size += len(item.encode())
            elif isinstance(item, list | tuple):
                pending += item
            elif isinstance(item, dict):
                pending += item.items()
            elif item is not None and not abs(item) < MAX_NUMBER:
                raise TemplateError(_TOO_MANY_DIGITS)
            if size > MAX_VALUE_SIZE:
                raise TemplateError(_TOO_LARGE)
        if size > 2 * MAX_VALUE_DEPTH and is_nested_deeper(value, MAX_VALUE_DEPTH):
            raise TemplateError(f"a value is nested more than {MAX_VALUE_DEPTH} levels deep")
        self._processed_bytes += size
        if self._processed_bytes > MAX_PROCESSED_BYTES:
            raise TemplateError(f"one case processes over {MAX_PROCESSED_BYTES:,} bytes; simplify the family")
        return value

    def evaluate_template(self, template: Template, values: Mapping[str, Any]) -> Any:  # noqa: ANN401
        try:
            return self.charge(template.evaluate({**values, _SANDBOX: self}))
        except ZeroDivisionError:
            raise TemplateError("division by zero") from None
        except LookupError:
            raise TemplateError("key or index not found in the value") from None
        except OverflowError:
            raise TemplateError(_TOO_LARGE) from None
        except TypeError, ValueError, AttributeError, jinja2.TemplateError:
            raise TemplateError("invalid operand type or value for a filter or operator") from None


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("+", "*", "%"))

    def getitem(self, obj: Any, argument: Any) -> Any:  # noqa: ANN401
        return obj[argument]

    def getattr(self, obj: Any, attribute: str) -> Any:  # noqa: ANN401
        return obj[attribute]

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:  # noqa: ANN401
        if operator != "+" and not (isinstance(left, int | float) and isinstance(right, int | float)):
            raise TemplateError(f"`{operator}` requires numeric operands")
        return context[_SANDBOX].charge(super().call_binop(context, operator, left, right))


def _limit_filter(function: Callable[..., Any]) -> Callable[..., Any]:
    @jinja2.pass_context
    def call_filter(context: Context, *arguments: object, **options: object) -> object:
        charge = context[_SANDBOX].charge
        charge((arguments, options))
        return charge(function(*arguments, **options))

    return call_filter


@jinja2.pass_context
def _shuffle_items(context: Context, items: list[object]) -> list[object]:
    sandbox = context[_SANDBOX]
    return SeededRandom(sandbox.seed, "shuffle").sample(sandbox.charge(items), len(items))


def _validate_scalar(value: object) -> object:
    if isinstance(value, list | tuple | dict):
        raise TemplateError("cannot interpolate a list or table; apply `join`, `series` or `json`")
    return value


_ENVIRONMENT = _Environment(undefined=jinja2.StrictUndefined, finalize=_validate_scalar, optimized=False)
_ENVIRONMENT.globals.clear()
_ENVIRONMENT.filters = {name: _limit_filter(function) for name, function in FILTERS.items()}
_ENVIRONMENT.filters["shuffle"] = _shuffle_items


@dataclass(frozen=True)
class Template:
    names: tuple[str, ...]
    evaluate: Callable[[dict[str, Any]], Any]


def is_template(text: str) -> bool:
    return "{{" in text or "{%" in text


@lru_cache(maxsize=8192)
def compile_template(text: str) -> Template:
    """Compile `text`. A template that is exactly one `{{ expression }}` preserves the type of its value."""
    if len(text.encode()) > MAX_VALUE_SIZE:
        raise TemplateError(_TOO_LARGE)
    try:
        with reserve_frames(_FRAMES_PER_LEVEL * MAX_TEMPLATE_DEPTH):
            tree = _ENVIRONMENT.parse(text)
            _check_depth(text, tree)
            return Template(_validate_syntax_tree(tree), _build_evaluator(tree))
    except jinja2.TemplateSyntaxError as error:
        message = f"syntax error in line {error.lineno} of the template; check its braces, quotes and `endif`"
        raise TemplateError(message) from None
    except (
        RecursionError,
        SyntaxError,
        ValueError,
    ):  # Jinja or Python hit its own limit before `_check_depth`.
        raise TemplateError(_TOO_COMPLEX) from None


def _check_depth(text: str, tree: nodes.Template) -> None:
    level: list[nodes.Node] = [tree]
    for _ in range(MAX_TEMPLATE_DEPTH):
        if not (level := [child for node in level for child in node.iter_child_nodes()]):
            break
    # Redundant parentheses make the parser recurse, but leave no node.
    operators = (value for _, kind, value in _ENVIRONMENT.lex(text) if kind == "operator")
    depths = accumulate(_DEPTH_CHANGE.get(operator, 0) for operator in operators)
    if level or ("(" in text and max(depths, default=0) > MAX_TEMPLATE_DEPTH):
        raise TemplateError(_TOO_COMPLEX)


def _validate_syntax_tree(tree: nodes.Template) -> tuple[str, ...]:
    names = []
    for node in tree.find_all(nodes.Node):
        if not isinstance(node, _ALLOWED_NODES):
            node_type = type(node).__name__
            raise TemplateError(f"`{node_type}` is not allowed; use values, filters, `if` and + - * // % ~")
        match node:
            case nodes.Name(name=name):
                names.append(name)
            case nodes.Const(value=int() | float() as number) if number >= MAX_NUMBER:
                raise TemplateError(_TOO_MANY_DIGITS)
            case nodes.CondExpr(expr2=None):
                node.expr2 = nodes.Const("", lineno=node.lineno)
            case nodes.Filter(name=name) if name not in _ENVIRONMENT.filters:
                suggestion = suggest_name(name, frozenset(_ENVIRONMENT.filters))
                raise TemplateError(f"unknown filter `{name}`; {suggestion}")
    return tuple(dict.fromkeys(names))


def _build_evaluator(tree: nodes.Template) -> Callable[[dict[str, Any]], Any]:
    match tree.body:
        case [nodes.Output(nodes=[nodes.Name(name=name)])]:
            return lambda values: values[name]
        case [nodes.Output(nodes=[expression])] if not isinstance(expression, nodes.TemplateData):
            tree.body = [nodes.Assign(nodes.Name(_RESULT, "store"), expression, lineno=1)]
            template = _ENVIRONMENT.from_string(tree)
            return lambda values: getattr(template.make_module(values), _RESULT)
        case _:
            return _ENVIRONMENT.from_string(tree).render
