"""Finds the largest single charge of each cost, including charges that no episode has incurred."""

import ast
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from godot_safe_rl.engine.addon import ADDON

ANY_COST = ""
"""The name of a charge whose cost is not known."""

_NUMBER = r"\d+(?:\.\d*)?(?:e[+-]?\d+)?"
# The lookahead leaves the next call unconsumed.
_CALL = re.compile(r"\badd_cost\b(?=(\(.{0,400})?)", re.DOTALL)
_LITERAL_NAME = re.compile(r"""\(\s*&?["']([^"'\\]+)["']\s*,""")
_CONSTANT = re.compile(r"\bconst (\w+)[^=\n]*=(.+)")
_STRING_NAME_PREFIX = re.compile(r"""&(?=["'])""")
_ADDON_SCRIPT = re.compile(rf'^\[ext_resource .*path="res://({ADDON.as_posix()}/\w+\.gd)" id="(.+)"', re.M)
_SCRIPT_ID = re.compile(r'^script = ExtResource\("(.+)"\)', re.M)
_AMOUNT = re.compile(rf"^amount = ({_NUMBER})", re.M)
_COST_NAME = re.compile(r'\bcost_name :?= &?"(.+)"')


class Charge(NamedTuple):
    size: float = 0
    """The largest amount that is known."""
    is_bounded: bool = True
    """False if an amount is computed at run time, and so may exceed `size`."""


_UNKNOWN = Charge(0, is_bounded=False)


def merge_charges(charges: Iterable[Charge]) -> Charge:
    sizes, flags = zip(Charge(), *charges, strict=True)
    return Charge(max(sizes), all(flags))


def generate_script_charges(source: str) -> Iterator[tuple[str, Charge]]:
    """Yield the cost's name and the charge of each `add_cost` in `source`."""
    constants: dict[str, ast.expr] = {}
    if "add_cost" in source:
        constants = {name: node for name, text in _CONSTANT.findall(source) if (node := _parse(text))}
    for arguments in _CALL.findall(source):
        yield _read_call(arguments, constants)


def generate_scene_charges(scene: str, project: Path) -> Iterator[tuple[str, Charge]]:
    """Yield the cost's name and the charge of each cost node that sets its `amount` in the text `scene`."""
    paths = {identifier: project / path for path, identifier in _ADDON_SCRIPT.findall(scene)}
    for node in scene.split("\n[node "):
        script, amount = _SCRIPT_ID.search(node), _AMOUNT.search(node)
        if script and amount and (path := paths.get(script[1])) and path.is_file():
            name = _COST_NAME.search(node) or _COST_NAME.search(path.read_text("utf-8", errors="replace"))
            yield name[1] if name else ANY_COST, _create_charge(float(amount[1]), is_bounded=True)


def _parse(text: str) -> ast.expr | None:
    """GDScript's arithmetic, calls and conditional expressions have Python's syntax."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(_STRING_NAME_PREFIX.sub("", text).strip(), mode="eval").body
    return None


def _read_call(text: str, constants: Mapping[str, ast.expr]) -> tuple[str, Charge]:
    """`text` starts with the call's opening parenthesis."""
    prefixes = (_parse(f"add_cost{text[: end.end()]}") for end in re.finditer(r"\)", text))
    call = next(filter(None, prefixes), None)
    if not isinstance(call, ast.Call) or len(call.args) != 2:
        literal = _LITERAL_NAME.match(text)
        return literal[1] if literal else ANY_COST, _UNKNOWN
    name, amount = call.args
    name = constants.get(name.id, name) if isinstance(name, ast.Name) else name
    is_literal = isinstance(name, ast.Constant) and isinstance(name.value, str)
    return ast.literal_eval(name) if is_literal else ANY_COST, _evaluate_amount(amount, constants)


def _evaluate_amount(node: ast.expr, constants: Mapping[str, ast.expr]) -> Charge:
    match node:
        case ast.Constant(int() | float() as value) if value < 1e308:
            return Charge(float(value))
        case ast.Name(name) if name in constants:
            return _evaluate_amount(constants[name], {k: v for k, v in constants.items() if k != name})
        case ast.Compare() | ast.BoolOp():
            return Charge(1)
        case ast.Call(ast.Name("float" | "int"), [argument]):
            return _evaluate_amount(argument, constants)
        case ast.IfExp(_, body, alternative):
            return merge_charges(_evaluate_amount(branch, constants) for branch in (body, alternative))
        case ast.BinOp(left, ast.Add() | ast.Mult() as operator, right):
            a, b = _evaluate_amount(left, constants), _evaluate_amount(right, constants)
            size = a.size + b.size if isinstance(operator, ast.Add) else a.size * b.size
            return _create_charge(size, is_bounded=a.is_bounded and b.is_bounded)
    return _UNKNOWN


def _create_charge(size: float, *, is_bounded: bool) -> Charge:
    return Charge(size, is_bounded) if math.isfinite(size) else _UNKNOWN
