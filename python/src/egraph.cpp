// Equality saturation. egraph.py gives it its Python form.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <reflir/egraph.hpp>

#include "rules.hpp"

namespace reflir::python {
namespace {

/// Any Python object, as the value of a fact.
struct FactValue {
  std::shared_ptr<void> held;

  static FactValue Of(nb::handle object) { return {Held(object)}; }
  [[nodiscard]] nb::handle object() const { return static_cast<PyObject*>(held.get()); }

  bool operator==(const FactValue& other) const {
    if (object().is(other.object())) return true;
    const WithGil gil;
    return Callback(nb::module_::import_("operator").attr("eq"))
        .Then([](nb::handle same) { return static_cast<bool>(nb::bool_(same)); }, object(), other.object());
  }
};
using AnyFact = Fact<FactValue>;

Cost CostFrom(const KeptFunction* cost) {
  if (cost == nullptr) return {};
  return [cost = cost->callback](const ObjectRef& node, std::span<const double> operands) {
    return cost(node, std::vector<double>(operands.begin(), operands.end())).cast<double>();
  };
}

void BindFacts(nb::module_& m) {
  KeepingClass<AnyFact>(m, "Fact")
      .def(
          "__init__",
          [](AnyFact* self, const KeptFunction& make, const KeptFunction& join) {
            new (self)
                AnyFact([make = make.callback](const ObjectRef& node,
                                               const AnyFact& of) { return make.Then(&FactValue::Of, node, of); },
                        [join = join.callback](const FactValue& a, const FactValue& b) {
                          return join.Then(&FactValue::Of, a.object(), b.object());
                        });
          },
          Keeping())
      .def(
          "__call__", [](const AnyFact& self, const ObjectRef& term) { return nb::borrow(self(term).object()); },
          nb::arg("term").none());
}

void BindEGraph(nb::module_& m) {
  using Id = EGraph::Id;
  nb::class_<Id>(m, "EGraphId")
      .def_prop_ro("index", &Id::index)
      .def(
          "__eq__", [](Id a, Id b) { return a == b; }, nb::is_operator())
      .def("__hash__", &Id::index)
      .def("__repr__", [](Id self) { return StrCat("<e-graph id ", self.index(), '>'); });
  nb::class_<SaturateOptions>(m, "SaturateOptions").def(nb::init<std::size_t, std::size_t, double, std::size_t>());
  nb::class_<SaturationReport, RewriteReport>(m, "SaturationReport").def("details", [](const SaturationReport& self) {
    return nb::make_tuple(static_cast<int>(self.stop), self.iterations, self.nodes, self.classes, self.seconds,
                          self.rested);
  });
  nb::class_<EGraph>(m, "EGraph")
      .def("__init__", [](EGraph* self, bool explain) { new (self) EGraph({explain}); })
      .def("add", &EGraph::Add, nb::arg("term").none(), ReleaseGil())
      .def("merge", &EGraph::Merge)
      .def("find", &EGraph::Find)
      .def(
          "saturate",
          [](EGraph& self, const std::vector<Rule>& rules, bool is_typed, const SaturateOptions& options) {
            return is_typed ? self.Saturate(ExprRewriter(rules), options) : self.Saturate(rules, options);
          },
          ReleaseGil())
      .def(
          "extract",
          [](const EGraph& self, Id id, const String& key, const KeptFunction* cost) {
            const Cost lowered = CostFrom(cost);
            const WithoutGil release;
            return self.Extract(id, GetTypeInfo(key), lowered);
          },
          nb::arg("id"), nb::arg("key"), nb::arg("cost").none())
      .def("members", &EGraph::Members)
      .def("fact_of",
           [](const EGraph& self, Id id, const AnyFact& fact) { return nb::borrow(self.FactOf(id, fact).object()); })
      .def("explain", &EGraph::Explain, ReleaseGil())
      .def("to_dot", &EGraph::ToDot, ReleaseGil())
      .def("node_count", &EGraph::node_count)
      .def("class_count", &EGraph::class_count);
  m.def(
      "saturation_pass",
      [](std::string name, const std::vector<Rule>& rules, const SaturateOptions& options, const KeptFunction* cost) {
        const TypeInfo& any = TypeInfoOf<Object>();
        return AnyPass(std::move(name),
                       [plain = detail::SaturationStep<Rewriter>(any, rules, options, CostFrom(cost)),
                        typed = detail::SaturationStep<ExprRewriter>(any, rules, options, CostFrom(cost))](
                           const ObjectRef& root, Diagnostics& diagnostics) {
                         return (IsTensorRoot(root) ? typed : plain)(root, diagnostics);
                       });
      },
      nb::arg("name"), nb::arg("rules"), nb::arg("options"), nb::arg("cost").none(), Keeping());
}

}  // namespace

void BindSaturation(nb::module_& m) {
  BindFacts(m);
  BindEGraph(m);
}

}  // namespace reflir::python
