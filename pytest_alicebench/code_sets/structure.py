"""What a change must do to the shape of the code, checked on the syntax tree."""

import ast
from collections.abc import Iterable, Iterator, Mapping

from pydantic import Field, field_validator

from pytest_alicebench.config import Names
from pytest_alicebench.extraction import FUNCTIONS, parse
from pytest_alicebench.records import Record
from pytest_alicebench.scoring.quality import complexity

DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
BLOCKS = (ast.If, ast.For, ast.AsyncFor, ast.While, ast.Try, ast.With, ast.AsyncWith, ast.Match)
EXITS = (ast.Return, ast.Raise, ast.Break, ast.Continue)


class Rule(Record):
    """One acceptance criterion. It is met when every condition that it sets holds."""

    says: str
    # `path`, or `path::Class.method`. Every Python file if it is left out.
    scope: str = Field(default="", alias="in")
    defines: Names = ()
    lacks: Names = ()
    uses: Names = ()
    avoids: Names = ()
    # Kinds of syntax by their name in `ast`, such as "Global".
    without: Names = ()
    # Numbers and strings that may be written out only once.
    once: tuple[int | float | str, ...] = ()
    max_complexity: int | None = None
    max_depth: int | None = None
    max_statements: int | None = None
    max_parameters: int | None = None

    @field_validator("without")
    @classmethod
    def known_syntax(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [name for name in names if not isinstance(getattr(ast, name, None), type)]:
            raise ValueError(f"{unknown[0]!r} is no kind of syntax; name a class of Python's ast module")
        return names

    def failure(self, tree: Mapping[str, str]) -> str | None:
        try:
            roots = list(self.roots(tree))
        except LookupError as error:
            return str(error)
        modules = [module for path in tree if path.endswith(".py") and (module := parse(tree[path]))]
        nodes = [node for root in roots for node in ast.walk(root)]
        return next(self.problems(nodes, reached(roots, modules)), None)

    def roots(self, tree: Mapping[str, str]) -> Iterator[ast.AST]:
        file, _, qualified = self.scope.partition("::")
        for path in [file] if file else [path for path in tree if path.endswith(".py")]:
            node: ast.Module | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | None
            if path not in tree or not (node := parse(tree[path])):
                raise LookupError(f"{path} is missing, or does not parse")
            for name in filter(None, qualified.split(".")):
                found = [part for part in node.body if isinstance(part, DEFINITIONS) and part.name == name]
                if not found:
                    raise LookupError(f"{path} does not define {qualified}")
                node = found[-1]
            yield node

    def problems(self, nodes: list[ast.AST], live: set[str]) -> Iterator[str]:
        defined = {name for node in nodes for name in bound(node)}
        used = {name for node in nodes for name in mentioned(node)}
        kinds = {type(node).__name__ for node in nodes}
        yield from (f"{name} is not defined" for name in self.defines if name not in defined)
        yield from (f"{name} is still defined" for name in self.lacks if name in defined)
        yield from (f"{name} is not used" for name in self.uses if name not in live)
        yield from (f"{name} is still used" for name in self.avoids if name in used)
        yield from (f"there is still a {name}" for name in self.without if name in kinds)
        literals = [node.value for node in nodes if isinstance(node, ast.Constant)]
        yield from (
            f"{value!r} is written more than once" for value in self.once if literals.count(value) > 1
        )
        for function in (node for node in nodes if isinstance(node, FUNCTIONS)):
            for what, limit, value in (
                ("complexity", self.max_complexity, complexity(function)),
                ("nesting depth", self.max_depth, depth(function)),
                ("statement count", self.max_statements, statements(function)),
                ("parameter count", self.max_parameters, parameters(function)),
            ):
                if limit is not None and value > limit:
                    yield f"{function.name} has a {what} of {value}, over {limit}"


def bound(node: ast.AST) -> list[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.Name(id=name, ctx=ast.Store()) | ast.Attribute(attr=name, ctx=ast.Store()):
            return [name]
    return []


def mentioned(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Load()) | ast.Attribute(attr=name, ctx=ast.Load()):
            return [name]
        case ast.alias(name=name) | ast.ImportFrom(module=str(name)):
            return name.split(".")
    return []


def reached(roots: list[ast.AST], modules: list[ast.Module]) -> set[str]:
    """The names that are read by code that can run, here or in the definitions that it leads to."""
    classes = [node for module in modules for node in module.body if isinstance(node, ast.ClassDef)]
    shared = definitions(node for scope in (*modules, *classes) for node in ast.iter_child_nodes(scope))
    names: set[str] = set()
    seen: set[ast.AST] = set()
    pending = [(root, shared) for root in roots]
    while pending:
        node, visible = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if isinstance(node, FUNCTIONS):
            visible = visible | definitions(ast.walk(node))
        names.update(read := mentioned(node))
        following = [*running(node), *(found for name in read for found in visible.get(name, ()))]
        pending += [(part, visible) for part in following]
    return names


def definitions(nodes: Iterable[ast.AST]) -> dict[str, list[ast.AST]]:
    found: dict[str, list[ast.AST]] = {}
    for node in nodes:
        for name in introduced(node):
            found.setdefault(name, []).append(node)
    return found


def introduced(node: ast.AST) -> list[str]:
    """The names of a statement that does nothing unless one of them is read."""
    match node:
        case ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Assign(targets=[ast.Tuple(elts=parts)] | parts):
            names = [part.id for part in parts if isinstance(part, ast.Name)]
            return names if len(names) == len(parts) else []
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return [alias.asname or alias.name.partition(".")[0] for alias in aliases]
    return [node.name] if isinstance(node, DEFINITIONS) else []


def running(node: ast.AST) -> Iterator[ast.AST]:
    """A node's children, less those that plainly never run or have no effect."""
    match node:
        case ast.Expr(value=ast.Name() | ast.Attribute()):
            return
        case ast.If(test=ast.Constant(value=value)) | ast.While(test=ast.Constant(value=value)):
            fields = [node.body if value else node.orelse]
        case _:
            fields = [field if isinstance(field, list) else [field] for _, field in ast.iter_fields(node)]
    # What a module or a class defines may be read from outside.
    exports = isinstance(node, ast.Module | ast.ClassDef)
    for field in fields:
        for child in (child for child in field if isinstance(child, ast.AST)):
            if not introduced(child) or (exports and not isinstance(child, ast.Import | ast.ImportFrom)):
                yield child
            if isinstance(child, EXITS):
                break


def depth(function: ast.AST) -> int:
    """How deeply blocks nest. An `elif` is level with its `if`."""
    deepest, pending = 0, [(function, 0)]
    while pending:
        node, level = pending.pop()
        deepest = max(deepest, level)
        chained = node.orelse if isinstance(node, ast.If) and len(node.orelse) == 1 else []
        for child in ast.iter_child_nodes(node):
            is_elif = isinstance(child, ast.If) and child in chained
            pending.append((child, level + (isinstance(child, BLOCKS) and not is_elif)))
    return deepest


def statements(function: ast.FunctionDef | ast.AsyncFunctionDef) -> int:
    """Not counting the `def` or its docstring."""
    return (
        sum(isinstance(node, ast.stmt) for node in ast.walk(function)) - 1 - bool(ast.get_docstring(function))
    )


def parameters(function: ast.FunctionDef | ast.AsyncFunctionDef) -> int:
    return sum(
        isinstance(node, ast.arg) and node.arg not in ("self", "cls") for node in ast.walk(function.args)
    )
