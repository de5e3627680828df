"""What a model's source says about a line at which a thread waits. It is parsed, and never run."""

import ast
import contextlib
import functools
import re
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path

_LARGEST = 4 * 2**20
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_WAITING_CALLS = {"wait", "wait_for", "sleep", "acquire", "recv", "accept", "select", "poll", "readline"}
_OF_A_REQUEST = re.compile("sender|^req(uests?)?$", re.IGNORECASE)


class Source:
    """Where the file cannot be read or parsed, every answer is no, or empty."""

    def __init__(self, path: Path) -> None:
        self.text, self.modified, self._tree = "", 0.0, ast.Module([], [])
        with contextlib.suppress(OSError, ValueError, SyntaxError, RecursionError):
            if path.is_file() and path.stat().st_size < _LARGEST:
                self.text, self.modified = decode_source(path.read_bytes()), path.stat().st_mtime
                self._tree = ast.parse(self.text)
        self._lines = self.text.split("\n")
        self._statements = [node for node in ast.walk(self._tree) if isinstance(node, ast.stmt)]

    def quote(self, line: int) -> str:
        """The line, or the simple statement of which it is a part."""
        first = last = line
        for statement in self._around(line)[-1:]:
            if not hasattr(statement, "body"):
                first, last = statement.lineno, statement.end_lineno or line
        return " ".join(each.strip() for each in self._lines[first - 1 : last])

    def _around(self, line: int) -> list[ast.stmt]:
        """The statements that hold the line, outermost first."""
        return [node for node in self._statements if node.lineno <= line <= (node.end_lineno or 0)]

    def _within_function(self, line: int) -> list[ast.stmt]:
        around = self._around(line)
        starts = [index for index, node in enumerate(around) if isinstance(node, _FUNCTIONS)]
        return around[starts[-1] :] if starts else around

    def _calls_at(self, line: int) -> list[ast.Call]:
        return [call for statement in self._around(line)[-1:] for call in _own_calls(statement)]

    def async_execute(self) -> int | None:
        """The line that defines ``execute``, if it is a coroutine."""
        found = (node for node in self._statements if isinstance(node, ast.AsyncFunctionDef))
        return next((node.lineno for node in found if node.name == "execute"), None)

    def calls_a_model(self, line: int) -> bool:
        """Whether it makes a BLS call, or reads the responses of one."""
        around = self._within_function(line)
        is_reading = bool(around) and isinstance(around[-1], ast.For)
        calls = _calls(around[0]) if is_reading else self._calls_at(line)
        return any(_name(call) in ("exec", "async_exec") for call in calls)

    def lock_wanted(self, line: int) -> str:
        """How the line spells the lock that it takes, if it takes one."""
        for statement in self._around(line)[-1:]:
            if isinstance(statement, ast.With) and not _own_calls(statement):
                return ast.unparse(statement.items[-1].context_expr)
        return next(iter(_acquired(self._calls_at(line))), "")

    def locks_held(self, line: int) -> set[str]:
        around = self._within_function(line)
        blocks = [node for node in around[:-1] if isinstance(node, ast.With)]
        earlier = [call for node in around[:1] for call in _calls(node) if call.lineno < line]
        return {ast.unparse(item.context_expr) for node in blocks for item in node.items} | {
            *_acquired(earlier)
        }

    def is_for_a_request(self, line: int) -> bool:
        """Whether its function is ``execute``, lies in it, or is handed a request or its sender."""
        functions = [node for node in self._around(line) if isinstance(node, _FUNCTIONS)]
        arguments = [each.arg for node in functions for each in (*node.args.args, *node.args.kwonlyargs)]
        has_one = any(_OF_A_REQUEST.search(each) for each in arguments)
        return has_one or any(node.name == "execute" for node in functions)

    def is_run_for_each_job(self, line: int) -> bool:
        """By name: ``execute`` or a ``while`` loop mentions its function, or mentions one that does."""
        return any(isinstance(node, _FUNCTIONS) and node.name in self._per_job for node in self._around(line))

    @functools.cached_property
    def _per_job(self) -> set[str]:
        functions = [node for node in self._statements if isinstance(node, _FUNCTIONS)]
        loops = [node for node in self._statements if isinstance(node, ast.While)]
        reached = {"execute"}.union(*map(_mentions, loops))
        waiting = list(reached)
        while waiting:
            name = waiting.pop()
            mentioned = {each for node in functions if node.name == name for each in _mentions(node)}
            waiting += mentioned - reached
            reached |= mentioned
        at_load = (node for node in functions if node.name in ("initialize", "__init__"))
        return reached - {name for node in at_load for name in _thread_targets(node)}

    def is_in_a_loop(self, line: int) -> bool:
        return self._loop(line) is not None

    def _loop(self, line: int) -> ast.stmt | None:
        """The outermost loop with no end in sight: ``while``, or ``for`` over ``iter(queue.get, ...)``."""
        for node in self._within_function(line):
            is_fed = isinstance(node, ast.For) and "iter" in map(_name, _calls(node.iter))
            if is_fed or isinstance(node, ast.While):
                return node
        return None

    def is_past_a_wait(self, line: int) -> bool:
        """Whether its loop waits on an earlier line, and so has been given something to do."""
        loop = self._loop(line)
        return loop is not None and any(_waits(call) and call.lineno < line for call in _calls(loop))

    def is_in_a_loop_with_no_wait(self, line: int) -> bool:
        """If so, a call that blocks there is the loop's way to get its next job."""
        loop = self._loop(line)
        return loop is not None and not any(map(_waits, _calls(loop)))

    def is_a_wait(self, line: int) -> bool:
        """Whether it asks for something to do, or for time to pass."""
        return any(map(_waits, self._calls_at(line)))

    def reads_a_queue(self, line: int) -> bool:
        return any(_waits(call) and _name(call) in ("get", "iter") for call in self._calls_at(line))

    def passes_arguments(self, line: int, function: str) -> bool:
        """Whether it gives that function something; or any, if it reaches that one under another name."""
        calls = self._calls_at(line)
        named = [call for call in calls if _name(call) == function.rpartition(".")[2]]
        return any(call.args or call.keywords for call in named or calls)


