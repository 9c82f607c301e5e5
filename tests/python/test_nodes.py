"""Node classes, for types of C++ and of Python alike."""

import copy
import pickle
from typing import ClassVar

import numpy as np
import pytest

import reflir
from reflir import ir


@reflir.node("py.Term")
class Term(reflir.Object):
    note: str = reflir.field(default="", ignored=True, doc="Any remark.")

    def describe(self):
        return f"a {self.type_key}"


@reflir.node("py.Num")
class Num(Term):
    value: float = reflir.field(default=0, min=-100, former_name="number")
    unit: ClassVar[str] = "none"


@reflir.node("py.Add")
class Add(Term):
    lhs: Term
    rhs: Term


@reflir.node("py.Name", kind="variable")
class Name(Term):
    pass


@reflir.node("py.Lambda")
class Lambda(Term):
    params: list[Name] = reflir.field(definition=True)
    body: "Term | None" = None
    outer: "Lambda | None" = None
    weights: dict[str, tuple[float, ...]] = reflir.field(default={})


def test_a_type_without_a_class_has_everything():
    attrs = reflir.make_node("ConvAttrs", strides=(2, 2), group=np.int32(4))
    assert (attrs.strides, attrs.group, attrs.auto_pad) == ([2, 2], 4, "NOTSET")
    assert type(attrs) is reflir.get_class("ConvAttrs") is ir.ConvAttrs
    assert "strides" in dir(attrs) and not hasattr(attrs, "stride")
    assert repr(attrs).startswith('ConvAttrs(auto_pad="NOTSET"')
    for twin in (pickle.loads(pickle.dumps(attrs)), copy.deepcopy(attrs)):
        assert reflir.structural_equal(twin, attrs) and twin != attrs
    assert copy.copy(attrs) == attrs


