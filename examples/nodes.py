"""A tour of the Python package. It declares the types of the example in docs/reference/file-formats.md."""

import pickle

import numpy as np

import reflir
from reflir import ir


@reflir.node("calc.Term")
class Term(reflir.Object):
    pass


@reflir.node("calc.Num")
class Num(Term):
    value: int = 0


@reflir.node("calc.Add")
class Add(Term):
    lhs: Term
    rhs: Term
    note: str = reflir.field(default="", ignored=True)


def fold(node: Term) -> Term | None:
    match node:
        case Add(Num(a), Num(b)):
            return Num(a + b)
    return None


term = Add(Num(1), Add(Num(2), rhs=Num(3)))
assert reflir.structural_equal(reflir.rewrite(term, fold), Num(6))
assert reflir.structural_equal(pickle.loads(pickle.dumps(term)), term)


@reflir.node("calc.Div")
class Div(Term):
    lhs: Term
    rhs: Term

    def verify(self, diagnostics: reflir.Diagnostics) -> None:
        if reflir.structural_equal(self.rhs, Num(0)):
            diagnostics.error("this divides by zero", at=self.rhs)


def on_add(add: Add, mutate: reflir.Mutator) -> Term | None:
    add = mutate.children(add)
    return fold(add) or add


folded = reflir.mutate(Div(Num(1), Add(Num(2), Num(-2))), {Add: on_add})
assert [str(found) for found in reflir.diagnose(folded)] == ["error: this divides by zero"]

x = ir.Var("x", ir.TensorType(["batch", 3, 8, 8], "float32"))
w = ir.Constant(np.zeros((4, 3, 3, 3), np.float32))
y = ir.get_op("Conv")(x, w, strides=[2, 2])
assert repr(ir.infer_type(y)) == "float32[batch, 4, 3, 3]"
