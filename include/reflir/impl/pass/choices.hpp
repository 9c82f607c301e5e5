// The node types from which terms are generated, and the size of each one's smallest term. See generator.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/rules/search.hpp>
#include <reflir/impl/rules/type_names.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

/// A slot is a node type that a field is declared to hold. For each slot, this lists the concrete types that fit it.
///
/// The smallest sizes are a fixed point, as for the shortest sentences of a grammar. All start at kNever, and Improve
/// lowers them until nothing changes: `Int` has no operands and gets 1, and `Add` then gets 1 + 1 + 1.
REFLIR_LAZY
class TypeChoices {
 public:
  static constexpr std::size_t kNever = SIZE_MAX / 1024;  ///< The size of a type without a finite term.

  struct Choice {
    const TypeInfo* type;
    std::size_t least = kNever;  ///< The number of nodes in the type's smallest term.
    bool can_grow = false;       ///< Whether the type has a field for another node.
  };

  /// `excluded` has the keys of types to leave out. An unknown key throws a KeyError.
  TypeChoices(const TypeInfo& root, const LateVector<std::string, Late>& excluded) : family_(&root) {
    while (family_->depth > 1) family_ = family_->parent;
    for (const std::string& key : excluded) excluded_.push_back(&GetTypeInfo(key));
  }

  /// Returns the types that fit a slot. A field that can hold any Object gets the types of the root's hierarchy.
  const LeanVector<Choice>& For(const TypeInfo& declared) {
    const TypeInfo& slot = declared.depth == 0 ? *family_ : declared;
    if (slots_.Find(slot.hash()) == nullptr) {
      Gather(slot);
      while (Improve()) {
      }
    }
    return slots_[slot.hash()];
  }

  /// Whether the generator leaves the field at its default.
  static bool IsLeftAlone(const FieldTable& table, const FieldInfo& field) {
    return field.options.ignored || (field.options.carry_over && !table.IsRequired(field));
  }

  /// Returns the number of items of a list with a fixed length, such as a std::array, or 0 for any other list.
  static std::size_t FixedLength(const FieldType& list) {
    const bool is_fixed = list.kind == FieldKind::kSequence && list.holds != nullptr && !list.holds(Array<Any>());
    return is_fixed ? list.size / list.parts[0]->size : 0;
  }

  /// Returns the number of nodes in the smallest value of a field.
  std::size_t Least(const FieldType& type, bool is_optional, int depth = 0) {
    std::size_t least = 0;
    if (type.kind == FieldKind::kRef && !is_optional) {
      least = kNever;
      for (const Choice& choice : Known(*type.node_type)) least = Min(least, choice.least);
    } else if (type.kind == FieldKind::kVariant || (type.kind == FieldKind::kAny && !type.parts.empty())) {
      least = kNever;
      for (const FieldType* part : type.parts) least = Min(least, Least(*part, false, depth));
    } else if (type.kind == FieldKind::kStruct && depth < 4) {
      least = Least(type.fields(), depth + 1);
    } else if (type.kind == FieldKind::kSequence && FixedLength(type) != 0) {
      least = Min<std::size_t>(FixedLength(type), 1000) * Least(*type.parts[0], is_optional, depth);
    }
    return Min(least, kNever);
  }

 private:
  std::size_t Least(const FieldTable& table, int depth) {
    std::size_t sum = 0;
    for (const FieldInfo& field : table.stored()) {
      if (!IsLeftAlone(table, field)) sum += Least(field.declared_type(), field.options.optional, depth);
    }
    return Min(sum, kNever);
  }

  const LeanVector<Choice>& Known(const TypeInfo& declared) {
    return slots_[(declared.depth == 0 ? *family_ : declared).hash()];
  }

  [[nodiscard]] bool IsConcrete(const TypeInfo& type) const {
    return type.builtin == Builtin::kNone && type.kind != NodeKind::kSingleton && !IsAmong(type, excluded_) &&
           !IsAbstract(type, all_);
  }

  void Gather(const TypeInfo& slot) {
    if (slots_.Find(slot.hash()) != nullptr) return;
    LeanVector<Choice>& choices = slots_[slot.hash()];
    for (const TypeInfo* type : all_) {
      if (type->IsSubtypeOf(slot) && IsConcrete(*type)) choices.push_back({type});
    }
    if (choices.empty() && IsConcrete(slot)) choices.push_back({&slot});
    for (Choice& choice : choices) choice.can_grow = GatherIn(FieldsOf(*choice.type), 0);
  }

  /// Both overloads gather the slots of the fields, and return whether any field can hold a node.
  bool GatherIn(const FieldTable& table, int depth) {
    bool found = false;
    for (const FieldInfo& field : table.stored()) {
      if (!IsLeftAlone(table, field)) found = GatherIn(field.declared_type(), depth) || found;
    }
    return found;
  }

  bool GatherIn(const FieldType& type, int depth) {
    if (type.kind == FieldKind::kRef) {
      Gather(type.node_type->depth == 0 ? *family_ : *type.node_type);
      return true;
    }
    bool found = type.kind == FieldKind::kStruct && depth < 4 && GatherIn(type.fields(), depth + 1);
    for (const FieldType* part : type.parts) found = GatherIn(*part, depth) || found;
    return found;
  }

  bool Improve() {
    bool improved = false;
    slots_.ForEach([&](std::uint64_t /*hash*/, LeanVector<Choice>& choices) {
      for (Choice& choice : choices) {
        const std::size_t least = 1 + Least(FieldsOf(*choice.type), 0);
        improved = improved || least < choice.least;
        choice.least = Min(choice.least, least);
      }
    });
    return improved;
  }

  const TypeInfo* family_;  ///< The base of the root's hierarchy, just below Object.
  LeanVector<const TypeInfo*> all_ = AllTypes<Late>();
  LeanVector<const TypeInfo*> excluded_;
  LeanMap<std::uint64_t, LeanVector<Choice>> slots_;
};

}  // namespace reflir::detail
