"""Fields that hold one of some strings, and their spellings."""

import enum
import pickle
from typing import Literal

import pytest

import reflir
from reflir import parse_text, testing, to_text
from reflir.transform import apply_rules, parse_rules


class Op(enum.StrEnum):
    ADD = "add"
    SUB = "sub"
    MIN = "min"


@reflir.node("enums.Expr")
class Expr(reflir.Object):
    pass


@reflir.node("enums.Num", syntax="$value")
class Num(Expr):
    value: int


@reflir.node("enums.Sum", syntax="$a $op $b", precedence=10, spellings={Op.ADD: "+", Op.SUB: "-"})
class Sum(Expr):
    op: Op
    a: Expr
    b: Expr


@reflir.node("enums.Compare", syntax="$a $op $b", precedence=5, associativity="none")
class Compare(Expr):
    op: Literal["<", "<=", "=="]
    a: Expr
    b: Expr


@reflir.node("enums.Fold", syntax='fold[$ops*" "]$( else $fallback)?($of)')
class Fold(Expr):
    ops: list[Op]
    of: Expr
    fallback: Op | None = None


def test_a_table_of_opcodes_is_one_form():
    root = parse_text("1 - 2 + 3 <= 4", Expr)
    assert (root.op, root.a.op, root.a.a.op) == ("<=", "add", "sub")
    assert root.a.op is Op.ADD
    assert to_text(root) == "1 - 2 + 3 <= 4"
    assert to_text(Sum("sub", Num(1), Sum(Op.ADD, Num(2), Num(3)))) == "1 - (2 + 3)"


def test_a_value_without_a_spelling_takes_the_generic_form():
    root = Sum(Op.MIN, Num(1), Num(2))
    assert to_text(root) == "#enums.Sum(op=min, a=1, b=2)"
    assert parse_text(to_text(root), Expr).op is Op.MIN


def test_lists_and_optionals():
    root = parse_text("fold[add min] else sub(1)", Expr)
    assert list(root.ops) == [Op.ADD, Op.MIN]
    assert root.fallback is Op.SUB
    assert Fold([], Num(1)).fallback is None


def test_any_other_value_is_refused_wherever_it_comes_from():
    with pytest.raises(TypeError, match=r"enums.Compare.op.*one of '<', '<=', '==' but found.*>"):
        Compare(">", Num(1), Num(2))
    with pytest.raises(TypeError, match="one of 'add'"):
        Fold(["add", 1], Num(1))
    with pytest.raises(reflir.ParseError, match="did you mean 'add'"):
        parse_text("#enums.Sum(op=addd, a=1, b=2)", Expr)
    with pytest.raises(TypeError, match="one of 'add'"):
        reflir.load_json(reflir.save_json(Sum(Op.MIN, Num(1), Num(2))).replace('"min"', '"max"'))


def test_rules_match_and_capture_them():
    rules = parse_rules("?x - 0 => ?x + 1\n?x == ?x => 1", Expr)
    assert to_text(apply_rules(parse_text("(2 - 0) + (3 + 0) < (4 == 4)", Expr), rules).root) == "2 + 1 + (3 + 0) < 1"


def test_random_terms_read_back_from_each_format():
    drawn = set()
    for seed in range(60):
        root = testing.generate(Expr, seed)
        reflir.post_order_visit(root, lambda node: drawn.add(getattr(node, "op", None)))
        for copy in (
            parse_text(to_text(root), Expr),
            parse_text(to_text(root, header=True), Expr),
            reflir.load_json(reflir.save_json(root)),
            pickle.loads(pickle.dumps(root)),
        ):
            assert reflir.structural_equal(copy, root)
    assert drawn == {None, *Op, "<", "<=", "=="}


@pytest.mark.parametrize(
    ("hint", "spellings", "error", "words"),
    [
        (enum.Enum("Numbered", "A B"), None, TypeError, "use a StrEnum"),
        (Literal[1, 2], None, TypeError, "must list strings"),
        (Literal["", "a"], None, TypeError, "empty"),
        (Op, {"mul": "*"}, TypeError, "no enumerator of its fields: 'mul'"),
        (Op, {"add": "+", "sub": "+"}, TypeError, "two enumerators that are spelt"),
        (Op, {"add": "a b"}, ValueError, "must be one word"),
    ],
)
def test_a_faulty_declaration_is_refused(hint, spellings, error, words):
    cls = type(Expr)("Faulty", (Expr,), {"__annotations__": {"op": hint}})
    with pytest.raises(error, match=words):
        reflir.node("enums.Faulty", syntax="faulty $op", spellings=spellings)(cls)
