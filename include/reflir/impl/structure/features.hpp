// A few bits for each type, which say whether its nodes can have effects, scopes and the like.
//
// An engine tests these bits before it does any such work, so that a language pays only for what it has. They are
// computed on first use and cached in the TypeInfo.
#pragma once

#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/scope_plan.hpp>

namespace reflir::detail {

enum Feature : std::uint8_t {
  kMayBeImpure = 1,  ///< The type or an ancestor declares effects.
  kIsVariable = 2,
  kIsBinder = 4,      ///< A field is a definition, or has a reach.
  kHandsUp = 8,       ///< A field has a reach.
  kHasPatterns = 16,  ///< A definition field can hold nodes other than variables.
  kCarriesOver = 32,  ///< A field has the option `carry_over`.
  kHasCarried = 64,   ///< A field is ignored, or carries over.
  kIsLeaf = 128,      ///< A traversal finds no children: the type is a singleton, or no field can hold a node.
};

/// Returns the features that one field contributes. `open` lists the structs that enclose the field, which ends the
/// recursion for a struct that holds a vector of itself.
REFLIR_COLD inline unsigned FeaturesIn(const FieldType& type, bool is_definition, LeanVector<const FieldTable*>& open) {
  unsigned features = is_definition ? unsigned{kIsBinder} : 0U;
  const bool holds_any_node = type.kind == FieldKind::kAny || type.kind == FieldKind::kRef;
  if (is_definition && holds_any_node && (type.node_type == nullptr || type.node_type->kind != NodeKind::kVariable)) {
    features |= kHasPatterns;
  }
  for (const FieldType* part : type.parts) features |= FeaturesIn(*part, is_definition, open);
  if (type.kind != FieldKind::kStruct || Contains(open, &type.fields())) {
    return features;
  }
  for (const FieldInfo& field : open.push_back(&type.fields())->links()) {
    features |= FeaturesIn(field.declared_type(), is_definition || field.options.definition, open);
  }
  open.Drop(1);
  return features;
}

REFLIR_COLD REFLIR_NOINLINE inline unsigned FindFeatures(const TypeInfo& type) {
  const FieldTable& table = FieldsOf(type);
  unsigned features = type.kind == NodeKind::kVariable ? unsigned{kIsVariable} : 0U;
  if (table.hands_up()) features |= kIsBinder | kHandsUp;
  if (!table.carried().empty()) features |= kHasCarried;
  const bool is_container = type.builtin == Builtin::kArray || type.builtin == Builtin::kMap;
  if (type.kind == NodeKind::kSingleton || (table.links().empty() && !is_container && !table.may_hide_links()))
    features |= kIsLeaf;
  for (const TypeInfo* own = &type; own != nullptr; own = own->parent) {
    if (own->effects != nullptr) features |= kMayBeImpure;
  }
  LeanVector<const FieldTable*> open;
  for (const FieldInfo& field : table.stored()) {
    features |= FeaturesIn(field.declared_type(), field.options.definition, open);
    if (field.options.carry_over) features |= kCarriesOver;
  }
  type.features.store(static_cast<std::uint16_t>(features), std::memory_order_relaxed);
  return features;
}

REFLIR_INLINE inline unsigned FeaturesOf(const TypeInfo& type) {
  const unsigned features = type.features.load(std::memory_order_relaxed);
  return features != kUnknownFeatures ? features : FindFeatures(type);
}

/// Whether the node's type has any of these features.
REFLIR_INLINE inline bool Has(const Object* node, unsigned features) {
  return (FeaturesOf(node->GetTypeInfo()) & features) != 0;
}

/// Returns the effects that the node's type and its ancestors declare. Those of its operands do not count.
REFLIR_NOINLINE inline Effects OwnEffects(const Object* node) {
  Effects effects;
  for (const TypeInfo* type = &node->GetTypeInfo(); type != nullptr; type = type->parent) {
    if (type->effects != nullptr) effects = effects | type->effects(*type, *node);
  }
  return effects;
}

inline bool IsImpure(const Object* node) { return Has(node, kMayBeImpure) && OwnEffects(node).any(); }

/// Whether a scope opens at this vertex: it defines variables, or one of its children hands definitions up to it.
REFLIR_INLINE inline bool OpensScope(const Object* node, LeanSpan<const Object* const> children) {
  if (Has(node, kIsBinder)) return true;
  for (const Object* child : children) {  // NOLINT(readability-use-anyofallof)
    // An Array opens no scope for its nodes. The node that holds the Array does.
    if (HasOuterDefinitions(child) && (BuiltinOf(node) != Builtin::kArray || !IsNode(child))) return true;
  }
  return false;
}

}  // namespace reflir::detail
