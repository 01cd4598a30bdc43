"""The names that a cell defines."""

import symtable
import warnings

from IPython.core.inputtransformer2 import TransformerManager


def bound_by(cell: str) -> set[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            table = symtable.symtable(TransformerManager().transform_cell(cell), "cell", "exec")
    except (SyntaxError, ValueError):
        return set()
    return {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
