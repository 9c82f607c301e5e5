#include <stdexcept>

#include "transform/graphs.hpp"

namespace reflir::rewriter_test {

using namespace pattern;
using namespace test;
using Counts = std::map<std::string, std::size_t>;

struct Tree {
  std::int32_t value = 0;
  Ref<Tree> left{};
  Ref<Tree> right{};
  std::vector<Ref<Tree>> more{};
  std::string label{};
  static constexpr FieldNote kFieldNotes[] = {{"label", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Tree, "rewriter_test.Tree", Object);
};

Rule Renumber(const char* name, int from, int to) {
  const Capture<Tree> tree;
  return {name, tree & Field(&Tree::value, from),
          [=](const Matched& m) { return Make<Tree>(to, m[tree]->left, m[tree]->right); }};
}

TEST_CASE("a failed alternative leaves no capture, and a later failure tries the other order") {
  const Capture<Tree> a, b;
  const Capture<std::int32_t> number;
  const Ref<Tree> one = Make<Tree>(1), two = Make<Tree>(2);
  const Ref<Tree> tree = Make<Tree>(2, one, two);

  const auto either = (Field(&Tree::left, a) & Field(&Tree::value, 7)) | Field(&Tree::right, b);
  const Matched match = either.Match(tree).value();
  CHECK_FALSE(match.has(a));
  CHECK_FALSE(match[a].defined());
  CHECK(match[b].same_as(two));
  CHECK_ERROR(KeyError, match[number], "took no part");

  const auto swapped =
      Commutative(&Tree::left, &Tree::right, Field(&Tree::value, number), b) & Field(&Tree::value, number);
  CHECK(swapped.Match(tree).value()[b].same_as(one));
  CHECK_FALSE(swapped.Match(Make<Tree>(3, one, two)));
}

TEST_CASE("a repeated capture needs the same node, and null matches only where it is allowed") {
  const Capture<Tree> a;
  const Ref<Tree> leaf = Make<Tree>(1);
  const auto twice = Is<Tree>(Field(&Tree::left, a), Field(&Tree::right, a));
  CHECK(twice.Match(Make<Tree>(0, leaf, leaf)));
  CHECK_FALSE(twice.Match(Make<Tree>(0, leaf, Make<Tree>(1))));
  CHECK_FALSE(twice.Match(leaf));
  CHECK_FALSE(twice.Match(nullptr));
  CHECK(Field(&Tree::left, Optional(a)).Match(leaf));
  CHECK(Field(&Tree::more, Items(a, Optional(a))).Match(Make(Tree{.more = {leaf}})));
  CHECK_FALSE(Field(&Tree::more, Items(a)).Match(Make(Tree{.more = {leaf, leaf}})));
  CHECK(Field("TupleGetItem", "index", 1).Match(MakeTupleGetItem(Input({}), 1)));
  CHECK_ERROR(AttributeError, Field("TupleGetItem", "indx", 1), "did you mean 'index'");
}

TEST_CASE("calls match by operator, operands, attributes, types and constants") {
  const Var x = Input({2, 3});
  const Capture<Expr> a;
  CHECK(CallOf("LeakyRelu", a).Attr("alpha", 0.01).Match(CallOp("LeakyRelu", {x})));
  CHECK_FALSE(CallOf("LeakyRelu").Attr("alpha", 0.01).Match(CallOp("LeakyRelu", {x}, {{"alpha", 0.2}})));
  CHECK(CallOf("Clip", a).Match(CallOp("Clip", {x, nullptr})));
  CHECK_FALSE(CallOf("Clip", a).Match(CallOp("Clip", {x, nullptr, Floats({}, {1})})));
  CHECK(Commutative({"Add", "Mul"}, a, Filled(1)).Match(CallOp("Mul", {Floats({3}, {1, 1, 1}), x})).value()[a] == x);
  CHECK_FALSE(Filled(1).Match(Floats({3}, {1, 1, 2})));
  CHECK((HasRank(2) & HasDtype(DataType::Float(32))).Match(Relu(x)));
  CHECK_FALSE((HasRank(1) | HasDtype(DataType::Int(64))).Match(Relu(x)));
  CHECK_ERROR(KeyError, CallOf("Rellu"), "did you mean 'Relu'");
  CHECK_ERROR(AttributeError, CallOf("Conv").Attr("groups", 1), "did you mean 'group'");
}

TEST_CASE("SingleUse counts edges, whoever else holds the node, and sees through a shared argument list") {
  const Expr inner = Relu(Input({2}));
  const Call outer = CallOp("Neg", {inner});
  const auto alone = CallOf("Neg", SingleUse(CallOf("Relu")));
  CHECK(alone.Match(outer));
  CHECK_FALSE(alone.Match(outer, Sum(outer, inner)));
  CHECK_FALSE(alone.Match(outer, Sum(outer, CallOp("Abs", outer->args))));
}

TEST_CASE("rules reach a fixed point, keep untouched nodes and pass ignored fields on") {
  const Ref<Tree> untouched = Make<Tree>(9);
  const Ref<Tree> shared = Make(Tree{.value = 1, .label = "first"});
  const Ref<Tree> root = Make(Tree{.left = shared, .right = untouched, .more = {shared}, .label = "root"});
  const auto result = Rewriter({Renumber("second", 2, 3), Renumber("first", 1, 2), Renumber("never", 5, 6)})(root);
  CHECK(result.converged);
  CHECK(result.fired == Counts{{"first", 1}, {"second", 1}});
  CHECK(result.root->left->value == 3);
  CHECK(result.root->left->label == "first");
  CHECK(result.root->label == "root");
  CHECK(result.root->more[0].same_as(result.root->left));
  CHECK(result.root->right.same_as(untouched));
  CHECK(Rewriter({Renumber("never", 5, 6)})(root).root.same_as(root));
}

TEST_CASE("rules that undo each other, or grow without end, stop at the bound and are named") {
  const Ref<Tree> root = Make<Tree>(1, Make<Tree>(7));
  const std::vector rules{Renumber("there", 1, 2), Renumber("back", 2, 1), Renumber("innocent", 7, 8)};
  const auto result = Rewriter(rules)(root);
  CHECK_FALSE(result.converged);
  CHECK(result.unsettled == std::vector<std::string>{"there", "back"});
  CHECK(result.root->left->value == 8);
  CHECK(Rewriter(rules, {.max_rewrites = 5})(root).fired == Counts{{"innocent", 1}, {"there", 2}, {"back", 2}});
  CHECK(Rewriter({rules[2]}, {.max_rewrites = 1})(root).converged);

  const Rule wrap{"wrap", Field(&Tree::value, 7),
                  [](const Matched& m) { return Make<Tree>(0, Downcast<Tree>(m.root())); }};
  OnSmallStack([&] { CHECK(Rewriter({wrap})(root).unsettled == std::vector<std::string>{"wrap"}); });
}

TEST_CASE("a rule that throws or changes a type is named, and the input stays as it was") {
  const Expr graph = Named("y", Relu(CallOp("Neg", {Input({"n", "m"})})));
  const Expr copy = DeepCopy(graph);
  const Capture<Expr> x;
  const auto run = [&](const std::function<ObjectRef(const Matched&)>& replace) {
    return ExprRewriter({{"faulty", CallOf("Relu", x), replace}})(graph);
  };
  CHECK_ERROR(TypeError, run([&](const Matched& m) { return CallOp("Transpose", {m[x]}); }), "the rule 'faulty'", "'y'",
              "float32[n, m] to float32[m, n]");
  CHECK_ERROR(TypeError, run([&](const Matched& m) { return CallOp("Add", {m[x]}); }), "the rule 'faulty'", "2 inputs");
  CHECK_ERROR(TypeError, run([](const Matched&) { return Make<Tree>(); }), "the rule 'faulty'", "Expr");
  CHECK_ERROR(KeyError, run([](const Matched&) -> Expr { throw KeyError("lost"); }), "the rule 'faulty': lost");
  CHECK_ERROR(Error, run([](const Matched&) -> Expr { throw std::logic_error("odd"); }), "the rule 'faulty': odd");
  CHECK(StructuralEqual(graph, copy, {.map_free_vars = true}));
}

TEST_CASE("a replacement has the name, storage and span of the value that it stands for") {
  const Span span = MakeSpan("net", 3);
  const Expr inner = Named("inner", CallOp("Neg", {Input({2})}));
  const Expr graph = MakeCall(GetOp("Relu"), {inner}, nullptr, {.name = "y", .storage = "blob", .span = span});
  const Capture<Call> x;
  const auto run = [&](const std::function<ObjectRef(const Matched&)>& replace) {
    return Downcast<Call>(ExprRewriter({{"rule", CallOf("Relu", x), replace}})(graph).root);
  };
  for (const Call& result : {run([&](const Matched& m) { return CallOp("Abs", {m[x]}); }), run([&](const Matched& m) {
                               return WithAttrs(m[x], {{"op", GetOp("Abs")}});
                             })}) {
    CHECK(result->name == "y");
    CHECK(result->storage == "blob");
    CHECK(result->span.same_as(span));
  }
  CHECK(run([&](const Matched& m) { return m[x]; }).same_as(inner));
}

TEST_CASE("SingleUse follows the users that rewrites add and remove") {
  const Capture<Expr> x;
  const auto input = [=](const Matched& m) { return m[x]; };
  const ExprRewriter rewriter({
      {"skip", CallOf("Identity", x), input},
      {"first", CallOf("Max", x, Anything()), input},
      {"double", CallOf("Exp", x), [=](const Matched& m) { return Sum(CallOp("Neg", {m[x]}), m[x]); }},
      {"fuse", CallOf("Neg", SingleUse(CallOf("Relu", x))), [=](const Matched& m) { return CallOp("Tanh", {m[x]}); }},
  });
  const Expr relu = Relu(Input({2}));
  const Expr same = CallOp("Identity", {relu});
  CHECK(Operators(rewriter(Sum(CallOp("Neg", {same}), same)).root) == "Relu Neg Sum");
  CHECK(Operators(rewriter(Expr(CallOp("Exp", {relu}))).root) == "Relu Neg Sum");
  CHECK(Operators(rewriter(Expr(CallOp("Neg", {same}))).root) == "Tanh");
  CHECK(Operators(rewriter(Expr(CallOp("Max", {CallOp("Neg", {relu}), relu}))).root) == "Tanh");
}

}  // namespace reflir::rewriter_test
