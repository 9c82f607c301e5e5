// Whether a form can hold a node, and which of its groups the node needs. This asks nothing of the parser's automaton.
//
// `Graph` is NodeGraph or TermPrinter, as in form_writer.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/text/leaves.hpp>

namespace reflir::detail::text {

/// The surroundings in which a term is to be written.
struct PrintContext {
  Context context;                       ///< The context in which the parser will read the term.
  Precedence least = kLowestPrecedence;  ///< The lowest precedence that the term may have without brackets.
  bool defines = false;                  ///< The term is a pattern, so its variables are defined here.
  bool is_flat = false;                  ///< A generic form has to stay on one line.
  bool is_left = false;                  ///< The term is the left operand of the form around it.
};

/// Whether any of these fields differs from its default.
template <class Graph>
REFLIR_INLINE inline bool ShowsAny(Graph& graph, const typename Graph::Node& node,
                                   const LeanVector<std::uint32_t>& fields) {
  for (const std::uint32_t field : fields) {  // NOLINT(readability-use-anyofallof)
    if (field < node.count && graph.Shows(node, field)) return true;
  }
  return false;
}

/// Returns a mask of the groups that have a field which differs from its default. Bit 0 is always set.
template <class Graph>
REFLIR_INLINE inline std::uint64_t GroupsOf(Graph& graph, const Form& form, const typename Graph::Node& node) {
  std::uint64_t groups = 1;
  std::uint64_t bit = 1;
  for (const LeanVector<std::uint32_t>& fields : form.groups) {
    bit <<= 1;
    if (ShowsAny(graph, node, fields)) groups |= bit;
  }
  return groups;
}

/// Whether the node has the form's fixed values, and the form has a spelling for each of its opcodes.
template <class Graph>
REFLIR_NOINLINE bool HasValuesOf(Graph& graph, const Form& form, const typename Graph::Node& node) {
  for (const auto& [field, value] : form.fixed) {
    if (field >= node.count || !graph.LeafOf(graph.FieldOf(node, field)).Is(value)) return false;
  }
  return AllOf(form.steps(), [&](const Element& element) {
    const bool is_opcode = element.kind == Element::kEnum && element.group == 0 && !element.is_item;
    return !is_opcode || PositionOfEnumerator(element, graph, graph.FieldOf(node, element.field)) != kNoField;
  });
}

/// Whether the form has a place for all that the node holds.
template <class Graph>
REFLIR_INLINE inline bool Holds(Graph& graph, const Form& form, const typename Graph::Node& node) {
  if (node.type->forms.size() > 1 || !form.fixed.empty()) {
    if (!HasValuesOf(graph, form, node)) return false;
  }
  return form.has_rest || form.callbacks != nullptr || !ShowsAny(graph, node, form.unmentioned);
}

/// Whether the node has no token at all in this form.
template <class Graph>
bool IsEmptyIn(Graph& graph, const Form& form, const typename Graph::Node& node) {
  const auto is_empty = [&](const Element& element) {
    if (element.field == kNoField) return true;
    if (element.group != 0) return element.field >= node.count || !graph.Shows(node, element.field);
    typename Graph::List list{};
    return graph.ListOf(graph.FieldOf(node, element.field), list) && list.size == 0;
  };
  return Holds(graph, form, node) && AllOf(form.steps(), is_empty) && !ShowsAny(graph, node, form.unmentioned);
}

}  // namespace reflir::detail::text
