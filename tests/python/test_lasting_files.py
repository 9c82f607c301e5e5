"""What is saved keeps its meaning and its owner, and what is loaded does not depend on its file."""

import os
import pickle

import numpy as np
import pytest

import reflir
from reflir import ir, limits


@reflir.node("lasting.Term")
class Term(reflir.Object):
    pass


@reflir.node("lasting.Read", syntax="read()")
class Read(Term):
    def is_pure(self):
        return False


@reflir.node("lasting.Tuple", syntax="[$items]")
class Tuple(Term):
    items: list[Term]


@reflir.node("lasting.Old")
class Old(reflir.Object):
    step: int = 1
    tags: list[str] = reflir.field(default=())


@reflir.node("lasting.New")
class New(reflir.Object):
    step: int = 2
    tags: list[str] = reflir.field(default=("new",))


def test_a_text_file_keeps_its_defaults():
    loaded = reflir.parse_text(reflir.to_text(Old(), header=True).replace("Old", "New"))
    assert (type(loaded), loaded.step, list(loaded.tags)) == (New, 1, [])


def test_text_keeps_an_impure_node_shared():
    read = Read()
    first, second, third = reflir.parse_text(reflir.to_text(Tuple([read, Read(), read])), Term).items
    assert first.same_as(third)
    assert not first.same_as(second)


def test_a_pickle_holds_an_enumerator_by_name():
    size = ir.TensorType(["n"], "float32").shape[0] * 2
    assert b"kMul" in pickle.dumps(size)
    saved = pickle.dumps(size.op)
    assert pickle.loads(saved) == size.op
    assert pickle.loads(saved.replace(b"kMul", b"kAdd")) == type(size.op).kAdd
    with pytest.raises(ValueError, match="kXyz"):
        pickle.loads(saved.replace(b"kMul", b"kXyz"))


@pytest.mark.parametrize(("map_file", "expected"), [(False, 1), (True, 0)])
def test_only_a_mapped_tensor_changes_with_its_file(tmp_path, map_file, expected):
    path = tmp_path / "tensor.rfl"
    reflir.save_binary_file(reflir.NDArray(np.ones(10_000, np.int8)), path)
    tensor = reflir.load_binary_file(path, map_file=True) if map_file else reflir.load_binary_file(path)
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert np.asarray(tensor)[-1] == expected


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
@pytest.mark.parametrize("save", [reflir.save_json_file, reflir.save_binary_file, reflir.save_text_file])
def test_a_save_keeps_the_owner(tmp_path, save):
    path = tmp_path / "graph"
    save(Old(), path)
    os.chown(path, 1234, 4321)
    path.chmod(0o640)
    save(New(), path)
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 4321, 0o640)


def test_the_limits_hold_for_any_graph():
    text = "[" * 200 + "]" * 200
    with pytest.raises(ValueError, match=r"max_nesting is 128.*reflir\.limits"):
        reflir.parse_text(text)
    with limits.override(max_nesting=200):
        value = reflir.parse_text(text)
    for save, load in [(reflir.save_json, reflir.load_json), (reflir.save_binary, reflir.load_binary)]:
        with limits.override(max_nodes=10), pytest.raises(ValueError, match="max_nodes is 10"):
            load(save(value))


@pytest.mark.parametrize(
    "nest",
    [
        lambda n: "fn(%x: " + "(" * n + "bool[]" + ",)" * n + ") { return %x }",
        lambda n: "fn(%x: bool[]) { return " + "(" * n + "%x" + ",)" * n + " }",
        lambda n: "fn(%x: bool[]) { return " + "if %x { " * n + "%x" + " } else { %x }" * n + " }",
        lambda n: (
            "fn(%x: bool[]) { "
            + "".join(f"$a{i} = If(%x, fn() {{ return %x }}, fn() {{ " for i in range(n))
            + "return %x"
            + "".join(f" }}); return $a{i}" for i in reversed(range(n)))
            + " }"
        ),
    ],
    ids=["types", "tuples", "branches", "subgraphs"],
)
def test_max_nesting_holds_for_a_model_as_text(nest):
    with limits.override(max_nesting=5):
        assert len(reflir.load(nest(5).encode()).inputs) == 1
        with pytest.raises(ValueError, match="max_nesting is 5"):
            reflir.load(nest(6).encode())
    with pytest.raises(ValueError, match="max_nesting is 128"):
        reflir.load(nest(20_000).encode())


def test_a_long_model_is_not_a_nested_one():
    text = "fn(%x: float32[2]) { return " + "Relu(" * 500 + "%x" + ")" * 500 + " }"
    assert len(reflir.load(text.encode())) == 501


@pytest.mark.parametrize(("longer", "path"), [([1, 9, 2, 3], "[1]"), ([1, 2, 3, 4], "[3]")])
def test_the_first_difference_of_lists_of_two_lengths_is_an_item(longer, path):
    found = reflir.first_difference([1, 2, 3], longer)
    assert (found.path, found.rhs) == (path, longer[int(path[1])])
