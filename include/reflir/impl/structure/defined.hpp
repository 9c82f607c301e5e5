// Finding the variables that a node defines, so that counts of uses can leave those occurrences out.
#pragma once

#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/structure/pointer_map.hpp>

namespace reflir::detail {

/// A visitor for ForEachEdge that lists the children in a node's `definition` fields, including those of nested
/// structs.
struct DefinitionFields {
  void Struct(const FieldTable& table, const void* origin) {
    for (const FieldInfo& field : table.links()) {
      if (field.options.definition) {
        ForEachEdge(*field.type, field.In(origin), children);
      } else if (field.type->kind != FieldKind::kRef) {
        ForEachEdge(*field.type, field.In(origin), *this);
      }
    }
  }
  static void List(const FieldType& type, const void* /*field*/, const auto& items) {
    if (type.parts[0]->kind != FieldKind::kRef) items();
  }
  static void Edge(const auto&... /*anything*/) {}
  static void Custom(const auto&... /*anything*/) {}

  ChildList children;
};

/// Calls `visit(variable, holder)` for each variable that the node defines. `holder` is the node whose field holds the
/// variable: either `node` itself or a pattern node inside it.
template <class Visit>
void ForEachDefined(const Object* node, Visit visit) {
  if (!Has(node, kIsBinder)) return;
  DefinitionFields fields;
  fields.Struct(FieldsOf(node->GetTypeInfo()), node);
  Stack<const Object*> holders;
  holders.resize(fields.children.nodes.size(), node);
  for (AddressSet<> met; !holders.empty();) {
    const Object* const holder = holders.Pop();
    const Object* const child = fields.children.nodes.Pop();
    if (Has(child, kIsVariable)) {
      visit(child, holder);
    } else if (!Has(child, kIsBinder) && (!IsShared(child) || met.Add(child))) {
      fields.children.AddChildrenOf(child);
      holders.resize(fields.children.nodes.size(), IsContainer(child) ? holder : child);
    }
  }
}

}  // namespace reflir::detail
