// What ForEachField costs where it inlines, beside code that names the fields.
#include <reflir/reflect/for_each_field.hpp>

#include "hierarchy.hpp"

namespace bench {
namespace {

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
bool AddFieldSums(const std::string& name) {
  static std::vector<reflir::Ref<T>> nodes(kNodes);
  for (reflir::Ref<T>& node : nodes) node = reflir::Make<T>();
  benchmark::RegisterBenchmark((name + "/reflir").c_str(), [](benchmark::State& state) {
    TimeSum(state, nodes, [](const auto& node) {
      std::int64_t sum = 0;
      reflir::ForEachField(*node, [&](std::string_view /*name*/, const auto& value) { sum += value; });
      return sum;
    });
  });
  benchmark::RegisterBenchmark((name + "/by hand").c_str(), [](benchmark::State& state) {
    TimeSum(state, nodes, [](const auto& node) { return node->a + node->b + node->c; });
  });
  return true;
}

[[maybe_unused]] const bool kPlain = AddFieldSums<Plain>("ForEachField, plain struct");
[[maybe_unused]] const bool kClass = AddFieldSums<Child>("ForEachField, template VisitAttrs");

}  // namespace
}  // namespace bench
