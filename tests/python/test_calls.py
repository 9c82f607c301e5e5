"""Classes and packed functions are called without a tuple of arguments. Python's rules for calls must still hold."""

import functools
from unittest import mock

import pytest

import reflir

NodeClass = type(reflir.Object)


def declare(key, metaclass=NodeClass):
    return reflir.node(key)(metaclass("Point", (reflir.Object,), {"__annotations__": {"x": int, "y": int}}))


def test_every_way_to_call_a_class_agrees():
    point = declare("calls.Ways")
    made = [
        point(1, y=-2),
        point(*[1], **{"y": -2}),
        functools.partial(point, y=-2)(1),
        type.__call__(point, 1, y=-2),
        type("Unbound", (point,), {})(y=-2, x=1),
    ]
    assert [(each.x, each.y) for each in made] == [(1, -2)] * len(made)


def test_an_init_that_is_added_later_runs():
    point = declare("calls.Init")
    assert point(1, 2).y == 2
    with mock.patch.object(point, "__init__", lambda self, x: reflir.Object.__init__(self, x, 2 * x)):
        assert point(x=4).y == 8
    assert point(1, y=2).y == 2


def test_a_new_that_is_added_later_runs():
    point = declare("calls.New")
    point.__new__ = staticmethod(lambda cls, **fields: fields)
    assert point(x=1) == {"x": 1}


def test_a_metaclass_may_take_over_the_call():
    class Meta(NodeClass):
        pass

    point = declare("calls.Meta", Meta)
    assert point(1, 2).x == 1
    Meta.__call__ = lambda cls, *args, **fields: (args, fields)
    assert point(1, y=2) == ((1,), {"y": 2})


@pytest.mark.parametrize("count", range(7))
def test_a_function_gets_its_arguments_in_order(count):
    args = [-1, 2**64 - 1, True, "x", None, 0.5][:count]
    echo = reflir.PackedFunc(lambda *given: repr(list(given)))
    assert echo(*args) == echo.__call__(*args) == repr(args)


def test_wrong_calls_of_a_function():
    echo = reflir.PackedFunc(lambda *given: given)
    with pytest.raises(TypeError, match="no keyword"):
        echo(1, b=2)
    with pytest.raises(ValueError, match="64 bits"):
        echo("kept until the next fails", 2**64)
    with pytest.raises(ValueError, match="never initialised"):
        reflir.Object.__new__(reflir.PackedFunc)()


def test_a_call_method_that_is_added_later_runs():
    double = reflir.PackedFunc(lambda x: 2 * x)
    assert double(2) == 4
    with mock.patch.object(reflir.PackedFunc, "__call__", lambda self, x: -x):
        assert double(2) == -2
    assert double(2) == 4