def test_construction_and_match():
    term = Add(Num(1), rhs=Num(number=2), note="sum")
    match term:
        case Add(Num(1.0), Num(value=value), note):
            assert (value, note) == (2.0, "sum")
        case _:
            pytest.fail("no match")
    assert isinstance(term.lhs.value, float) and Num.unit == "none"
    assert term.lhs == term.lhs != Num(1) and len({term.lhs, term.lhs}) == 1
    assert term.describe() == "a py.Add" and Term.note.__doc__ == "Any remark."
    assert reflir.with_attrs(term, lhs=Num(5)).lhs.value == 5 and term.lhs.value == 1


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: Add(Num()), AttributeError, "py.Add is missing the field 'rhs'"),
        (lambda: Add(Num(), 2), TypeError, "py.Add.rhs: expected py.Term but found int 2"),
        (lambda: Add(Num(), None), TypeError, "py.Add.rhs"),
        (lambda: Num(1, value=2), AttributeError, "twice"),
        (lambda: Num(1, "", 3), TypeError, "2 fields"),
        (lambda: Num(valeu=1), AttributeError, "did you mean 'value'"),
        (lambda: Num(-101), ValueError, "at least -100"),
        (lambda: Num(object()), TypeError, "py.Num.value: cannot convert a object"),
        (lambda: Lambda([Num()]), TypeError, "py.Lambda.params"),
        (lambda: Lambda([], weights={"a": ["b"]}), TypeError, "py.Lambda.weights"),
        (lambda: ir.Span("f", 2**40), ValueError, "Span.line.*int32"),
        (lambda: ir.IntImm(value=2**64), ValueError, "IntImm.value.*64 bits"),
        (lambda: reflir.make_node("py.Nun"), KeyError, "py.Num"),
        (lambda: reflir.Object(), TypeError, "Object"),
        (lambda: Num(1).lhs, AttributeError, "lhs"),
    ],
)
def test_wrong_arguments(make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_nothing_can_be_stored_on_a_node():
    class WithDict(Num):
        __slots__ = ("__dict__",)

    for node in (Num(), WithDict(), reflir.make_node("ConvAttrs")):
        for name in ("tag", "value", "__class__"):
            with pytest.raises(AttributeError, match="immutable"):
                setattr(node, name, 1)


def test_an_uninitialised_instance_is_harmless():
    blank = Add.__new__(Add)
    assert not hasattr(blank, "lhs") and not hasattr(blank, "type_key") and not hasattr(blank, "other")
    assert repr(blank) == "<uninitialised Add>"
    with pytest.raises(ValueError, match="never initialised"):
        reflir.structural_hash(blank)
    with pytest.raises(AttributeError, match=r"py\.Add"):
        Add.lhs.__get__(Num())
    with pytest.raises(TypeError, match="already initialised"):
        Num(1).__init__(2)


def test_cpp_algorithms_handle_a_python_type():
    x, y = Name(note="x"), Name(note="y")
    f, g = Lambda([x], Add(x, Num(1))), Lambda([y], Add(y, Num(1)))
    assert reflir.structural_equal(f, g) and reflir.structural_hash(f) == reflir.structural_hash(g)
    assert not reflir.structural_equal(x, y) and reflir.structural_equal(x, y, map_free_vars=True)
    changed = reflir.rewrite(f, lambda node: Num(2) if isinstance(node, Num) else None)
    assert reflir.first_difference(f, changed) == ("body.rhs.value", 1.0, 2.0)
    assert changed.params[0].same_as(x) and reflir.first_difference(f, g) is None
    assert reflir.structural_equal(reflir.substitute(f.body, {x: Num(3)}), Add(Num(3), Num(1)))
    assert reflir.load_json(reflir.save_json(f)).params[0].note == "x"
    merged = reflir.Interner()(Add(Num(1), Num(1)))
    assert merged.lhs.same_as(merged.rhs) and "py.Add" in reflir.to_dot(merged)
    with pytest.raises(TypeError, match=r"py\.Add\.rhs"):
        reflir.rewrite(f, lambda node: ir.Span() if isinstance(node, Num) else node)


def test_a_python_type_can_extend_a_cpp_type():
    @reflir.node("py.Hint")
    class Hint(ir.Expr):
        inner: ir.Expr
        dtype: reflir.DataType = "int8"

    x = ir.Var("x")
    hint = copy.deepcopy(Hint(x, span=ir.Span("f", 3), checked_type_=ir.TupleType()))
    assert (hint.span.line, hint.inner.name, hint.checked_type_) == (3, "x", None)
    assert isinstance(hint.dtype, reflir.DataType)
    assert ir.free_vars(ir.Tuple([Hint(x)])) == [x]


def test_declaring_twice():
    def declare(annotation):
        return reflir.node("py.Again")(type("Again", (reflir.Object,), {"__annotations__": {"a": annotation}}))

    first, second = declare(int), declare(int)
    assert isinstance(first(1), second) and isinstance(second(1), first)
    with pytest.raises(ValueError, match="other fields"):
        declare(str)
    with pytest.raises(TypeError, match=r"py\.Again\.a.*not a field type"):
        declare(set[int])
    with pytest.raises(ValueError, match="'Span' is taken"):
        reflir.node("Span")(type("Span", (reflir.Object,), {}))
    with pytest.raises(TypeError, match="cannot be extended"):
        reflir.node("py.Op")(type("MyOp", (ir.Op,), {}))


def test_walks_skip_stop_and_pass_on_the_callers_exception():
    class Mine(Exception):
        pass

    term = Add(Add(Num(1), Num(2)), Add(Num(3), Num(4)))
    seen = []

    def after(node):
        seen.append(getattr(node, "value", "+"))
        return reflir.WalkAction.STOP if seen[-1] == 4 else None

    assert not reflir.walk(term, lambda node: reflir.WalkAction.SKIP if node == term.lhs else None, after)
    assert seen == [3, 4]
    mine = Mine()

    def fail(node):
        raise mine

    for algorithm in (reflir.post_order_visit, reflir.rewrite):
        with pytest.raises(Mine) as caught:
            algorithm(term, fail)
        assert caught.value is mine


def test_deep_graphs():
    term = Num()
    for _ in range(50_000):
        term = Add(term, Num())
    assert reflir.structural_equal(pickle.loads(pickle.dumps(term)), copy.deepcopy(term))
    assert repr(term).count("py.Add") == 50_000


def test_files(tmp_path):
    term = Add(Num(1), Num(2))
    reflir.save_json_file(term, tmp_path / "a.json")
    reflir.save_binary_file(term, str(tmp_path / "a.rfl"))
    assert reflir.structural_equal(
        reflir.load_json_file(tmp_path / "a.json"), reflir.load_binary_file(tmp_path / "a.rfl")
    )
    newer = reflir.save_json(term).replace('"note"', '"remark"')
    with pytest.raises(AttributeError, match="remark"):
        reflir.load_json(newer)
    assert reflir.structural_equal(reflir.load_json(newer, skip_unknown_fields=True), term)
    with pytest.raises(FileNotFoundError, match=r"absent\.json"):
        reflir.load_json_file(tmp_path / "absent.json")


def test_the_ir():
    x = ir.Var("x", ir.TensorType(["n", 3, 8, 8], np.float32))
    y = ir.get_op("Conv")(x, ir.Constant(np.zeros((4, 3, 3, 3), np.float32)), strides=[2, 2])
    assert y.checked_type_ is None
    assert repr(ir.infer_type(y)) == repr(y.checked_type_) == "float32[n, 4, 3, 3]"
    assert int(y.checked_type_.shape[1]) == 4 and ir.get_dtype(y) == "float32"
    assert ir.get_shape(reflir.substitute(y, {ir.DimVar("n"): ir.IntImm(value=2)})) == (2, 4, 3, 3)
    assert ir.infer_type(ir.module_from_expr(y))["main"].ret_type == y.checked_type_
    assert pickle.loads(pickle.dumps(y)).op == ir.get_op("Conv") == ir.Op("Conv")
    with pytest.raises(TypeError, match="Conv"):
        ir.infer_type(ir.get_op("Conv")(x, x, group=2))


@pytest.mark.parametrize(
    "name", [name for name, cls in vars(ir).items() if "_node_type" in getattr(cls, "__dict__", {})]
)
def test_the_annotations_of_ir_classes_are_their_fields(name):
    cls = getattr(ir, name)
    annotated = {field for base in cls.__mro__ for field in vars(base).get("__annotations__", {})} - {"_node_type"}
    assert annotated == {field for field in cls._node_type.descriptors() if field != "elements_"}
