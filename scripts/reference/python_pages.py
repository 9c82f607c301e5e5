"""The Python reference as Markdown, with a page for each task, and the public names that lack a docstring."""

import importlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe

from pages import Item, Mention, Reference, assigned
from tasks import PYTHON, TENSOR_PYTHON

_WIDTH = 100
_STARS = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}


class FromTheExtension(griffe.Extension):
    """Gives the stub of the extension its docstrings."""

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        if "_core" in pkg.members:
            _copy_docstrings(pkg["_core"], importlib.import_module(f"{pkg.name}._core"))


def _copy_docstrings(stub: griffe.Object, compiled: object) -> None:
    for name, member in stub.members.items():
        text = getattr(vars(compiled).get(name), "__doc__", None)
        if isinstance(member, griffe.Object) and isinstance(text, str) and name in vars(compiled):
            # nanobind starts that of a function with its signatures.
            text = re.sub(rf"\A(({name})?\(.*\s*)+", "", text)
            text = re.sub(r"(?m)^(Overloaded function\.|\d+\. ``.*``)\n*", "", text)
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


def read_package(folder: Path) -> Any:
    extensions = griffe.load_extensions(FromTheExtension)
    return griffe.load("reflir", search_paths=[folder], extensions=extensions, allow_inspection=False)


def _public(package: Any) -> dict[str, Any]:
    """Return what the modules export, in the order of its source. What has two names keeps the one in a submodule."""
    exported = [package[str(name)] for name in package.exports]
    found: dict[str, Any] = {}
    for module in [*(member for member in exported if member.is_module), package]:
        for member in sorted((module[str(name)] for name in module.exports), key=lambda member: member.lineno or 0):
            if not member.is_module and member.canonical_path not in {one.canonical_path for one in found.values()}:
                found[member.path.removeprefix("reflir.")] = member
    return found


def _spelt(annotation: Any) -> str:
    """Write out the private aliases, which a reader cannot look up."""

    def spelt(part: Any) -> str:
        if not isinstance(part, griffe.ExprName):
            return str(part)
        if re.match(r"_[A-Z]", part.name) and (alias := part.resolved) is not None and alias.is_attribute:
            value = _spelt(getattr(alias, "value", ""))
            return part.name[1:] if value.startswith("TypeVar") else value
        return part.name

    parts = annotation.iterate(flat=True) if isinstance(annotation, griffe.Expr) else [annotation]
    text = "".join(map(spelt, parts)).replace("_core.", "")
    return re.sub(r"\bEGraphId\b", "Id", text)


def _signature(name: str, function: Any, returns: Any = None) -> str:
    parts: list[str] = []
    for one in (one for one in function.parameters if one.name not in ("self", "cls") or one.annotation):
        if one.kind is griffe.ParameterKind.keyword_only and not any(part.startswith("*") for part in parts):
            parts.append("*")
        default = (
            "" if one.default is None or one.kind in _STARS else f" = {re.sub(r'^_[A-Z_]+$', '...', str(one.default))}"
        )
        annotation = f": {_spelt(one.annotation)}" if one.annotation else ""
        parts.append(f"{_STARS.get(one.kind, '')}{one.name}{annotation}{default}")
        if one.kind is griffe.ParameterKind.positional_only:
            parts = [*(part for part in parts if part != "/"), "/"]
    end = f") -> {_spelt(returns)}" if returns else ")"
    line = f"{name}({', '.join(parts)}{end}"
    return line if len(line) <= _WIDTH else "\n".join([f"{name}(", *(f"    {part}," for part in parts), end])


def _is_public_base(base: Any) -> bool:
    return not str(base).startswith(("_", "Generic"))


def _members(cls: Any) -> dict[str, Any]:
    """Include those of private bases, which have no entries of their own."""
    private = [base for base in cls.resolved_bases if base.name.startswith("_")]
    members = {name: member for holder in [*private, cls] for name, member in holder.members.items()}
    return {
        name: member
        for name, member in members.items()
        if not name.startswith("_") or (name in ("__call__", "__getitem__") and member.docstring)
    }


def _item(path: str, member: Any) -> Item:
    name, comment, members = member.name, member.docstring.value if member.docstring else "", []
    if member.is_class:
        bases = ", ".join(_spelt(base) for base in member.bases if _is_public_base(base))
        code = f"class {name}({bases})" if bases else f"class {name}"
        if (init := member.members.get("__init__")) is not None:
            code += "\n" + _signature(name, init)
            comment += f"\n\n{init.docstring.value}" if init.docstring else ""
        members = [_item(f"{path}.{key}", inner) for key, inner in _members(member).items()]
    elif member.is_function:
        code = "\n".join(_signature(f"def {name}", one, one.returns) for one in member.overloads or [member])
    else:
        # The value of an attribute that `__init__` sets is an expression of that method.
        shows_value = member.value is not None and member.labels & {"class-attribute", "module-attribute"}
        code = name + (f": {_spelt(member.annotation)}" if member.annotation else "")
        code += f" = {_spelt(member.value)}" if shows_value and "_core." not in str(member.value) else ""
    title = path.removeprefix("reflir.") if path.count(".") > 1 else path
    return Item([path], f"`{title}`", code, comment, members)


def unlisted(package: Any) -> list[str]:
    names = set(_public(package))
    missing = names.difference(*assigned(names, PYTHON + TENSOR_PYTHON).values())
    return [f"reflir.{name} is in no task of scripts/reference/tasks.py" for name in sorted(missing)]


def reference(package: Any, cpp: Reference) -> Reference:
    public = _public(package)
    pages = assigned(public, PYTHON + TENSOR_PYTHON)
    items = {page: [_item(f"reflir.{name}", public[name]) for name in names] for page, names in pages.items()}

    def resolve(mention: Mention) -> Iterator[str]:
        if not (found := re.fullmatch(r"(?:reflir\.)?([\w.]+)(?s:\(.*)?", mention.text)):
            return
        name = found[1]
        if re.search(r"C\+\+'s\s+\Z", mention.before):
            yield f"C++ {name}"
            return
        is_parameter = re.search(rf"\b{name.partition('.')[0]}:", mention.item.code)
        if is_parameter or "(self" in mention.text or not (mention.is_code or re.search(r"[a-z][A-Z_]", name)):
            return
        scopes = mention.item.names[0].split(".")
        yield from (".".join([*scopes[:depth], name]) for depth in range(len(scopes), 0, -1))
        if not re.fullmatch(r"[A-Z]?[a-z]+", name):  # One word is too likely to mean something else.
            yield from (f"reflir.{path}" for path in public if path.endswith(f".{name}"))

    python = Reference("python", items, resolve)
    python.links |= {f"C++ {name}": f"../cpp/{link}" for name, link in cpp.links.items()}
    return python
