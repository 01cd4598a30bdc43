"""`%%given` and `%%tests`, which run an assignment's own cells apart from the student's names.

Marking sends this file's text to the kernel, whichever version of the package the notebook
carries. So it imports nothing from the package.
"""

import ast
import builtins
import copy
import dis
import functools
import random
import sys
import warnings
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_BUILT_IN = frozenset(vars(builtins))
globals()["__builtins__"] = {**vars(builtins)}  # a copy, which a student cannot change
_ABSENT = object()
# What one cell can change for another without binding a name.
_State = tuple["_Attributes", tuple[Any, ...]]


class Assignment:
    """The assignment's cells share a namespace, and take from the student only what they name."""

    def __init__(self, shell: Any, suffix: str = "") -> None:
        self._shell = shell
        self._magics = {f"given{suffix}": self.given, f"tests{suffix}": self.tests}
        # A magic's cell is a call of get_ipython(), so it needs these two names itself.
        self._needed = {"get_ipython": shell.get_ipython, "__builtins__": builtins}
        self._names: dict[str, Any] = {"__name__": "__main__", **self._needed}
        self._ours: _State = _Attributes([builtins]), _settings()
        self._theirs: _State | None = None
        shell.events.register("pre_run_cell", self._before)
        shell.events.register("post_run_cell", self._after)
        self._register()

    def given(self, line: str, cell: str) -> Any:
        """Code that both the student and the tests use. The student gets copies of its values."""
        self._theirs = None  # a setting that this cell makes is for the student too
        students = self._shell.user_ns
        self._borrow(line.split())
        before, (body, last) = dict(self._names), self._compiled(cell)
        stored = {step.argval for step in dis.get_instructions(body) if step.opname == "STORE_NAME"}
        try:
            exec(body, self._names)
            return eval(last, self._names)
        finally:
            for name, value in self._names.items():
                if name in stored or before.get(name, _ABSENT) is not value:
                    students[name] = _copied(value)
            self._ours = _Attributes(_libraries(self._names)), _settings()

    def tests(self, line: str, cell: str) -> Any:
        """Tests of the student's functions or kernels, whose names follow `%%tests`."""
        __tracebackhide__ = True
        self._borrow(line.split())
        body, last = self._compiled(cell)
        exec(body, self._names)
        return eval(last, self._names)

    def _borrow(self, names: list[str]) -> None:
        for name in names:
            self._names.pop(name, None)
            if name in self._shell.user_ns:
                self._names[name] = self._shell.user_ns[name]

    def _compiled(self, cell: str) -> tuple[CodeType, CodeType]:
        """The last expression is kept apart, since nbgrader takes its value for partial credit."""
        source = self._shell.transform_cell(cell)
        file = self._shell.compile.cache(source)  # so that a traceback shows the lines
        tree = ast.parse(source, file)
        last: Any = ast.parse("None").body[0]
        if tree.body and isinstance(tree.body[-1], ast.Expr):
            last = tree.body.pop()
        return compile(tree, file, "exec"), compile(ast.Expression(last.value), file, "eval")

    def _register(self) -> None:
        for name, magic in self._magics.items():
            self._shell.register_magic_function(magic, "cell", name)

    def _before(self, info: Any) -> None:
        if info.raw_cell.split()[:1] in [[f"%%{name}"] for name in self._magics]:
            attributes, settings = self._ours
            students = _Attributes(attributes.holders)
            attributes.restore()
            self._theirs = students, _settings()
            _set(*settings)
            self._shell.user_ns.update(self._needed)
            self._register()

    def _after(self, _: Any) -> None:
        if self._theirs:
            (attributes, settings), self._theirs = self._theirs, None
            _set(*settings)
            attributes.restore()


class _Attributes:
    """Those of some modules and classes, as they were at one moment."""

    def __init__(self, holders: list[Any]) -> None:
        self.holders = holders
        self._saved = [(holder, {**holder.__dict__}) for holder in holders]

    def restore(self) -> None:
        for holder, saved in self._saved:
            now = holder.__dict__
            for name, value in saved.items():
                if now.get(name, _ABSENT) is not value:
                    setattr(holder, name, value)
            # A new attribute stays, unless it hides an inherited one or a built-in.
            for name in now.keys() - saved.keys():
                if name in _BUILT_IN or isinstance(holder, type):
                    delattr(holder, name)


def _settings() -> tuple[Any, ...]:
    seeds = np.random.get_state(), random.getstate()  # noqa: NPY002
    return np.geterr(), np.get_printoptions(), seeds, [*warnings.filters], sys.getrecursionlimit()


def _set(errors: Any, printing: Any, seeds: Any, filters: Any, depth: int) -> None:
    np.seterr(**errors)
    np.set_printoptions(**printing)
    np.random.set_state(seeds[0])  # noqa: NPY002
    random.setstate(seeds[1])
    warnings.resetwarnings()
    warnings.filters = [*filters]
    sys.setrecursionlimit(depth)


def _libraries(names: dict[str, Any]) -> list[Any]:
    """The built-ins, and every module and class of each package that the given cells import."""
    imported = [value for value in names.values() if isinstance(value, ModuleType)]
    with warnings.catch_warnings(action="ignore"):
        for module in imported:
            for name in dir(module):  # what loads on first use must load before a student uses it
                with suppress(ImportError, AttributeError):
                    getattr(module, name)
    packages = {module.__name__.partition(".")[0] for module in imported}
    modules = [each for name, each in sys.modules.items() if name.partition(".")[0] in packages]
    classes = [
        value
        for module in modules
        for value in vars(module).values()
        if issubclass(type(value), type) and value.__module__ == module.__name__
    ]
    return [*modules, *classes]


def _copied(value: Any) -> Any:
    if isinstance(value, FunctionType):
        twin = FunctionType(
            value.__code__, value.__globals__, None, value.__defaults__, value.__closure__
        )
        twin.__kwdefaults__ = copy.copy(value.__kwdefaults__)
        return functools.update_wrapper(twin, value)
    with suppress(Exception):  # a module or an open file cannot be copied, and is shared
        return copy.deepcopy(value)
    return value


def load_ipython_extension(shell: Any) -> None:
    Assignment(shell)
