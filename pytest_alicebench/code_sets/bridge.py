"""Lets tests in one sandbox use the objects of another. Data is copied, and anything else gets a stand-in."""

import builtins
import marshal
import operator
from collections import namedtuple
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

# Marks a tuple that stands for something which is not plain data.
MARK = "\0bridge"
# Values that travel as text: their module, and the method that reads them back.
TEXTUAL = {
    "Decimal": ("decimal", "__call__"),
    "Fraction": ("fractions", "__call__"),
    "PosixPath": ("pathlib", "__call__"),
    "date": ("datetime", "fromisoformat"),
    "datetime": ("datetime", "fromisoformat"),
    "time": ("datetime", "fromisoformat"),
}
UNARY = ("bool", "len", "iter", "next", "str", "repr", "hash", "int", "float")
COMPARISONS = ("eq", "lt", "le", "gt", "ge")
OPERATORS = ("call", "getitem", "setitem", "delitem", "contains", "neg", "add", "sub", "mul", "or_", "and_")
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(builtins, name) for name in (*UNARY, "getattr", "setattr")},
    **{name: getattr(operator, name) for name in (*COMPARISONS, *OPERATORS)},
    "enter": lambda target: target.__enter__(),
    "exit": lambda target, kind, error, _: target.__exit__(kind, error, None),
    "instancecheck": lambda kind, value: isinstance(value, kind),
}


class StandIn:
    """An object of the other side. It never equals plain data, whatever its own `__eq__` would say."""

    def __init__(self, peer: "Peer") -> None:
        vars(self)["_peer_"] = peer

    def __getattr__(self, name: str) -> Any:
        return self._peer_.ask("getattr", self, name)


def forwarded(operation: str) -> Callable[..., Any]:
    def method(self: StandIn, /, *arguments: Any, **keywords: Any) -> Any:
        if operation in COMPARISONS and not isinstance(arguments[0], StandIn):
            return NotImplemented
        return self._peer_.ask(operation, self, *arguments, **keywords)

    return method


for _operation in OPERATIONS.keys() - {"getattr"}:
    setattr(StandIn, f"__{_operation.rstrip('_')}__", forwarded(_operation))


def snapshot(value: Any) -> bytes | None:
    """Bytes that change when the value does. None unless it is built of exact built-in types."""
    with suppress(ValueError):
        return marshal.dumps(value, 2)
    return None


