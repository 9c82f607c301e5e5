// Partitioning, layouts, memory plans and costs. backend.py gives them their Python form.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <reflir/backend.hpp>

#include "bindings.hpp"

namespace reflir::python {
namespace {

void BindLayouts(nb::module_& m) {
  nb::class_<Layout>(m, "Layout")
      .def("__init__", [](Layout* self, const String& text) { new (self) Layout(text); })
      .def("logical", &Layout::logical)
      .def("packed_shape", &Layout::PackedShape);
  m.def("relayout", nb::overload_cast<const NDArray&, const Layout&, const Layout&, const LayoutSizes&>(&Relayout),
        ReleaseGil());
  m.def(
      "relayout_constant",
      [](const Constant& constant, const String& from, const String& to) { return Relayout(constant, from, to); },
      ReleaseGil());
}

Array<Any> AsArray(const MemoryPlan& plan) {
  Array<Any> values;
  for (const PlannedValue& v : plan.values)
    values.push_back(Array<Any>{v.name, v.first, v.last, v.offset, v.bytes, v.overwrites});
  Array<Any> frames;
  for (const PlannedFrame& frame : plan.frames)
    frames.push_back(Array<Any>{frame.callee, frame.position, frame.offset});
  return {plan.name, values, frames, plan.arena_bytes, plan.peak_bytes};
}

const Binder kBackendBinder([](nb::module_& m) {
  BindLayouts(m);
  m.def(
      "partition_if",
      [](const Reflector& graph, nb::handle supported, std::string target, std::string name, std::string domain,
         std::size_t min_calls) {
        const auto is_chosen = [&](const ReflectorNode& node) {
          const nb::gil_scoped_acquire gil;
          return static_cast<bool>(nb::bool_(supported(ReflectorNode(node))));
        };
        return Partition(graph, is_chosen, {std::move(target), std::move(name), std::move(domain), min_calls});
      },
      ReleaseGil());
  m.def(
      "partition_by",
      [](const Reflector& graph, const std::vector<pattern::Pattern<Any>>& patterns, std::string target,
         std::string name, std::string domain, std::size_t min_calls) {
        return Partition(graph, patterns, {std::move(target), std::move(name), std::move(domain), min_calls});
      },
      ReleaseGil());
  m.def(
      "function_as_model", [](const Module& module, const String& name) { return FunctionAsModel(module, name); },
      ReleaseGil());
  m.def(
      "plan_memory",
      [](const Reflector& graph, std::int64_t alignment, bool in_place) {
        const MemoryPlan main = PlanMemory(graph, {alignment, in_place});
        Array<Any> plans{AsArray(main)};
        for (const MemoryPlan& callee : main.callees) plans.push_back(AsArray(callee));
        return plans;
      },
      ReleaseGil());
  m.def(
      "cost_of",
      [](const Reflector& graph) {
        const GraphCost cost = CostOf(graph);
        Array<Any> values;
        for (const ValueCost& value : cost.values) values.push_back(Array<Dim>{value.macs, value.bytes});
        return Array<Any>{values, cost.macs, cost.weight_bytes, cost.value_bytes, cost.peak_bytes};
      },
      ReleaseGil());
});

}  // namespace
}  // namespace reflir::python
