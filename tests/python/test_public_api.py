"""The package's public names and the command's options are a promise, which public_api.txt spells out.

After adding one, run `python tests/python/test_public_api.py` to write that file again.
"""

import importlib
import inspect
import pickle
from pathlib import Path

import reflir
from reflir import cli, pattern

LISTING = Path(__file__).with_name("public_api.txt")


def public(names):
    return sorted(name for name in names if not name.startswith("_"))


def parameters(function):
    """Without annotations, which are mypy's to check. Empty for the extension's functions and internal constructors."""
    if not inspect.isfunction(function) or function in (pattern.Pattern.__init__, pattern.Match.__init__):
        return ""
    bare = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values() if p.name != "self"]
    return str(inspect.Signature(bare))


def members(cls):
    """What the class and its private bases define, so that an inherited name is listed once."""
    bases = [cls, *(base for base in cls.__mro__[1:] if base.__name__.startswith("_"))]
    own = {name for base in bases for name in (*vars(base), *vars(base).get("__annotations__", ()))}
    own.discard("elements_")  # Reflection shows this cache, which is inference's own.
    return [name for name in public(own) if not any(hasattr(base, name) for base in cls.__bases__ if base not in bases)]


def listing():
    lines = []
    for name in [
        "reflir",
        *(f"reflir.{name}" for name in public(file.stem for file in Path(reflir.__file__).parent.glob("*.py"))),
    ]:
        module = importlib.import_module(name)
        for key in sorted(module.__all__):
            value = getattr(module, key)
            if not inspect.isclass(value):
                lines.append(f"{name}.{key}{parameters(value)}")
                continue
            lines.append(f"{name}.{key}{parameters(vars(value).get('__init__'))}")
            lines += (f"  {member}{parameters(getattr(value, member, None))}" for member in members(value))
    for command, parser in cli._parser()._subparsers._group_actions[0].choices.items():
        options = ("|".join(action.option_strings) or action.dest.upper() for action in parser._actions)
        lines.append(f"$ reflir {command} {' '.join(options)}")
    return "".join(f"{line}\n" for line in lines).replace(repr(reflir.field.__kwdefaults__["default"]), "...")


def test_the_public_names_are_those_that_were_promised():
    assert listing().splitlines() == LISTING.read_text().splitlines()


def test_the_package_shows_nothing_else():
    assert set(public(vars(reflir))) - {"cli", "stubgen"} == set(public(reflir.__all__))


def test_a_pickle_names_nothing_that_may_move():
    values = [reflir.Reflector(), reflir.DataType("int8"), reflir.first_difference(1, 2)]
    # _unpickle is pinned by this test instead.
    assert b"reflir._" not in pickle.dumps(values).replace(b"reflir._object", b"")
    assert pickle.loads(b"creflir._object\n_unpickle\n.")(reflir.save_binary([1])) == [1]


if __name__ == "__main__":
    LISTING.write_text(listing())