def write_tree(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


class Peer:
    """One end. `exchange` sends a message and waits for the next; `perform` does what the other end asks."""

    def __init__(self, exchange: Callable[[Any], Any], perform: Callable[..., Any]) -> None:
        self.exchange, self.perform = exchange, perform
        self.lent: dict[int, Any] = {}
        self.borrowed: dict[int, Any] = {}
        self.handles: dict[int, int] = {}

    def ask(self, operation: str, /, *arguments: Any, **keywords: Any) -> Any:
        kind, result, changed = self.serve(self.send("ask", operation, (arguments, keywords)))
        for index, content in changed:
            arguments[index].clear()
            (arguments[index].extend if isinstance(content, list) else arguments[index].update)(content)
        if kind == "return":
            return result
        # Let out anywhere else, it would quietly end a test's loop.
        if isinstance(result, StopIteration) and operation != "next":
            raise RuntimeError("the call raised StopIteration")
        raise result

    def serve(self, message: Any) -> Any:
        """Answer requests until a result arrives."""
        while True:
            plain, body = message
            kind, operation, given = body = body if plain else self.unpack(body)
            if kind != "ask":
                return body
            arguments, keywords = given
            mutable = {
                index: (value, snapshot(value) or snapshot(self.pack(value)))
                for index, value in enumerate(arguments)
                if type(value) in (list, dict, set)
            }
            try:
                outcome = "return", self.perform(operation, *arguments, **keywords)
            except Exception as error:
                outcome = "raise", error
            changed = [
                (index, value)
                for index, (value, was) in mutable.items()
                if was != (snapshot(value) or snapshot(self.pack(value)))
            ]
            message = self.send(*outcome, changed)

    def send(self, *body: Any) -> Any:
        return self.exchange((True, body) if snapshot(body) else (False, self.pack(body)))

    def pack(self, value: Any) -> Any:
        kind = type(value)
        if id(value) in self.handles:
            return MARK, "yours", self.handles[id(value)]
        if value is None or isinstance(value, str | int | float | bytes | bytearray):
            return value
        if isinstance(value, dict):
            return {self.pack(key): self.pack(item) for key, item in value.items()}
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return MARK, "named", self.pack_named(kind), self.pack(list(value))
        for container in (list, tuple, set, frozenset):
            if isinstance(value, container):
                return container([self.pack(item) for item in value])
        if TEXTUAL.get(kind.__name__, ("",))[0] == kind.__module__:
            return MARK, "text", kind.__name__, str(value)
        if (kind.__module__, kind.__name__) == ("datetime", "timedelta"):
            return MARK, "span", value.days, value.seconds, value.microseconds
        if isinstance(value, BaseException):
            given = value.__reduce__()[1] if kind.__module__ == "builtins" else (str(value),)
            computed = [name for name in dir(kind) if isinstance(getattr(kind, name, None), property)]
            attributes = vars(value) | {name: getattr(value, name, None) for name in computed}
            return MARK, "error", self.pack(kind), self.pack(given), self.pack(attributes)
        self.lent[id(value)] = value
        if isinstance(value, type) and issubclass(value, BaseException):
            if value.__module__ == "builtins":
                return MARK, "built-in error", value.__name__
            bases = tuple(base for base in value.__bases__ if issubclass(base, BaseException))
            return MARK, "error class", id(value), value.__name__, self.pack(bases)
        return MARK, "mine", id(value)

    def pack_named(self, kind: Any) -> Any:
        if id(kind) in self.handles:
            return self.pack(kind)
        # The positive handle is for the class's own stand-in.
        self.lent[-id(kind)] = kind
        return MARK, "named class", -id(kind), kind._fields

    def unpack(self, value: Any) -> Any:
        """Safe on a hostile message: it builds data, stand-ins and ordinary exceptions, and nothing else."""
        if isinstance(value, dict):
            return {self.unpack(key): self.unpack(item) for key, item in value.items()}
        if isinstance(value, tuple) and value[:1] == (MARK,):
            return self.rebuild(*map(self.unpack, value[1:]))
        if isinstance(value, list | tuple | set | frozenset):
            return type(value)([self.unpack(item) for item in value])
        return value

    def rebuild(self, *parts: Any) -> Any:
        match parts:
            case "yours", handle:
                return self.lent[handle]
            case "mine", handle:
                return self.borrow(handle, lambda: StandIn(self))
            case "named class", handle, fields:
                methods = {"__slots__": (), "__getattr__": lambda it, name: self.ask("getattr", it, name)}
                return self.borrow(
                    handle, lambda: type("Named", (namedtuple("Named", fields, rename=True),), methods)
                )
            case "named", kind, items:
                return tuple.__new__(kind, items)
            case "text", name, text:
                module, reader = TEXTUAL[name]
                kind = getattr(import_module(module), name)
                return kind(text) if reader == "__call__" else getattr(kind, reader)(text)
            case "span", *lengths:
                return import_module("datetime").timedelta(*lengths)
            case "built-in error", name:
                kind = getattr(builtins, name)
                return kind if issubclass(kind, Exception) else Exception
            case "error class", handle, name, bases if all(map(is_error_class, bases)):
                return self.borrow(handle, lambda: type(name, bases, {"__str__": Exception.__str__}))
            case "error", kind, given, attributes if is_error_class(kind):
                try:
                    error = kind(*given)
                except TypeError:  # A subclass sends only its message, and its base may ask for more.
                    error = kind.__new__(kind)
                    error.args = given
                vars(error).update({name: item for name, item in attributes.items() if name[:1] != "_"})
                return error
        raise ValueError("an unreadable message")

    def borrow(self, handle: int, make: Callable[[], Any]) -> Any:
        if handle not in self.borrowed:
            self.borrowed[handle] = make()
            self.handles[id(self.borrowed[handle])] = handle
        return self.borrowed[handle]


def is_error_class(kind: Any) -> bool:
    return type(kind) is type and issubclass(kind, Exception)
