"""Which global names a cell's code reads, and which it defines."""

import ast
import re
import symtable
from collections.abc import Collection, Iterable, Iterator

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode


def statements(cell: NotebookNode) -> list[ast.stmt]:
    """With magics as the calls that they stand for. None of prose, or of what is not Python."""
    source = re.sub(r"\A\s*%%.*", "", cell.source) if cell.cell_type == "code" else ""
    try:
        return ast.parse(TransformerManager().transform_cell(source)).body
    except SyntaxError:
        return []


def reads(code: Iterable[ast.stmt]) -> set[str]:
    return {each.get_name() for each in _globals(code) if each.is_referenced()}


def defines(code: Iterable[ast.stmt]) -> set[str]:
    return {each.get_name() for each in _globals(code) if each.is_assigned()}


def imports(code: Iterable[ast.stmt]) -> set[str]:
    return {each.get_name() for each in _globals(code) if each.is_imported()}


def changes(statement: ast.stmt) -> set[str]:
    """Objects that it may change in place, as in `rows.append(1)`, `x[0] = 1` and `@race.cpu()`."""
    targets: list[ast.AST] = [*getattr(statement, "decorator_list", [])]
    if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
        for node in ast.walk(statement):
            if isinstance(node, ast.Expr) or isinstance(getattr(node, "ctx", None), ast.Store):
                targets.append(node)
    return {
        found[1]
        for node in targets
        if (found := re.match(r"(\w+)[.\[]", ast.unparse(node).lstrip()))
    }


def _globals(code: Iterable[ast.stmt]) -> Iterator[symtable.Symbol]:
    try:
        tables = [symtable.symtable("\n".join(map(ast.unparse, code)), "cell", "exec")]
    except SyntaxError:
        return
    for table in tables:
        yield from (each for each in table.get_symbols() if table is tables[0] or each.is_global())
        tables += table.get_children()


def downstream(cells: list[NotebookNode], first: Collection[int]) -> set[int]:
    """The cells `first`, and the later ones that use what those computed."""
    if not first:
        return set()
    code = [*map(statements, cells)]
    modules = imports(each for cell in code for each in cell)
    read = [reads(cell) - modules for cell in code]
    made = [defines(cell).union(*map(changes, cell)) for cell in code]
    found = {*first}
    while True:  # a function may stand above the cell that defines one of its globals
        names = set().union(*(made[index] for index in found))
        if not (more := {index for index, each in enumerate(read) if each & names} - found):
            return {index for index in found if index >= min(first)}
        found |= more
