"""Languages that declare their tokens: s-expressions, MLIR's own text, and random ones."""

import random
import runpy
import subprocess
import sys

import pytest

import reflir
from shared_data import ROOT, shared_path

SEXPR = runpy.run_path(str(ROOT / "examples/sexpr.py"))


def again(text, root):
    node = reflir.parse_text(text, root)
    printed = reflir.to_text(node, root)
    assert reflir.structural_equal(reflir.parse_text(printed, root), node)
    return printed


@pytest.mark.parametrize(
    "text",
    [
        "",
        "(a)",
        "(() (()))",
        '(declare-fun |a b;\n| () (_ BitVec 8))\n(assert (! (= #b01 -1 - 1.5e3) :named "say ""hi"""))',
        '(rewrite (Add ?x (Num 0)) ?x :when ((!= x "a\\"b")))',
        "(func $f (param $x i32) (i32.add (local.get $x) (f32.const nan:0x1)) null true ` é)",
    ],
)
def test_s_expressions_keep_their_atoms(text):
    assert again(f"; A comment.\n(; Another (; in one ;) ;){text} ;; The last.", SEXPR["File"]) == text


def test_real_s_expressions():
    checker = shared_path("tools/check_languages.py")
    subprocess.run([sys.executable, checker, "sexpr-text", sys.executable, ROOT / "examples/sexpr.py"], check=True)


def test_an_atom_that_would_be_two_is_an_error():
    with pytest.raises(ValueError, match=r"sexpr\.Atom .* 'a b'"):
        reflir.to_text(SEXPR["File"]([SEXPR["Atom"]("a b")]))


MLIR = reflir.Lexicon(
    name="[A-Za-z_][A-Za-z0-9_$.]*",
    tokens={"value": "%[A-Za-z0-9_$.-]+"},
    keywords="where_they_fit",
    parentheses=False,
    generic_forms=False,
)


def declare(name, base, syntax=None, options=None, /, **fields):
    """A field is its type, or its type and its default."""
    members = {"__annotations__": {key: spec[0] if type(spec) is tuple else spec for key, spec in fields.items()}}
    members |= {key: reflir.field(default=spec[1], kw_only=True) for key, spec in fields.items() if type(spec) is tuple}
    return reflir.node(name, syntax=syntax, **options or {})(type(name.partition(".")[2], (base,), members))


def test_what_mlir_opt_prints():
    node = declare("mlir.Node", reflir.Object, None, {"lexicon": MLIR})
    value = {"token": "value"}
    use = declare("mlir.Use", node, "$name$(#$index)?", value, name=str, index=(int, -1))
    results = declare("mlir.Results", node, "$name$(:$count)? =", value, name=str, count=(int, 1))
    kind = declare("mlir.Type", node, "$name", name=str)
    parameter = declare("mlir.Parameter", node, "$name: $type", name=use, type=kind)
    carried = declare("mlir.Carried", node, "$name = $first", name=use, first=use)
    number = declare("mlir.Number", node)
    declare("mlir.Int", number, "$value", value=int)
    declare("mlir.Float", number, "$value", value=float)
    op = declare("mlir.Op", node)
    declare("mlir.Constant", op, "$to `arith.constant` $value : $type", to=results, value=number, type=kind)
    declare("mlir.Compare", op, "$to `arith.cmpi` $how, $of : $type", to=results, how=str, of=list[use], type=kind)
    declare(
        "mlir.Plain",
        op,
        '$($to )?$name $operands+", " : $types+", "',
        to=(results | None, None),
        name=str,
        operands=list[use],
        types=list[kind],
    )
    declare(
        "mlir.For",
        op,
        "$to `scf.for` $i = $low to $high step $step iter_args($carried) -> ($types) { $body }",
        to=results,
        **dict.fromkeys(["i", "low", "high", "step"], use),
        carried=list[carried],
        types=list[kind],
        body=list[op],
    )
    syntax = "`func.func` @$name($parameters) -> ($types) { $body }"
    declare("mlir.Func", op, syntax, name=str, parameters=list[parameter], types=list[kind], body=list[op])
    module = declare("mlir.Module", node, "module { $body }", body=list[op])
    text = """module {
  func.func @step(%arg0: index, %arg1: i32) -> (i32, f32) {
    %c-1_i32 = arith.constant -1 : i32
    %cst = arith.constant 1.500000e+00 : f32
    %c1 = arith.constant 1 : index
    %0:2 = scf.for %arg2 = %c1 to %arg0 step %c1 iter_args(%arg3 = %c-1_i32, %arg4 = %cst) -> (i32, f32) {
      %2 = arith.addi %arg3, %arg1 : i32
      scf.yield %2, %arg4 : i32, f32
    }
    %1 = arith.cmpi slt, %0#0, %arg1 : i32
    return %0#0, %0#1 : i32, f32
  }
}"""
    assert again(text, module) == text.replace("1.500000e+00", "1.5")


