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
          nb::arg("term").none())
      .def(
          "action",
          [](const AnyFact& self, std::string name, const KeptFunction& term_for, bool prunes) {
            FactAction action = self.Adding(std::move(name), [term_for = term_for.callback](const FactValue& value) {
              return term_for(value.object()).cast<ObjectRef>();
            });
            action.prunes = prunes;
            return action;
          },
          Keeping());
  KeepingClass<FactAction>(m, "FactAction");
  m.def("known_equal", &KnownEqual, nb::arg().none(), nb::arg().none());
}

void BindOptions(nb::module_& m) {
  using Id = EGraph::Id;
  KeepingClass<Goal>(m, "Goal").def(nb::init<Id, Id>()).def(nb::init<Id, pattern::Pattern<Any>>(), Keeping());
  KeepingClass<SaturateOptions>(m, "SaturateOptions")
      .def(nb::init<std::size_t, std::size_t, double, std::size_t, std::size_t, std::vector<Goal>,
                    std::vector<FactAction>>(),
           Keeping());
  KeepingClass<Cost>(m, "Cost")
      .def(nb::init<>())
      .def(
          "__init__",
          [](Cost* self, const KeptFunction& function, bool is_additive) {
            const auto own = [cost = function.callback](const ObjectRef& node) { return cost(node).cast<double>(); };
            const auto whole = [cost = function.callback](const ObjectRef& node, std::span<const double> operands) {
              return cost(node, std::vector<double>(operands.begin(), operands.end())).cast<double>();
            };
            new (self) Cost(is_additive ? Cost(own) : Cost(whole));
          },
          Keeping());
  m.def("elsewhere", &pattern::Elsewhere, Keeping());
}

void BindEGraph(nb::module_& m) {
  using Id = EGraph::Id;
  nb::class_<Id>(m, "EGraphId")
      .def_prop_ro("index", &Id::index)
      .def(
          "__eq__", [](Id a, Id b) { return a == b; }, nb::is_operator())
      .def("__hash__", &Id::index)
      .def("__repr__", [](Id self) { return StrCat("<e-graph id ", self.index(), '>'); });
  nb::class_<SaturationReport, RewriteReport>(m, "SaturationReport").def("details", [](const SaturationReport& self) {
    return nb::make_tuple(static_cast<int>(self.stop), self.iterations, self.nodes, self.classes, self.seconds,
                          self.rested);
  });
  nb::class_<EGraph>(m, "EGraph")
      .def("__init__",
           [](EGraph* self, bool explain, bool own_variables) {
             new (self) EGraph({explain, own_variables});
           })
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
          [](const EGraph& self, Id id, const String& key, const Cost& cost) {
            return self.Extract(id, GetTypeInfo(key), cost);
          },
          ReleaseGil())
      .def(
          "extract_all",
          [](const EGraph& self, const std::vector<Id>& ids, const Cost& cost) { return self.Extract(ids, cost); },
          ReleaseGil())
      .def(
          "search",
          [](const EGraph& self, const pattern::Pattern<Any>& pattern, const Id* id) {
            nb::list all;
            for (const auto& [at, match] : id != nullptr ? self.Search(*id, pattern) : self.Search(pattern))
              all.append(nb::make_tuple(Id(at), Matched(match)));
            return all;
          },
          nb::arg(), nb::arg().none())
      .def("classes",
           [](const EGraph& self) {
             nb::dict all;
             for (const auto& [id, nodes] : self.Classes()) {
               nb::list own;
               for (const auto& node : nodes)
                 own.append(nb::make_tuple(Id(node.id), node.term, std::vector(node.operands)));
               all[nb::cast(Id(id))] = own;
             }
             return all;
           })
      .def("build",
           [](const EGraph& self, Id id, const nb::callable& choose) {
             return self.Build(id, [&](Id of) { return nb::cast<Id>(CallPython(choose, nb::make_tuple(Id(of)))); });
           })
      .def("members", &EGraph::Members)
      .def("fact_of",
           [](const EGraph& self, Id id, const AnyFact& fact) { return nb::borrow(self.FactOf(id, fact).object()); })
      .def("explain", &EGraph::Explain, ReleaseGil())
      .def("to_dot", &EGraph::ToDot, ReleaseGil())
      .def("node_count", &EGraph::node_count)
      .def("class_count", &EGraph::class_count);
  m.def(
      "saturation_pass",
      [](std::string name, const std::vector<Rule>& rules, const SaturateOptions& options, const Cost& cost) {
        const TypeInfo& any = TypeInfoOf<Object>();
        return AnyPass(std::move(name), [plain = detail::SaturationStep<Rewriter>(any, rules, options, cost),
                                         typed = detail::SaturationStep<ExprRewriter>(any, rules, options, cost)](
                                            const ObjectRef& root, Diagnostics& diagnostics) {
          return (IsTensorRoot(root) ? typed : plain)(root, diagnostics);
        });
      },
      nb::arg("name"), nb::arg("rules"), nb::arg("options"), nb::arg("cost"), Keeping());
}

}  // namespace

void BindSaturation(nb::module_& m) {
  BindFacts(m);
  BindEGraph(m);
  BindOptions(m);
}

}  // namespace reflir::python
