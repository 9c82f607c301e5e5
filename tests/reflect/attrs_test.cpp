#include <reflir/reflect/attrs.hpp>

#include "support/check.hpp"
#include "support/everything.hpp"

namespace reflir::attrs_test {
enum class Side : std::uint8_t { kLeft, kRight };
}  // namespace reflir::attrs_test

template <>
struct reflir::FieldTraits<reflir::attrs_test::Side> {
  using Side = attrs_test::Side;
  static std::string Encode(Side side) { return side == Side::kLeft ? "left" : "right"; }
  static Side Decode(const std::string& name) { return name == "left" ? Side::kLeft : Side::kRight; }
};

namespace reflir::attrs_test {

struct Turn {
  Side side = Side::kLeft;
  REFLIR_DECLARE_NODE(Turn, "attrs_test.Turn", Object);
};

TEST_CASE("FieldTraits can give an enum names") {
  CHECK(GetAttr(Make<Turn>(), "side") == "left");
  CHECK(WithAttrs(Make<Turn>(), {{"side", "right"}})->side == Side::kRight);
}

struct Layer {
  std::int32_t units = 8;
  std::vector<int> strides{1};
  std::string label{};
  ObjectRef input{};
  ObjectRef bias{};
  static constexpr FieldNote kFieldNotes[] = {{"units", {.min = 1, .max = 64, .alias = "width", .doc = "How many."}},
                                              {"strides", {.min = 1}},
                                              {"label", {.required = true}},
                                              {"bias", {.optional = true}}};
  REFLIR_DECLARE_NODE(Layer, "attrs_test.Layer", Object);
};
REFLIR_REGISTER_NODE(Layer);

TEST_CASE("MakeNode fills in defaults, and names the type and field in each error") {
  const NamedValue label{"label", "a"};
  const NamedValue input{"input", nullptr};
  const char* key = "attrs_test.Layer";
  CHECK(MakeNode(key, {label, input}).as<Layer>()->units == 8);
  CHECK(MakeNode(key, {label, input, {"width", 64}}).as<Layer>()->units == 64);
  CHECK_ERROR(AttributeError, MakeNode(key, {label}), key, "missing", "input");
  CHECK_ERROR(AttributeError, MakeNode(key, {input}), key, "missing", "label");
  CHECK_ERROR(AttributeError, MakeNode(key, {{"unit", 1}}), key, "did you mean 'units'");
  CHECK_ERROR(AttributeError, MakeNode(key, {label, label}), key, "label", "twice");
  CHECK_ERROR(TypeError, MakeNode(key, {{"units", "8"}}), "attrs_test.Layer.units", "int32", "String");
  CHECK_ERROR(ValueError, MakeNode(key, {{"units", 1LL << 40}}), "attrs_test.Layer.units", "int32");
  CHECK_ERROR(ValueError, MakeNode(key, {{"units", 65}}), "units", "at most 64");
  CHECK_ERROR(ValueError, MakeNode(key, {{"strides", std::vector{1, 0}}}), "strides", "at least 1");
  CHECK_ERROR(ValueError, CheckBounds(*Make<Layer>(0)), "units", "at least 1");
  CHECK_ERROR(TypeError, MakeNode("Object"), "Object");
}

TEST_CASE("the table holds defaults, descriptions and types") {
  const FieldTable& table = FieldsOf(TypeInfoOf<Layer>());
  CHECK(table.DefaultOf(table[0]) == 8);
  CHECK(table[0].options.doc == "How many.");
  CHECK(FieldTypeName(*table[1].type) == "sequence<int32>");
  CHECK(table.IsRequired(table.Get("input")));
  CHECK_FALSE(table.IsRequired(table.Get("bias")));
}

TEST_CASE("every field type goes through GetAttr and WithAttrs") {
  const Ref<test::Everything> node =
      WithAttrs(Make<test::Everything>(), {{"colour", test::Colour::kBlue},
                                           {"wide", 0.1L},
                                           {"bits", std::vector{true, false}},
                                           {"pair", Array<int>{1, 2}},
                                           {"maybe", "x"},
                                           {"ordered", Map<int, ObjectRef>{{2, test::N(2)}, {1, nullptr}}},
                                           {"choice", 1LL << 40},
                                           {"nested", Map<String, Any>{{"number", 3}}},
                                           {"custom", test::Wrapper(test::N(4))}});
  CHECK(node->colour == test::Colour::kBlue);
  CHECK(GetAttr(node, "wide").cast<long double>() == 0.1L);
  CHECK(node->bits == std::vector{true, false});
  CHECK(node->pair[1] == 2.0F);
  CHECK(node->maybe == "x");
  CHECK(GetAttr(node, "ordered").cast<Map<int, ObjectRef>>().begin()->first == 1);
  CHECK(node->choice.index() == 2);
  CHECK(GetAttr(node, "nested").cast<test::Nested>().number == 3);
  CHECK(node->custom.term().as<test::Num>()->value == 4);
  CHECK_FALSE(WithAttrs(node, {{"maybe", std::nullopt}})->maybe.has_value());
  CHECK_ERROR(ValueError, WithAttrs(node, {{"pair", Array<int>{1}}}), "pair", "2 items");
  CHECK_ERROR(TypeError, WithAttrs(node, {{"choice", "text"}}), "choice", "no alternative");
  CHECK_ERROR(AttributeError, WithAttrs(node, {{"nested", Map<String, Any>{{"numbr", 3}}}}), "nested", "number");
  CHECK_ERROR(TypeError, WithAttrs(node, {{"vector", Array<Any>{test::N(1), 2}}}), "vector", "item 1", "test.Term");
}

struct Even {
  int value = 0;
  REFLIR_DECLARE_NODE(Even, "attrs_test.Even", Object);
};
const Ref<Even> kZero = Make<Even>(0);
REFLIR_REGISTER_NODE(Even).set_creator([](const Ref<Even>& draft) {
  if (draft->value % 2 != 0) throw ValueError("odd");
  return draft->value == 0 ? kZero : draft;
});

TEST_CASE("a creator may refuse a node or replace it") {
  CHECK(MakeNode("attrs_test.Even").same_as(kZero));
  CHECK(WithAttrs(kZero, {{"value", 2}})->value == 2);
  CHECK_ERROR(ValueError, WithAttrs(kZero, {{"value", 1}}), "odd");
}

TEST_CASE("a failed MakeNode releases what it was given") {
  const ObjectRef child = test::N(1);
  CHECK_ERROR(TypeError, MakeNode("test.Add", {{"lhs", child}, {"rhs", 2}}), "rhs");
  CHECK(child.unique());
}

}  // namespace reflir::attrs_test
