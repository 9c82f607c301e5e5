// Writes an e-graph in Graphviz's DOT language, for EGraph::ToDot.
#pragma once

#include <cstddef>
#include <reflir/algo/dot.hpp>
#include <reflir/impl/egraph/members.hpp>
#include <reflir/impl/io/dot_escape.hpp>
#include <reflir/impl/structure/value_text.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::egraph {

/// Returns the label of an e-node: its type, and the fields that hold no nodes. An opaque node, such as a variable,
/// also shows its ignored fields, such as its name.
inline std::string LabelOf(const Operator& op) {
  struct Line {
    void Text(std::string_view piece) { text += piece; }
    void Child(const Object* /*node*/) { has_child = true; }
    std::string text;
    bool has_child = false;
  };
  const FieldTable& table = FieldsOf(*op.type);
  std::string label = DotEscape(op.type->key);
  for (const FieldInfo& field : op.is_opaque ? table.stored() : table.compared()) {
    Line line;
    ValueWriter(line).Write(*field.type, field.In(op.sample.get()));
    if (!line.has_child && !HoldsSpan(field))
      label += StrCat("\\n", DotEscape(field.name), " = ", DotEscape(line.text));
  }
  return label;
}

/// Draws a dashed box for each class, and an arrow from each e-node to the class of each of its operands.
inline std::string Draw(const Terms& graph, const Members& members) {
  std::string boxes =
      "digraph egraph {\n  compound=true;\n  node [shape=box, style=rounded, fontname=Helvetica, fontsize=10];\n"
      "  edge [fontname=Helvetica, fontsize=9];\n";
  std::string arrows;
  for (Id root = 0; root < members.size(); ++root) {
    if (members.Of(root).empty()) continue;
    boxes += StrCat("  subgraph cluster_", root, " {\n    style=dashed;\n");
    for (const Members::Member& member : members.Of(root)) {
      const InternedOperator& op = graph.OperatorOf(member.id);
      boxes += StrCat("    n", member.id, " [label=\"", LabelOf(op), "\"];\n");
      const Part* field = nullptr;
      for (const Part& part : op.parts) {
        if (part.field != nullptr) field = &part;
        if (part.kind != Part::kOperand || field == nullptr) continue;
        const Id target = graph.ClassesIn(member.id)[part.operand];
        arrows += StrCat("  n", member.id, " -> n", target, " [label=\"", DotEscape(field->field->name),
                         field != &part ? StrCat(" @", part.operand) : "", '"',
                         target != root ? StrCat(", lhead=cluster_", target) : "", "];\n");
      }
    }
    boxes += "  }\n";
  }
  return boxes + arrows + "}\n";
}

}  // namespace reflir::detail::egraph
