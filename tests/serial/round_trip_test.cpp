#include <cmath>
#include <reflir/algo/equal.hpp>
#include <reflir/algo/repr.hpp>
#include <reflir/reflect/packed_func.hpp>
#include <reflir/serial/binary.hpp>
#include <reflir/serial/json.hpp>

#include "support/check.hpp"
#include "support/everything.hpp"
#include "support/paths.hpp"

namespace reflir::round_trip_test {

using namespace test;

std::array<ObjectRef, 2> BothWays(const ObjectRef& graph) {
  return {LoadJSON(SaveJSON(graph)), LoadBinary(SaveBinary(graph))};
}

TEST_CASE("random graphs of every field type round-trip, with their sharing and ignored fields") {
  for (std::uint32_t seed = 0; seed < 60; ++seed) {
    const ObjectRef graph = RandomGraph(seed).Build(6);
    for (const ObjectRef& loaded : BothWays(graph)) {
      REQUIRE_MESSAGE(StructuralEqual(graph, loaded), seed, ": ", FirstDifference(graph, loaded)->path);
      CHECK(Repr(loaded) == Repr(graph));
      CHECK(SaveJSON(loaded) == SaveJSON(graph));
    }
    CHECK(SaveBinary(graph) == SaveBinary(RandomGraph(seed).Build(6)));
  }
}

TEST_CASE("the text is a table that a person can read") {
  const Ref<Term> one = N(1);
  CHECK(SaveJSON(Plus(one, Boxed(Array<Any>{one, 2.0, 2.5, "é"}))) == R"({"format": "reflir", "version": 2, "nodes": [
  {"id": 0, "type": "test.Num", "fields": {"value": 1}},
  {"id": 1, "type": "test.Box", "fields": {"value": [{"ref": 0}, {"float": 2.0}, 2.5, "é"]}},
  {"id": 2, "type": "test.Add", "fields": {"lhs": {"ref": 0}, "rhs": {"ref": 1}}}
], "root": 2}
)");
}

TEST_CASE("a float whose shortest text rounds twice keeps its value") {
  const auto node = Make(Everything{.f32 = 7.038531e-26F, .pair = {1e-45F, 3.4028235e38F}});
  for (const ObjectRef& loaded : BothWays(node)) CHECK(StructuralEqual(node, loaded));
}

TEST_CASE("tensors, containers, strings and null may be the root") {
  const NDArray tensor = NDArray::FromValues<std::int16_t>({1, 2}, {1, -2});
  const Array<Any> tensors{tensor, Map<String, Any>{{"w", tensor}}, NDArray::Scalar(true),
                           NDArray::Zeros({0, 3}, DataType::BFloat())};
  for (const ObjectRef& root :
       {ObjectRef(tensor), ObjectRef(tensors), ObjectRef(Map<int, int>()), ObjectRef(String("\xFF")), ObjectRef()}) {
    for (const ObjectRef& loaded : BothWays(root)) CHECK(StructuralEqual(root, loaded));
  }
  for (const ObjectRef& loaded : BothWays(tensors)) {
    const auto items = Downcast<Array<Any>>(loaded);
    CHECK(items[0] == items[1].cast<Map<String, Any>>()["w"]);
  }
}

TEST_CASE("depth and sharing cost nothing extra") {
  Array<Any> nested;
  for (int i = 0; i < 30'000; ++i) nested = Array<Any>{nested, nested};
  OnSmallStack([&] {
    for (const ObjectRef& graph : {ObjectRef(test::Chain(30'000, 5)), ObjectRef(nested)}) {
      for (const ObjectRef& loaded : BothWays(graph)) CHECK(StructuralEqual(graph, loaded));
    }
  });
  CHECK(SaveBinary(Doubled(N(1))).size() < 500);
}

TEST_CASE("what could not be loaded is refused when it is saved") {
  CHECK_ERROR(TypeError, SaveJSON(Boxed(PackedFunc([] {}))), "PackedFunc", "cannot be saved");
  Nested deep;
  for (int depth = 1; depth < 30; ++depth) {
    deep = {.children = {deep}};
    const ObjectRef node = Make(Everything{.nested = deep});
    if (depth < 20) {
      for (const ObjectRef& loaded : BothWays(node)) CHECK(StructuralEqual(node, loaded));
    } else {
      CHECK_ERROR(ValueError, SaveBinary(node), "40 deep");
    }
  }
}

/// Uses every kind of entry and value that version 1 has.
ObjectRef Version1Graph() {
  const Ref<Term> x = Make<Name>("x");
  const Array<Ref<Term>> shared{x, N(INT64_MIN)};
  Everything node{true,
                  'a',
                  -8,
                  16,
                  -32,
                  (1LL << 53) + 1,
                  UINT64_MAX,
                  0.1F,
                  -0.0,
                  0.5L,
                  Colour::kBlue,
                  "中\n",
                  "\xFF",
                  DataType::BFloat()};
  node.term = Plus(x, x);
  node.tensor = NDArray::FromValues<float>({2, 1}, {1.5F, -2});
  node.any =
      Array<Any>{shared, 1.0, 5e-324, -HUGE_VAL, std::nan(""), DataType::Int(4), false, NDArray::Scalar<String>("s")};
  node.array = shared;
  node.map = {{"z", nullptr}, {"a", NDArray::Scalar<std::uint8_t>(7)}};
  node.by_node = {{x, 1}};
  node.bits = {true, false};
  node.maybe_twice.emplace();
  node.ordered = {{2, x}};
  node.unordered = {{"b", {}}, {"a", {x}}};
  node.choice = Nested{1, x, {{2}}};
  node.custom = Wrapper(N(3));
  node.comment = "kept";
  return Fn({x}, Make(node));
}

// These files are a promise: never regenerate them. A new format version adds a pair.
TEST_CASE("the files of each version load") {
  const ObjectRef expected = Version1Graph();
  for (const ObjectRef& loaded : {LoadJSONFile(SourcePath("tests/serial/files/version1.json")),
                                  LoadBinaryFile(SourcePath("tests/serial/files/version1.rfl")),
                                  LoadJSONFile(SourcePath("tests/serial/files/version2.json")),
                                  LoadBinaryFile(SourcePath("tests/serial/files/version2.rfl"))}) {
    CHECK(Repr(loaded) == Repr(expected));
    CHECK(StructuralEqual(loaded, expected));
  }
}

}  // namespace reflir::round_trip_test
