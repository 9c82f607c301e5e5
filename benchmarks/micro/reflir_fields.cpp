// reflir's reflection and packed calls, and ForEachField where it inlines, beside code that names the fields.
#include <reflir/reflect/attrs.hpp>
#include <reflir/reflect/for_each_field.hpp>

#include "../plugins/reflir.hpp"
#include "harness.hpp"

namespace bench {
namespace {

using ours::Range;
using reflir::ObjectRef;

struct Plain {
  std::int64_t a = 1;
  std::int32_t b = 2;
  std::int16_t c = 3;
  REFLIR_DECLARE_NODE(Plain, "bench.Plain", reflir::Object);
};

struct Parent : reflir::Object {
  std::int64_t a = 1;
  void VisitAttrs(auto* v) { v->Visit("a", &a); }
  REFLIR_DECLARE_NODE(Parent, "bench.Parent", reflir::Object);
};

struct Child : Parent {
  std::int32_t b = 2;
  std::int16_t c = 3;
  void VisitAttrs(auto* v) {
    v->Visit("b", &b);
    v->Visit("c", &c);
  }
  REFLIR_DECLARE_NODE(Child, "bench.Child", Parent);
};

template <class T>
void AddKnownFields(const std::string& work) {
  const auto make = [](std::int64_t /*i*/) { return reflir::Make<T>(); };
  AddSum(work, "reflir", Generate(make), [](const auto& node) {
    std::int64_t sum = 0;
    reflir::ForEachField(*node, [&](std::string_view /*name*/, const auto& value) { sum += value; });
    return sum;
  });
  AddSum(work, "by hand", Generate(make), [](const auto& node) { return node->a + node->b + node->c; });
}

ObjectRef NewRange(std::int64_t i) { return reflir::Make<Range>(i, 2 * i, 3 * i); }

const Contender kReflir([] {
  AddKnownFields<Plain>("Enumerate a known struct's fields");
  AddKnownFields<Child>("Enumerate a known class's fields");
  AddFieldByName(
      "reflir", &NewRange,
      [](const ObjectRef& node, const std::string& name) { return reflir::GetAttr(node, name).cast<std::int64_t>(); },
      [](const ObjectRef& node) { return reflir::GetAttr(node, "column").cast<std::int64_t>(); });
  AddSum("Enumerate an unknown type's fields", "reflir", Generate(&NewRange), [](const ObjectRef& node) {
    std::int64_t sum = 0;
    reflir::ForEachField(
        node, [&](std::string_view name, const reflir::Any& value) { sum += name[0] + value.cast<std::int64_t>(); });
    return sum;
  });
  AddMakeByKey(
      "reflir",
      [](const Names& names, std::int64_t i) {
        const auto& [line, column, length] = names.fields;
        return SumOf(*reflir::MakeNode(names.key, {{line, i}, {column, 2 * i}, {length, 3 * i}}).as<Range>());
      },
      [](std::int64_t i) {
        return SumOf(*reflir::MakeNode("bench.Range", {{"line", i}, {"column", 2 * i}, {"length", 3 * i}}).as<Range>());
      });
  AddSum("Packed call", "reflir", Numbers(),
         [add = reflir::GetGlobalFunc("bench.add")](std::int64_t i) { return add(i, 2 * i).cast<std::int64_t>(); });
});

}  // namespace
}  // namespace bench
