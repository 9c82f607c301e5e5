// Members and node types at the edge of what C++ allows: narrow enums, packed structs and templates.
#include <array>
#include <cstdint>
#include <reflir/algo/equal.hpp>
#include <reflir/serial/binary.hpp>
#include <reflir/serial/json.hpp>
#include <string>
#include <vector>

#include "support/check.hpp"
#include "support/nodes.hpp"

namespace reflir::member_types_test {

enum Three { kAdd, kSubtract, kMultiply };
enum Signed { kBelow = -3, kAbove = 2 };
enum Flags { kFirst = 1, kLast = 1 << 20 };
enum Sparse { kZero, kOdd = 100'003 };
enum Huge { kTera = 1LL << 40 };
enum Fixed : std::uint8_t { kOnly };
enum class Scoped { kOnly };

struct Enums {
  Three three = kAdd;
  std::vector<Three> list{};
  Fixed fixed = kOnly;
  Scoped scoped = Scoped::kOnly;
  Huge huge = kTera;
  REFLIR_DECLARE_NODE(Enums, "member_types_test.Enums", Object);
};
REFLIR_REGISTER_NODE(Enums);

TEST_CASE("an enum without an underlying type takes only the values that its bits hold") {
  CHECK(Any(3).cast<Three>() == 3);
  for (const std::int64_t number : {4, 77, 1000, 1 << 20, -1}) {
    CHECK_FALSE(Any(number).is<Three>());
    CHECK_ERROR(ValueError, Any(number).cast<Three>(), "does not fit");
  }
  CHECK(Any(-4).cast<Signed>() == -4);
  CHECK_ERROR(ValueError, Any(4).cast<Signed>(), "Signed", "-4 to 3");
  CHECK_ERROR(ValueError, Any(-5).cast<Signed>(), "-5");
  CHECK(Any(kLast | 77).cast<Flags>() == (kLast | 77));
  CHECK(Any(100'003).cast<Sparse>() == kOdd);
  CHECK_ERROR(ValueError, MakeNode("member_types_test.Enums", {{"list", Array<int>{1, 9}}}), "list", "item 1", "9");
}

TEST_CASE("a file cannot put an impossible value in an enum, and one with an underlying type holds any") {
  const ObjectRef node = MakeNode("member_types_test.Enums", {{"three", 2}, {"fixed", 200}, {"scoped", -77}});
  CHECK(StructuralEqual(LoadBinary(SaveBinary(node)), node));
  std::string text = SaveJSON(node);
  CHECK(LoadJSON(text).as<Enums>()->scoped == static_cast<Scoped>(-77));
  const std::size_t value = text.find(": ", text.find("three")) + 2;
  text.replace(value, text.find(',', value) - value, "77");
  CHECK_ERROR(ValueError, LoadJSON(text), "three", "77");
}

#pragma pack(push, 1)
struct Packed {
  std::int8_t tag = 1;
  std::int64_t wide = 2;
  float real = 3;
  REFLIR_DECLARE_NODE(Packed, "member_types_test.Packed", Object);
};
#pragma pack(pop)
REFLIR_REGISTER_NODE(Packed);

TEST_CASE("numbers may be misaligned") {
  const ObjectRef node = MakeNode("member_types_test.Packed", {{"wide", 7}, {"real", 0.5}});
  CHECK(GetAttr(node, "real") == 0.5);
  CHECK(StructuralEqual(LoadJSON(SaveJSON(node)), node));
  CHECK(StructuralEqual(LoadBinary(SaveBinary(node)), node));
}

template <class T>
struct Literal {
  T value{};
  REFLIR_DECLARE_TEMPLATE_NODE(Literal, "member_types_test.Literal", test::Term);
};
REFLIR_REGISTER_NODE(Literal<std::int64_t>);
REFLIR_REGISTER_NODE(Literal<std::string>);

template <class A, class B>
struct Pair : Object {
  A first{};
  void VisitAttrs(AttrVisitor* v) { v->Visit("first", &first); }
  REFLIR_DECLARE_TEMPLATE_NODE(Pair, "member_types_test.Pair", Object);
};
template <class T, int kLanes>
struct Vector : Pair<T, bool> {
  void VisitAttrs(AttrVisitor* /*v*/) {}
  REFLIR_DECLARE_TEMPLATE_NODE(Vector, "member_types_test.Vector", Pair<T, bool>);
};
REFLIR_REGISTER_NODE(Vector<float, 4>);

template <Scoped kWhich, int kOffset>
struct Tagged {
  REFLIR_DECLARE_TEMPLATE_NODE(Tagged, "Tagged", Object);
};

TEST_CASE("each instance of a class template has a key of its own") {
  CHECK(kTypeKey<Literal<long long>> == "member_types_test.Literal<int64>");
  CHECK(kTypeKey<Literal<std::vector<Ref<test::Num>>>> == "member_types_test.Literal<vector<Ref<Num>>>");
  CHECK(kTypeKey<Literal<std::array<Three, 2>>> == "member_types_test.Literal<array<Three, 2>>");
  CHECK(kTypeKey<Vector<float, 4>> == "member_types_test.Vector<float32, 4>");
  CHECK(kTypeKey<Tagged<Scoped::kOnly, -12>> == "Tagged<0, -12>");
  const Array<ObjectRef> nodes{Make<Literal<std::int64_t>>(1), Make<Literal<std::string>>("a"),
                               Make<Vector<float, 4>>()};
  const auto loaded = Downcast<Array<ObjectRef>>(LoadJSON(SaveJSON(nodes)));
  CHECK(loaded[0].as<Literal<std::string>>() == nullptr);
  CHECK(loaded[1].as<Literal<std::string>>()->value == "a");
  CHECK(loaded[2].as<Pair<float, bool>>() != nullptr);
}

}  // namespace reflir::member_types_test
