"""Turning an exercise that someone has answered back into a question."""

import ast
import re
from collections.abc import Iterator

from nbformat import NotebookNode

from .. import names
from .course import tags

_KERNEL = re.compile(r"(?:__global__|__kernel)\b[^{;]*\{")
_COMMENTED_OUT = re.compile(r"(?m)^\s*#[ \t#]*(?:def .*: *)?(return\b.*?)[(\[{]?$")
_BLANK = "raise NotImplementedError"


def unanswered(cell: NotebookNode, later: list[NotebookNode]) -> str:
    """Its code as it is if nobody has answered it. `later` are the cells below it."""
    code = names.statements(cell)
    asked = _asked(code, later)
    answers = [each for each in code if names.defines([each]) & asked]
    has_only_comments = not re.sub(r"#.*", "", cell.source).strip()
    is_blank = all(map(_is_blank, answers)) if answers else has_only_comments
    if is_blank and not any(map(_is_python, _COMMENTED_OUT.findall(cell.source))):
        return cell.source
    return emptied(code, asked, names.reads(s for each in later for s in names.statements(each)))


def answers_beside_exercises(cells: list[NotebookNode]) -> Iterator[NotebookNode]:
    """The cells between an exercise and its check that define again what the check tries."""
    start = None
    for index, cell in enumerate(cells):
        if cell.cell_type == "code" and "exercise" in tags(cell):
            start = index
        elif start is not None and "check" in tags(cell):
            asked = _asked(names.statements(cells[start]), [cell])
            for each in cells[start + 1 : index]:
                if "mistake" not in tags(each) and _made_afresh(names.statements(each)) & asked:
                    yield each
            start = None


def _made_afresh(code: list[ast.stmt]) -> set[str]:
    """Not a name that is only wrapped, as in `f = jit(f)`."""
    return {
        name
        for each in code
        for name in names.defines([each])
        if hasattr(each, "name") or name not in names.reads([each])
    }


def emptied(code: list[ast.stmt], asked: set[str], needed: set[str]) -> str:
    """Blanks for the names `asked`, and only so much else as defines the names `needed`."""
    parts = []
    for statement in code:
        defined = names.defines([statement])
        if defined & asked:
            parts.append(_blank(statement, defined & asked))
        elif (defined | names.imports([statement])) & needed:
            parts.append(ast.unparse(statement))
    return "\n\n\n".join(dict.fromkeys(parts)) or "# your code here"


def _asked(code: list[ast.stmt], later: list[NotebookNode]) -> set[str]:
    """What its check tries, or else its functions and kernels, or else its variables."""
    checks = (cell.source for cell in later if cell.cell_type == "code")
    check = next((source for source in checks if re.search(r"\bcheck\(", source)), "")
    tasks = [each for each in code if hasattr(each, "name") or _kernels(each)]
    checked = {*re.findall(r"\bcheck\(\s*(\w+)", check)} & names.defines(code)
    return checked or names.defines(tasks or code)


def _kernels(statement: ast.stmt) -> str:
    """The CUDA C or OpenCL C that it assigns."""
    nodes = ast.walk(statement) if isinstance(statement, ast.Assign) else []
    texts = [node.value for node in nodes if isinstance(node, ast.Constant)]
    source = "".join(text for text in texts if isinstance(text, str))
    return source if _KERNEL.search(source) else ""


def _is_blank(statement: ast.stmt) -> bool:
    """A function may have some lines given, if it still ends by raising."""
    if isinstance(statement, ast.ClassDef):
        return any(_is_blank(each) for each in statement.body if isinstance(each, ast.FunctionDef))
    if isinstance(statement, ast.FunctionDef):
        body = [*map(ast.unparse, statement.body[bool(ast.get_docstring(statement)) :])]
        returns = any(isinstance(node, ast.Return) for node in ast.walk(statement))
        return body in ([], ["pass"], ["..."]) or (body[-1].startswith(_BLANK) and not returns)
    if source := _kernels(statement):
        return ";" not in re.sub(r"//.*[^;\s] *$", "", source, flags=re.MULTILINE)
    return ast.unparse(statement).endswith(("= ...", "= None"))


def _blank(statement: ast.stmt, defined: set[str]) -> str:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        for function in [node for node in ast.walk(statement) if isinstance(node, ast.FunctionDef)]:
            function.body[bool(ast.get_docstring(function)) :] = ast.parse(_BLANK).body
        return ast.unparse(statement)
    headers = _KERNEL.findall(_kernels(statement))
    kernels = "".join(f"{header}\n    // your code here\n}}\n" for header in headers)
    value = f'"""\n{kernels}"""' if kernels else "..."
    return "\n".join(f"{name} = {value}" for name in sorted(defined))


def _is_python(words: str) -> bool:
    try:
        ast.parse(words)
    except SyntaxError:
        return False
    return True
