// Variables, users, dominators and diagnostics, for any IR.
#include <nanobind/stl/vector.h>
#include <reflir/flow/region.hpp>
#include <reflir/rewrite/splice.hpp>

#include <reflir/algo/variable_hash.hpp>
#include <reflir/analysis.hpp>
#include <reflir/rewrite/substitute.hpp>

#include "diagnostics.hpp"

namespace reflir::python {
namespace {

/// A file's text that is converted once, so that it is also indexed once.
struct SourceText {
  String text;
};

void BindVariables(nb::module_& m) {
  const auto root = nb::arg("root");
  m.def("free_variables", &FreeVariables, root, ReleaseGil(),
        "Return the variables that occur outside the scopes of their definitions, in the order of first occurrence.");
  nb::class_<FreeVariableSets>(m, "FreeVariableSets", "The free variables of every subterm of a root, from one pass.")
      .def(nb::init<const ObjectRef&>(), root)
      .def("of", &FreeVariableSets::Of, nb::arg("term"),
           "Return the free variables of a subterm, in the order of their first occurrence in the root.");
  m.def("substitute_free", &SubstituteFree<Object>, root, nb::arg("replacements"), ReleaseGil(),
        "Replace the free occurrences of each key, renaming the binders that would capture a replacement.");
  m.def("renew_binders", &RenewBinders<Object>, root, ReleaseGil(),
        "Return an equal graph in which each binder has a new variable.");
  m.def("variable_aware_hash", &VariableAwareHash, nb::arg("value").none(), ReleaseGil(),
        "Like structural_hash, but it tells free variables apart, and so holds only within one process.");
}

void BindGraphs(nb::module_& m) {
  const auto node = nb::arg("node");
  m.def(
      "children",
      [](const ObjectRef& parent) {
        std::vector<ObjectRef> children;
        ForEachChild(parent, [&](const ObjectRef& child) { children.push_back(child); });
        return children;
      },
      node, "Return the nodes directly inside a node, in field order.");

  nb::class_<Users>(m, "Users", "Who reads each node under a root.")
      .def(nb::init<const ObjectRef&>(), nb::arg("root"))
      .def("__contains__", &Users::contains, node)
      .def("of", &Users::Of, node, "Return each user once.")
      .def("use_count", &Users::UseCount, node, "Return the number of places in which the users hold the node.");

  nb::class_<Definitions>(m, "Definitions", "Which node defines each variable under a root.")
      .def(nb::init<const ObjectRef&>(), nb::arg("root"))
      .def("of", &Definitions::Of<Object>, nb::arg("variable"),
           "Return the node that defines the variable, or None if the variable is free.");

  using Tree = DominatorTree<>;
  nb::class_<Tree>(m, "DominatorTree", "Along the edges to children, or to the blocks that `successors(block)` gives.")
      .def(
          "__init__",
          [](Tree* self, const ObjectRef& entry, nb::handle successors) {
            const auto next = [&](const ObjectRef& block) {
              const nb::tuple blocks(CallPython(successors, nb::make_tuple(WrapNode(block))));
              return FromPython(blocks).cast<Array<ObjectRef>>();
            };
            new (self) Tree(successors.is_none() ? Tree(entry) : Tree(entry, next));
          },
          nb::arg("entry"), nb::arg("successors").none() = nb::none())
      .def("__contains__", &Tree::contains, node)
      .def_prop_ro("nodes", &Tree::nodes, "The entry first, and each after its dominators.")
      .def("immediate_dominator", &Tree::ImmediateDominator, node, "Return None for the entry.")
      .def("children", &Tree::Children, node, "Return those whose immediate dominator it is.")
      .def("dominates", &Tree::Dominates, nb::arg("dominator"), node,
           "Return whether every path from the root to `node` passes `dominator`. A node dominates itself.");
}

const Binder kAnalysisBinder([](nb::module_& m) {
  BindVariables(m);
  BindGraphs(m);
  m.def(
      "diagnose",
      [](const ObjectRef& root, bool allow_free_variables, bool only_scopes) {
        return Packed(Diagnose(root, {allow_free_variables, only_scopes}));
      },
      ReleaseGil());
  m.def(
      "diagnose_ssa", [](const ObjectRef& function) { return Packed(DiagnoseSsa(function)); }, ReleaseGil());
  m.def("effects_of", [](const ObjectRef& node) {
    const auto [reads, writes, allocates, may_fail] = EffectsOf(node);
    return Array<bool>{reads, writes, allocates, may_fail};
  });
  m.def(
      "splice",
      [](const Array<ObjectRef>& items) {
        return Splice({items.begin(), items.end()});
      },
      nb::arg("items"), "As the result of a case or a rule, put these nodes in the place of an item of a list.");
  nb::class_<SourceText>(m, "SourceText").def(nb::init<String>());
  m.def("format_diagnostic", [](const Array<Any>& packed, const nb::dict& texts) {
    Map<String, String> sources;
    for (const auto [name, text] : texts)
      sources.Set(FromPython(name).cast<String>(), nb::cast<SourceText&>(text).text);
    return String(FormatDiagnostic(Unpacked(packed), sources));
  });
});

}  // namespace
}  // namespace reflir::python
