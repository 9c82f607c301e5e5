"""Gives the stub of the extension its docstrings, and finds the public Python names that have none."""

import importlib
import re
from collections.abc import Iterator
from typing import Any

import griffe


class FromTheExtension(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        if "_core" in pkg.members:
            _copy_docstrings(pkg["_core"], importlib.import_module(f"{pkg.name}._core"))


def _copy_docstrings(stub: griffe.Object, compiled: object) -> None:
    for name, member in stub.members.items():
        text = getattr(vars(compiled).get(name), "__doc__", None)
        if isinstance(member, griffe.Object) and isinstance(text, str) and name in vars(compiled):
            # nanobind starts that of a function with its signatures.
            text = re.sub(rf"\A(({name})?\(.*\s*)+", "", text)
            member.docstring = griffe.Docstring(text, parent=member) if text else None
            if member.is_class:
                _copy_docstrings(member, vars(compiled)[name])


def undocumented(item: griffe.Object | griffe.Alias) -> Iterator[str]:
    """As in C++, a class's data members are shown with it, and need no description of their own."""
    if not item.docstring:
        yield f"{item.path} has no docstring"
    if item.is_module:
        public = [item.members[str(name)] for name in item.exports or []]
    else:
        members = (member for name, member in item.members.items() if not name.startswith("_"))
        public = [
            member for member in members if item.is_class and (not member.is_attribute or "property" in member.labels)
        ]
    for member in public:
        yield from undocumented(member)