@pytest.mark.parametrize("seed", range(25))
def test_the_law_holds_under_random_token_rules(seed):
    dice = random.Random(seed)
    start, end = dice.choice([("", ""), ("(*", "*)"), ("/*", "*/"), ("{-", "-}")])
    lexicon = reflir.Lexicon(
        line_comment=dice.choice(["", "//", "#", "--", "%"]),
        comment_start=start,
        comment_end=end,
        nested_comments=dice.random() < 0.5,
        name=dice.choice([None, "[a-z][a-z0-9'.]*", "[a-z$][a-z0-9-]*", r"[a-z]+\??"]),
        integer=dice.choice([None, "[0-9]+", "[-+]?[0-9_]*[0-9]"]),
        real=dice.choice([None, r"[0-9]*\.[0-9]+", r"-?[0-9]+\.[0-9]*"]),
        string_quote=dice.choice('"|'),
        escapes=dice.choice(["backslash", "doubled", "none"]),
        multiline_strings=dice.random() < 0.5,
        keywords=dice.choice(["reserved", "where_they_fit"]),
        parentheses=dice.random() < 0.8,
    )
    term = declare(f"random{seed}.Term", reflir.Object, None, {"lexicon": lexicon})

    def form(name, syntax, precedence=None, **fields):
        return declare(f"random{seed}.{name}", term, syntax, {"precedence": precedence}, **fields)

    leaves = [
        (form("Name", "$text", text=str), ["a", "x1", "if", "a.b", "a-b", "b?", "a'", "e5", "$a", "null", ""]),
        (form("Text", '"$text"', text=str), ["", "a", '"', "|", "\\", "a\nb", "*) // #", "é\0"]),
        (form("Int", "$value", value=int), [0, 1, -1, 25, -(2**63)]),
        (form("Real", "$value", value=float), [0.5, -2.0, 1e21, 3e-9, -0.0, float("inf")]),
    ]
    signs = dice.sample(["-", "*", "/", ".", "..", "?", "+", "<", "<-", " if ", " "], 5)
    binary = [form(f"Two{i}", f"$a{sign}$b", dice.randrange(5), a=term, b=term) for i, sign in enumerate(signs)]
    applies = " " in signs
    signs = dice.sample(["-", "*", "/", ".", "if "], 2)
    unary = [form(f"One{i}", f"{sign}$a", dice.randrange(5), a=term) for i, sign in enumerate(signs)]
    separator = dice.choice([",", " ; "] if applies else [" ", ",", " ; ", "\n"])
    many = form("Many", f'{{$items*"{separator}"}}', items=list[term])

    def draw(depth):
        choice = dice.randrange(4) if depth else 0
        if choice == 0:
            leaf, values = dice.choice(leaves)
            return leaf(dice.choice(values[: dice.choice([2, 20])]))
        if choice == 1:
            return dice.choice(binary)(draw(depth - 1), draw(depth - 1))
        return dice.choice(unary)(draw(depth - 1)) if choice == 2 else many([draw(depth - 1) for _ in range(depth)])

    spelt = 0
    for _ in range(200):
        root, width = draw(dice.randrange(4)), dice.choice([None, 8])
        text = reflir.to_text(root, term, width=width)
        copy = reflir.parse_text(text, term)
        assert reflir.structural_equal(copy, root), text
        assert reflir.to_text(copy, term, width=width) == text
        spelt += not text.startswith("#reflir")
    assert spelt > 50


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"name": "[a"}, TypeError, "a name"),
        ({"tokens": {"atom": "^a"}}, TypeError, "atom.*anchor"),
        ({"comment_start": "/*"}, TypeError, "comment_end"),
        ({"string_quote": "«"}, ValueError, "one ASCII character"),
        ({"escapes": "c"}, ValueError, "'backslash'"),
    ],
)
def test_a_faulty_lexicon_is_refused(options, error, words):
    with pytest.raises(error, match=words):
        declare("faulty.Term", reflir.Object, None, {"lexicon": reflir.Lexicon(**options)})


def test_a_lexicon_may_have_no_pattern():
    lexicon = reflir.Lexicon(line_comment="", name="", integer="", real="", parentheses=False)
    step = declare("bare.Step", reflir.Object, None, {"lexicon": lexicon})
    declare("bare.Left", step, "<")
    loop = declare("bare.Loop", step, '[$body*""]', body=list[step])
    assert again("[< [<<] ]", loop) == "[<[<<]]"


@pytest.mark.parametrize(
    "syntax, fields, lexicon, words",
    [
        ("f($a$(, $b)?)", {"a": list[int], "b": (int, 0)}, None, r"in 'f\(1, 1, 1\)', \$b is taken for \$a"),
        ('[$a*" " $b*" "]', {"a": list[str], "b": list[str]}, None, r"in '\[a a a a\]', \$b is taken for \$a"),
        ("when $a $b end", {"a": "term", "b": "term"}, None, r"in 'when x x end', \$b is taken for more of"),
        ('[$a*" "]', {"a": "terms"}, {}, r"in '\[x x\]', \$a is taken for more of"),
        ("#$a", {"a": int}, {"integer": ""}, r"in '#1', the Lexicon has no token for \$a"),
        ('say "$a"', {"a": str}, {"string_quote": ""}, r"no token for \$a"),
    ],
    ids=["list_and_group", "two_lists", "two_terms", "items", "integer", "string"],
)
def test_a_format_that_cannot_read_its_own_text_is_refused(syntax, fields, lexicon, words, request):
    key = request.node.callspec.id
    options = {} if lexicon is None else {"lexicon": reflir.Lexicon(**lexicon)}
    term = declare(f"{key}.Term", reflir.Object, None, options)
    name = declare(f"{key}.Name", term, "$text", text=str)
    declare(f"{key}.Apply", term, "$f $x", {"precedence": 9}, f=term, x=term)
    known = {"term": term, "terms": list[term]}
    declare(f"{key}.Odd", term, syntax, **{field: known.get(spec, spec) for field, spec in fields.items()})
    for use in (lambda: reflir.parse_text("a", term), lambda: reflir.to_text(name("a"))):
        with pytest.raises(TypeError, match=f"{key}.Odd cannot read its own text: .*{words}"):
            use()


def test_a_group_shows_its_default_before_one_that_begins_alike():
    count = declare("alike.Range", reflir.Object, "range($a$(, $b)?$(, $c)?)", a=int, b=(int, 9), c=(int, 1))
    assert reflir.to_text(count(0, c=2)) == "range(0, 9, 2)"
    assert again("range(0, 9, 1)", count) == "range(0)"
