"""Finds the code in a chat model's reply. It is parsed here, and never run."""

import ast
import builtins
import re
import textwrap
import threading
import warnings
from collections.abc import Iterator

from pytest_alicebench import reply_text

MAX_BLOCK_CHARS = 200_000
MAX_BLOCKS = 100
MAX_CUTS = 20
CODE_STARTS = re.compile(r"^(?:(?:def|class|import) \w|from [\w.]+ import |@\w)", re.MULTILINE)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom)
DEMO_NAMES = {"print", "input", "__name__", "doctest", "unittest"}
# Neither the parser nor the warning filters are safe across threads.
PARSING = threading.Lock()


def extract(reply: str, stub: str, entry: str) -> tuple[str, ...]:
    """Sources to run in order, the last being the reply's own code. None if it has no code for `entry`."""
    answer = reply_text.spoken(reply.replace("\r\n", "\n"))
    blocks = fenced(answer)[-MAX_BLOCKS:]
    unfenced = [answer, *(answer[start.start() :] for start in [CODE_STARTS.search(answer)] if start)]
    for texts in (blocks, unfenced[::-1] if parse(answer) is None else [answer]):
        modules = [code for text in texts if (code := leading_code(textwrap.dedent(text)))]
        if answers := [code for code in modules if defines(code[1], entry)]:
            others = [tree for _, tree in modules if texts is blocks and not defines(tree, entry)]
            source, tree = answers[-1]
            kept = without_demos(tree.body, entry)
            own = source if len(kept) == len(tree.body) else unparse(kept)
            # The prompt's imports and helpers come first, so that a reply need not repeat them.
            context = (stub,) if parse(stub) else ()
            return (*context, "\n".join([*support(others, entry), own]))
    for text in reversed([text for text in blocks or [answer] if f"def {entry}(" not in text]):
        for body in bodies(text):
            if (code := leading_code(stub + body)) and continues(code[1], entry):
                return (unparse(without_demos(code[1].body, entry)),)
    # Broken code is run as it stands, so that the verdict names the syntax error.
    return tuple(text for text in blocks or unfenced if f"def {entry}(" in text and not parse(text))[-1:]


def fenced(text: str) -> list[str]:
    return [block.code for block in reply_text.blocks(text)]


def try_parse(source: str) -> ast.Module | int:
    """The tree, or else the line of the error."""
    if len(source) > MAX_BLOCK_CHARS:
        return 0
    with PARSING, warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except SyntaxError as error:
            return error.lineno or 0
        except (ValueError, RecursionError, MemoryError):
            return 0


def parse(source: str) -> ast.Module | None:
    return tree if isinstance(tree := try_parse(source), ast.Module) else None


def leading_code(source: str) -> tuple[str, ast.Module] | None:
    """The source, less any prose that follows it. A function is never cut short."""
    for _ in range(MAX_CUTS):
        if isinstance(found := try_parse(source), ast.Module):
            return source, found
        lines = source.split("\n")
        if not 1 < found <= len(lines) or lines[found - 1][:1].isspace():
            break
        source = "\n".join(lines[: found - 1])
    return None


def unparse(statements: list[ast.stmt]) -> str:
    try:
        return "\n".join(map(ast.unparse, statements))
    except (RecursionError, ValueError):
        return ""


def names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, use)}


def binds(statement: ast.stmt, entry: str) -> bool:
    if isinstance(statement, FUNCTIONS):
        return statement.name == entry
    return isinstance(statement, ast.Assign | ast.AnnAssign) and entry in names(statement, ast.Store)


def is_stub(statement: ast.stmt) -> bool:
    return isinstance(statement, FUNCTIONS) and all(
        isinstance(part, ast.Pass) or (isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant))
        for part in statement.body
    )


def defines(tree: ast.Module, entry: str) -> bool:
    """Whether the code gives `entry` a body. `total = sum(...)` in a bare body is no definition."""
    bare = any(isinstance(statement, ast.Return) for statement in tree.body)
    return not bare and any(binds(statement, entry) and not is_stub(statement) for statement in tree.body)


def continues(tree: ast.Module, entry: str) -> bool:
    functions = [statement for statement in tree.body if binds(statement, entry)]
    return any(isinstance(part, ast.Return | ast.Yield) for last in functions[-1:] for part in ast.walk(last))


def bodies(text: str) -> Iterator[str]:
    """The text as a function's body: as it is, indented, and with a first line that lost its indent."""
    text = text.strip("\n")
    yield from (text, textwrap.indent(textwrap.dedent(text), "    "), "    " + text.lstrip())


def without_demos(statements: list[ast.stmt], entry: str) -> list[ast.stmt]:
    """Drop what follows the function only to show or test it."""
    kept, demo, defined = [], {entry, *DEMO_NAMES}, False
    needed = globals_behind(entry, statements)
    for statement in statements:
        used = names(statement, ast.Load)
        if binds(statement, entry):
            defined = True
        elif isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
            if entry in used:
                demo.add(statement.name)
        elif defined and (isinstance(statement, ast.Assert) or used & demo) and not equips(statement, needed):
            demo |= names(statement, ast.Store)
            continue
        kept.append(statement)
    return kept


def globals_behind(entry: str, statements: list[ast.stmt]) -> set[str]:
    """The function's name, and the global names that it and its helpers read."""
    functions = {statement.name: statement for statement in statements if isinstance(statement, FUNCTIONS)}
    found, unread = {entry}, [entry]
    while unread:
        if function := functions.pop(unread.pop(), None):
            arguments = {part.arg for part in ast.walk(function) if isinstance(part, ast.arg)}
            read = names(function, ast.Load) - names(function, ast.Store) - arguments
            found |= read - vars(builtins).keys()
            unread += read
    return found


def equips(statement: ast.stmt, needed: set[str]) -> bool:
    """Whether this is like `entry.cache = {}`, or sets a table that the function reads."""
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        return not needed.isdisjoint(names(target, ast.expr_context))
    return False


def support(trees: list[ast.Module], entry: str) -> Iterator[str]:
    """Imports, helpers and constants from blocks that hold nothing else, and do not use the function."""
    for tree in trees:
        plain = all(isinstance(statement, (*DEFINITIONS, ast.Assign)) for statement in tree.body)
        defining = any(isinstance(statement, DEFINITIONS) for statement in tree.body)
        if plain and defining and not names(tree, ast.Load) & {entry, "input"}:
            yield unparse([statement for statement in tree.body if not binds(statement, entry)])