def _calls(node: ast.AST) -> Iterator[ast.Call]:
    return (each for each in ast.walk(node) if isinstance(each, ast.Call))


def _own_calls(statement: ast.stmt) -> list[ast.Call]:
    """Those outside its body."""
    parts = (ast.expr, ast.withitem)
    return [
        call for node in ast.iter_child_nodes(statement) if isinstance(node, parts) for call in _calls(node)
    ]


def _name(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _mentions(node: ast.AST) -> set[str]:
    """Bare names, and those of ``self``."""
    found = list(ast.walk(node))
    of_self = {
        each.attr for each in found if isinstance(each, ast.Attribute) and ast.unparse(each.value) == "self"
    }
    return of_self | {each.id for each in found if isinstance(each, ast.Name)}


def _thread_targets(node: ast.AST) -> set[str]:
    given = [each.value for call in _calls(node) for each in call.keywords if each.arg == "target"]
    return {name for value in given for name in _mentions(value)}


def _acquired(calls: list[ast.Call]) -> list[str]:
    return [ast.unparse(call.func).removesuffix(".acquire") for call in calls if _name(call) == "acquire"]


def _waits(call: ast.Call) -> bool:
    if _name(call) == "get":  # a dictionary's is given a key
        return not call.args or getattr(call.args[0], "value", None) is True
    if _name(call) == "acquire":  # a semaphore may count the jobs, and a lock does not
        return "sem" in ast.unparse(call.func).lower()
    return _name(call) in _WAITING_CALLS or (_name(call) == "iter" and len(call.args) == 2)
