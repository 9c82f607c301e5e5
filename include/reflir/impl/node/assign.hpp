// Setting fields by name, with the checks that MakeNode, WithAttrs and the loaders share.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <reflir/core/array.hpp>
#include <reflir/reflect/field.hpp>
#include <utility>

namespace reflir::detail {

/// Throws a ValueError if `value` is a number outside the field's `min` and `max`. Other values pass.
REFLIR_API void CheckNumberBounds(const FieldInfo& field, const Any& value);

/// Checks the field's number, or each number in its sequence, in the node or struct at `origin`.
inline void CheckFieldBounds(const FieldInfo& field, const void* origin) {
  if (!field.options.min && !field.options.max) return;
  const Any value = field.Read(origin);
  CheckNumberBounds(field, value);
  if (const ArrayNode* array = value.as<ArrayNode>()) {
    for (const Any& item : array->items) CheckNumberBounds(field, item);
  }
}

/// The fast path of an assignment: stores a Ref or a 64-bit number that needs no conversion and no further check.
/// Returns false, and leaves `value` untouched, for anything else.
template <class Value>
REFLIR_INLINE inline bool AssignAsItIs(const FieldInfo& field, void* origin, Value&& value) {
  if (field.shortcut == Shortcut::kRef) {
    const Object* node = value.object();
    if (node == nullptr || !node->GetTypeInfo().IsSubtypeOf(*field.type->node_type)) return false;
    *static_cast<ObjectRef*>(field.In(origin)) = ObjectRef(Adopt{}, Any(std::forward<Value>(value)).Detach());
    return true;
  }
  if (field.shortcut == Shortcut::kNone) return false;
  if (value.kind() != static_cast<Any::Kind>(field.shortcut)) return false;
  const std::uint64_t bits = value.bits();
  std::memcpy(field.In(origin), &bits, sizeof bits);
  return true;
}

/// Does the same for a number from 0 to 127 in a field that has a `small_size`, such as an opcode.
REFLIR_INLINE inline bool AssignSmall(const FieldInfo& field, void* origin, const Any& value) {
  if (field.small_size == 0 || value.kind() != Any::Kind::kInt || value.bits() > INT8_MAX) return false;
  const auto number = static_cast<std::int32_t>(value.bits());
  if (field.small_size == 1) {
    *static_cast<char*>(field.In(origin)) = static_cast<char>(number);
  } else {
    std::memcpy(field.In(origin), &number, sizeof number);
  }
  return true;
}

/// The general path: converts the value, stores it and checks its bounds. The message of an error names the field.
REFLIR_API REFLIR_NOINLINE void ConvertAndAssign(const FieldTable& table, const FieldInfo& field, void* origin,
                                                 const Any& value);

/// Sets the fields of one node or struct, and remembers which were set, to report a repeated or a missing field.
class FieldAssigner {
 public:
  FieldAssigner(const FieldTable& table, void* origin) : table_(&table), origin_(origin) {}

  [[nodiscard]] const FieldTable& table() const { return *table_; }
  [[nodiscard]] void* origin() const { return origin_; }

  /// `field` must be a row of the table itself, as Find and Get return. A copy, such as one from `stored()`, will not
  /// do.
  void Set(const FieldInfo& field, const Any& value) {
    MarkGiven(field);
    if (!AssignAsItIs(field, origin_, value)) ConvertAndAssign(*table_, field, origin_, value);
  }

  void MarkGiven(const FieldInfo& field) {
    const std::size_t index = &field - table_->begin();
    if (IsGiven(index)) ThrowRepeated(field);
    given_[index / 64] |= std::uint64_t{1} << index % 64;
    ++given_count_;
  }

  /// Throws if a field for which `needed(field)` holds was not set.
  template <class Needed>
  void CheckGiven(Needed needed) const {
    if (given_count_ == table_->size()) return;
    for (std::size_t i = 0; i < table_->size(); ++i) {
      const FieldInfo& field = (*table_)[i];
      if (!IsGiven(i) && needed(field)) {
        throw AttributeError(table_->owner(), " is missing the field ", Quoted(field.name), " (",
                             FieldTypeName(*field.type), ")");
      }
    }
  }

  /// Throws if a field with the option `required` was not set.
  void CheckFlaggedGiven() const {
    CheckGiven([](const FieldInfo& field) { return field.options.required; });
  }

  [[nodiscard]] bool IsGiven(std::size_t index) const { return (given_[index / 64] >> index % 64 & 1) != 0; }

 private:
  REFLIR_API [[noreturn]] REFLIR_COLD void ThrowRepeated(const FieldInfo& field) const;

  const FieldTable* table_;
  void* origin_;
  std::array<std::uint64_t, FieldTable::kMaxFields / 64> given_{};
  std::size_t given_count_ = 0;
};

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/assign.ipp>
#endif
