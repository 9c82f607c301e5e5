#include <reflir/algo/dot.hpp>
#include <reflir/algo/interner.hpp>
#include <reflir/algo/repr.hpp>
#include <reflir/algo/walk.hpp>
#include <unordered_set>

#include "support/check.hpp"
#include "support/everything.hpp"

namespace reflir::rewrite_test {

using namespace test;

std::unordered_set<ObjectRef> NodesOf(const ObjectRef& root) {
  std::unordered_set<ObjectRef> nodes;
  PostOrderVisit(root, [&](const ObjectRef& node) { REQUIRE(nodes.insert(node).second); });
  return nodes;
}

ObjectRef Flip(const ObjectRef& node) { return node.as<Num>() != nullptr ? N(~node.as<Num>()->value) : node; }

TEST_CASE("a walk can skip a subtree or stop") {
  const Ref<Term> skipped = Plus(N(1), N(2));
  const Ref<Term> root = Plus(skipped, Plus(N(3), Boxed(Array<Any>{N(4), "text", N(5)})));
  std::string order;
  const auto before = [&](const ObjectRef& node) {
    return node.same_as(skipped) ? WalkAction::kSkip : WalkAction::kContinue;
  };
  const auto after = [&](const ObjectRef& node) {
    order += node.as<Num>() != nullptr ? StrCat(node.as<Num>()->value) : "+";
    return order.ends_with('4') ? WalkAction::kStop : WalkAction::kContinue;
  };
  CHECK_FALSE(Walk(root, before, after));
  CHECK(order == "34");
  CHECK(Walk(root, before));
  CHECK(NodesOf(root).size() == 9);
  CHECK(NodesOf(Doubled(N(1))).size() == 65);
  CHECK(NodesOf(nullptr).empty());
}

TEST_CASE("Rewrite keeps sharing and untouched nodes, and calls back once for each") {
  const Ref<Term> untouched = Make<Name>("kept");
  int calls = 0;
  const auto result = Downcast<Add>(Rewrite(Plus(untouched, Doubled(N(1))), [&](const ObjectRef& node) {
    ++calls;
    return Flip(node);
  }));
  CHECK(calls == 67);
  CHECK(result->lhs.same_as(untouched));
  CHECK(NodesOf(result).size() == 67);
  CHECK(StructuralEqual(result->rhs, Doubled(N(~1))));
}

TEST_CASE("Rewrite reaches nodes through every field type") {
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    const ObjectRef graph = RandomGraph(seed).Build(8);
    const ObjectRef flipped = Rewrite(graph, Flip);
    const auto old_nodes = NodesOf(graph);
    for (const ObjectRef& node : NodesOf(flipped)) CHECK_FALSE((node->IsInstance<Num>() && old_nodes.contains(node)));
    CHECK(Repr(Rewrite(flipped, Flip)) == Repr(graph));
    CHECK(Rewrite(graph, [](const ObjectRef& node) { return node; }).same_as(graph));
  }
}

TEST_CASE("a result that does not fit its field is an error that names it") {
  const auto to_link = [](const ObjectRef& node) -> ObjectRef { return node->IsInstance<Num>() ? Make<Link>() : node; };
  CHECK_ERROR(TypeError, Rewrite(Plus(N(1), N(2)), to_link), "test.Add.lhs", "test.Term", "test.Link");
  CHECK_ERROR(TypeError, Rewrite(Make(Everything{.array = {N(1)}}), to_link), "array", "item 0");
  const ObjectRef one = N(1);
  CHECK_ERROR(
      ValueError,
      Rewrite(Map<ObjectRef, int>{{N(1), 1}, {N(2), 2}}, [&](const ObjectRef& /*node*/) { return ObjectRef(one); }),
      "two keys");
}

TEST_CASE("Substitute replaces all at once") {
  const Ref<Term> x = Make<Name>("x"), y = Make<Name>("y");
  CHECK(StructuralEqual(Substitute(Plus(x, y), {{x, y}, {y, Plus(x, y)}}), Plus(y, Plus(x, y))));
}

TEST_CASE("DeepCopy shares nothing with the original, and keeps its sharing") {
  const ObjectRef graph = RandomGraph(3).Build(10);
  const auto old_nodes = NodesOf(graph);
  const auto new_nodes = NodesOf(DeepCopy(graph));
  CHECK(new_nodes.size() == old_nodes.size());
  for (const ObjectRef& node : new_nodes) CHECK_FALSE(old_nodes.contains(node));
}

TEST_CASE("the interner merges what is equal, across graphs, and nothing else") {
  Interner intern;
  const Ref<Term> x = Make<Name>(), y = Make<Name>();
  const auto merged = Downcast<Add>(intern(Plus(Plus(N(1), x), Plus(N(1), x))));
  CHECK(merged->lhs.same_as(merged->rhs));
  CHECK(intern(Plus(N(1), x)).same_as(merged->lhs));
  CHECK_FALSE(intern(Plus(N(1), y)).same_as(merged->lhs));
  CHECK(intern(Fn({x}, Plus(x, x))).same_as(intern(Fn({y}, Plus(y, y)))));
  CHECK_FALSE(intern(Boxed(NDArray::Scalar(1))).same_as(intern(Boxed(NDArray::Scalar(2)))));
  const auto full = [&] { return intern(Make(Everything{.map = {{"a", N(1)}}, .custom = Wrapper(N(2))})); };
  CHECK(full().same_as(full()));
}

TEST_CASE("the interner stays linear on many terms that differ only in their variables") {
  Array<Ref<Term>> terms;
  for (int i = 0; i < 30'000; ++i) terms.push_back(Plus(Make<Name>(), N(1)));
  Interner intern;
  CHECK(NodesOf(intern(ObjectRef(terms))).size() == 60'001);
}

TEST_CASE("every algorithm survives depth and sharing, through nodes and bare containers") {
  Array<Any> nested;
  Array<Any> doubled;
  for (int i = 0; i < 30'000; ++i) nested = Array<Any>{Any(nested)};
  for (int i = 0; i < 64; ++i) doubled = Array<Any>{doubled, doubled};
  OnSmallStack([&] {
    for (const ObjectRef& graph : {ObjectRef(test::Chain(30'000, 5)), ObjectRef(nested), ObjectRef(doubled)}) {
      const ObjectRef copy = DeepCopy(graph);
      CHECK(StructuralEqual(graph, copy));
      CHECK_FALSE(FirstDifference(graph, copy).has_value());
      CHECK(StructuralHash(graph) == StructuralHash(copy));
      CHECK(Repr(graph) == Repr(copy));
      CHECK(ToDot(graph) == ToDot(copy));
      CHECK(StructuralEqual(Interner()(graph), graph));
    }
  });
}

}  // namespace reflir::rewrite_test
