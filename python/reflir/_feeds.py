"""The arrays that the command line reads, makes up and saves."""

import io
import itertools
import math
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import _core, ir
from ._core import ReflectorNode
from ._graph import Reflector
from ._tensor import is_extension, numpy_dtype
from ._warnings import warn

Arrays = dict[str, np.ndarray[Any, Any]]


def shape_of(node: ReflectorNode) -> list[int | str] | None:
    shape = None if node.unknown_reason else node.shape
    return None if shape is None else [size if isinstance(size, int) else str(size) for size in shape]


def _read_feed(feed: str) -> Arrays:
    """Read `FILE.npz` or `NAME=FILE.npy`. A name or a path may itself hold an equals sign."""
    splits = [("", feed), *((feed[:i], feed[i + 1 :]) for i, c in enumerate(feed) if c == "=")]
    name, path = next((split for split in splits if Path(split[1]).exists()), splits[-1])
    with open(path, "rb") as file:
        if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
            raise ValueError(f"{path}: this is not a .npy or .npz file")
    try:
        content = np.load(path, allow_pickle=False)
        if isinstance(content, np.ndarray):
            if not name:
                raise ValueError(f"say which input it is for, as in --feed NAME={path}")
            return {name: content}
        with content:
            if name:
                raise ValueError("a .npz file names its own arrays, so give it without NAME=")
            return dict(content)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path}: {error}") from error


def read_feeds(feeds: Iterable[str]) -> Arrays:
    return {name: array for feed in feeds for name, array in _read_feed(feed).items()}


def _sizes_of(graph: Reflector, given: Arrays, chosen: dict[str, int]) -> tuple[dict[str, int], dict[str, int]]:
    """Return the sizes that are settled, and for each other name the first axis that has it."""
    axes: dict[str, int] = {}
    settled = dict(chosen)
    for node in graph.inputs:
        for axis, size in enumerate(shape_of(node) or []):
            if isinstance(size, str):
                axes.setdefault(size, axis)
                if node.name in given and axis < given[node.name].ndim:  # Running reports a wrong rank.
                    settled[size] = given[node.name].shape[axis]
    if unknown := chosen.keys() - axes.keys():
        raise ValueError(f"no input has the size {min(unknown)!r}; the named sizes are {sorted(axes)}")
    if huge := [name for name, size in chosen.items() if size > sys.maxsize]:
        raise ValueError(f"--size {huge[0]}={chosen[huge[0]]} is too large")
    return settled, {name: axis for name, axis in axes.items() if name not in settled}


def _completed(settled: dict[str, int], guessed: dict[str, int]) -> dict[str, int]:
    """A name such as "past + seq" gets that value."""
    sizes = settled | guessed
    for name in guessed:
        value = ir.DimVar(name).evaluate({other: size for other, size in sizes.items() if other != name})
        sizes[name] = sizes[name] if value is None else value
    return sizes


def trial_sizes(graph: Reflector, given: Arrays, chosen: dict[str, int]) -> Iterator[dict[str, int]]:
    """Yield values for the named sizes, for a check to try until the graph runs. The most telling come first.

    Two names may stand for sizes that must be equal, and an image may have a least size.
    """
    settled, axes = _sizes_of(graph, given, chosen)
    free = (size for size in itertools.count(2) if size not in settled.values())
    small = list(itertools.islice(free, max([len(axes), *(axis + 1 for axis in axes.values())])))
    apart = dict(zip(axes, small, strict=False))
    by_axis = {name: small[axis] for name, axis in axes.items()}
    as_image = [{name: size * 32 if axes[name] else size for name, size in sizes.items()} for sizes in (apart, by_axis)]
    tried = []
    for guessed in (
        apart,
        by_axis,
        *(as_image if len(axes) <= 8 else []),
        dict.fromkeys(axes, 2),
        dict.fromkeys(axes, 1),
    ):
        if guessed not in tried:
            tried.append(guessed)
            yield _completed(settled, guessed)


class Fill(NamedTuple):
    """How inputs are made up."""

    integers: tuple[int, ...]
    """What integers and bools are drawn from."""
    least_float: float = -1


# A mask or a length of 0 hides everything, and an index of 1 may be out of range. A logarithm needs positive floats.
FILLS = (Fill((1,)), Fill((0, 1)), Fill((0,)), Fill((1,), 0.25), Fill((0,), 0.25))


def random_feeds(graph: Reflector, given: Arrays, chosen: dict[str, int], seed: int, fill: Fill) -> Arrays:
    """Weights are scaled, and their vectors positive, so that a deep net's values stay finite."""
    settled, axes = _sizes_of(graph, given, chosen)
    sizes = _completed(settled, dict.fromkeys(axes, 1))
    generator = np.random.default_rng(seed)
    weights = {node.name for node in graph.weights}
    feeds: Arrays = {}
    for node in graph.inputs:
        declared = shape_of(node)
        if node.name in given or declared is None or node.dtype is None:
            continue
        shape = [size if isinstance(size, int) else sizes[size] for size in declared]
        values = (
            generator.uniform(fill.least_float, 1, shape)
            if "float" in node.dtype
            else generator.choice(fill.integers, shape)
        )
        if node.name in weights:
            values = 0.75 + values / 4 if len(shape) == 1 else values / math.sqrt(max(1, math.prod(shape[1:])))
        feeds[node.name] = np.asarray(values).astype(str if node.dtype == "string" else numpy_dtype(node.dtype))
    return feeds


def has_finite(array: np.ndarray[Any, Any]) -> bool:
    """Whether it holds anything but NaN and infinities."""
    is_float = "float" in array.dtype.name or array.dtype.kind == "c"
    return bool(np.isfinite(array).any()) if is_float else array.size > 0


def random_runs(
    graph: Reflector, given: Arrays, sizes: dict[str, int], seed: int, run: Callable[[Arrays], Arrays]
) -> Iterator[tuple[Arrays, Arrays]]:
    """Yield feeds and their results, for each of FILLS that gives new feeds on which the graph runs.

    If it runs on none, raise the error of the first.
    """
    tried: list[Arrays] = []
    failures = []
    for fill in FILLS:
        made = random_feeds(graph, given, sizes, seed, fill)
        if any(all(np.array_equal(made[name], earlier[name]) for name in made) for earlier in tried):
            continue
        tried.append(made)
        try:
            results = run(given | made)
        except (TypeError, ValueError, IndexError) as failure:
            failures.append(failure)
        else:
            yield given | made, results
    if len(failures) == len(tried):
        raise failures[0]


def _storable(name: str, array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    if array.dtype.kind in "OT":
        return array.astype(str)
    if not is_extension(array.dtype):
        return array
    wider = "float32" if "float" in array.dtype.name else array.dtype.name.rstrip("24") + "8"
    warn(f"a .npz file has no {array.dtype.name}, so {name!r} is saved as {wider}, with the same values")
    return array.astype(wider)


def save_arrays(path: Path, arrays: Arrays) -> None:
    """Like numpy.savez, which would refuse an array called 'file' and could leave half a file."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in name):
                raise ValueError(f"a .npz file cannot hold the name '{name}'")
            with archive.open(name + ".npy", "w", force_zip64=True) as member:
                np.save(member, _storable(name, array), allow_pickle=False)
    _core.write_file(path, content.getvalue())
