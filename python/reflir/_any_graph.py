"""What the command does with a saved graph that is no model."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from . import _core
from ._algorithms import first_difference
from ._diff import brief
from ._graph import svg_of
from ._object import Object
from ._text import save_text_file


def summary(root: object) -> dict[str, object]:
    """Return the root's type, and how many distinct nodes each type has."""
    counts: Counter[str] = Counter()
    _core.walk(root, lambda node: counts.update([node.type_key]))
    return {"root": root.type_key if isinstance(root, Object) else None, "nodes": dict(sorted(counts.items()))}


def save(root: object, path: Path) -> None:
    """Write the format that the extension names."""
    savers: dict[str, Callable[[object, Path], object]] = {
        ".dot": lambda graph, file: _core.write_file(file, _core.to_dot(graph).encode()),
        ".json": _core.save_json_file,
        ".rfl": _core.save_binary_file,
        ".rir": save_text_file,
        ".svg": lambda graph, file: _core.write_file(file, svg_of(_core.to_dot(graph)).encode()),
    }
    if path.suffix.lower() not in savers:
        raise ValueError(f"this graph is no model, so '{path}' must end with one of {', '.join(savers)}")
    savers[path.suffix.lower()](root, path)


def differences(old: object, new: object) -> list[dict[str, str]]:
    """Nodes have no names to be matched by, so only the first difference is found."""
    found = first_difference(old, new, map_free_vars=True)
    if found is None:
        return []
    what = f"at {found.path or 'its root'}"
    return [{"change": "changed", "name": "", "what": what, "old": brief(found.lhs), "new": brief(found.rhs)}]
