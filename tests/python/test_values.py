"""Containers, tensors and functions between Python and C++."""

import collections.abc
import contextlib
import ctypes
import gc
import itertools
import pickle
import sys
import weakref

import ml_dtypes
import numpy as np
import pytest

import reflir
from compiling import run
from reflir import _core


@pytest.mark.parametrize("value", [None, True, -(2**63), 2**64 - 1, 0.5, "中\0😀", "\udcff", reflir.DataType("int4")])
def test_scalars_come_back_as_they_went(value):
    (back,) = reflir.Array([value])
    assert back == value and type(back) is type(value)


def test_containers_are_sequences_and_mappings():
    entries = reflir.Map({"b": [1, (2, 3)], 7: {}})
    items = entries["b"]
    assert isinstance(entries, collections.abc.Mapping) and isinstance(items, collections.abc.Sequence)
    assert list(entries) == ["b", 7] and entries == {7: {}, "b": [1, [2, 3]]} and entries.get("x") is None
    assert items[-1][::-1] == (3, 2) and items != [1] and 1 in items and items.index(1) == 0
    assert pickle.loads(pickle.dumps(entries)) == entries and repr(entries) == '{"b": [1, [2, 3]], 7: {}}'
    match entries:
        case {"b": [first, [*rest]]}:
            assert (first, rest) == (1, [2, 3])
        case _:
            pytest.fail("no match")
    with pytest.raises(IndexError, match="index -3"):
        items[-3]
    with pytest.raises(KeyError, match="'x'"):
        entries["x"]


def test_a_list_that_is_shared_or_holds_itself():
    shared = []
    for _ in range(64):
        shared = [shared, shared]
    assert len(reflir.save_binary(shared)) < 1000
    shared.append(shared)
    with pytest.raises(ValueError, match="contain themselves"):
        reflir.structural_hash(shared)


@pytest.mark.parametrize(
    "dtype", [np.float32, np.float16, np.int8, np.uint64, np.bool_, np.complex64, ml_dtypes.bfloat16, ml_dtypes.int4]
)
@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_tensors_cross_without_a_copy(dtype, shape):
    source = np.ones(shape, dtype)
    tensor = reflir.NDArray(source, share=True)
    view = tensor.numpy()
    assert (tensor.shape, tensor.dtype, view.dtype) == (shape, source.dtype.name, source.dtype)
    assert np.shares_memory(source, view) and not view.flags.writeable
    assert np.array_equal(pickle.loads(pickle.dumps(tensor)).numpy(), source)


def test_dlpack_keeps_the_memory_alive_in_both_directions():
    source = np.arange(1000.0)
    alive = weakref.ref(source)
    view = np.from_dlpack(reflir.NDArray(source, share=True))
    del source
    gc.collect()
    assert view[999] == 999 and alive() is not None
    del view
    gc.collect()
    assert alive() is None


def test_a_strided_dlpack_producer_is_copied():
    class Producer:
        array = np.arange(12).reshape(3, 4)[::-1, 1::2]

        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options)

    assert np.array_equal(reflir.NDArray(Producer()).numpy(), Producer.array)


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
@pytest.mark.parametrize(("copy", "flags"), [(None, 1), (True, 2)], ids=["read-only", "copied"])
def test_dlpack_flags(dtype, copy, flags):
    capsule = reflir.NDArray(np.ones(3, dtype)).__dlpack__(max_version=(1, 0), copy=copy)
    pointer_of = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_uint64), ctypes.py_object, ctypes.c_char_p)
    assert pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")[3] == flags


def test_a_key_that_no_map_can_hold_is_absent():
    items = reflir.Map({"a": 1})
    assert object() not in items and items.get(object(), 5) == 5


def test_other_data_is_copied():
    square = np.arange(6).reshape(2, 3)
    for data in (square.T, square[:, ::2], square.astype(">i4"), [[1.5]], np.zeros((0, 2)), np.array([["a", "é"]])):
        assert np.array_equal(np.asarray(reflir.NDArray(data)), data)
    with pytest.raises(TypeError, match="datetime64"):
        reflir.NDArray(np.array([0], "datetime64[s]"))
    with pytest.raises(BufferError, match="string"):
        np.from_dlpack(reflir.NDArray(["a"]))


def test_global_functions():
    @reflir.register_func("py.apply")
    def apply(function, *args):
        return function(*args)

    packed = reflir.get_global_func("py.apply")
    assert packed(lambda *numbers: sum(numbers), 1, 2, 3, 4, 5) == 15
    assert packed(reflir.get_global_func("node.MakeNode"), "Span", "line", 3).line == 3
    assert "py.apply" in reflir.list_global_funcs()
    with pytest.raises(ZeroDivisionError):
        packed(lambda: 1 / 0)
    with pytest.raises(ValueError, match="already registered"):
        reflir.register_func("py.apply", apply)
    reflir.register_func("py.apply", len, replace=True)
    assert reflir.get_global_func("py.apply")("abc") == 3
    with pytest.raises(KeyError, match=r"py\.apply"):
        reflir.get_global_func("py.aply")


def test_no_argument_crashes_the_extension(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blank = reflir.ir.Call.__new__(reflir.ir.Call)
    hollow = [
        reflir.ir.Call(None),
        reflir.ir.Let(None, None, None),
        reflir.ir.Module({"main": None}),
        reflir.ir.Constant(None),
    ]
    odd = [
        None,
        -1,
        "x\0",
        b"\xff",
        [None],
        {1: None},
        object(),
        len,
        blank,
        reflir.NDArray([1]),
        reflir.Map(),
        *hollow,
    ]
    functions = [
        value
        for name, value in vars(_core).items()
        if callable(value) and not isinstance(value, type) and name != "set_hooks"
    ]
    calls = 0
    for function, count in itertools.product(functions, range(3)):
        for args in itertools.product(odd, repeat=count):
            calls += 1
            with contextlib.suppress(TypeError, ValueError, LookupError, AttributeError, OSError, RuntimeError):
                function(*args)
    assert calls > 10_000


@pytest.mark.parametrize(
    "call",
    [
        "reflir.structural_hash(graph)",
        "reflir.PackedFunc(time.sleep)(0.001)",
        "reflir.post_order_visit(graph, lambda node: time.sleep(0))",
    ],
)
def test_the_interpreter_exits_while_a_daemon_thread_is_inside_a_call(call):
    script = f"""
import threading, time, reflir
graph = [reflir.ir.Var("x") for _ in range(1000)]
def work():
    while True: {call}
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
print("done")
"""
    assert run(sys.executable, "-c", script) == "done\n"
