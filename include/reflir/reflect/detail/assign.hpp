// Setting fields by name, with the checks that MakeNode, WithAttrs and the loaders share.
#pragma once

#include <bitset>
#include <reflir/core/array.hpp>
#include <reflir/reflect/field.hpp>
#include <string_view>

namespace reflir::detail {

inline void CheckNumberBounds(const FieldOptions& options, const Any& value) {
  if (value.kind() < Any::Kind::kInt || value.kind() > Any::Kind::kFloat) return;
  const auto number = value.cast<double>();
  const auto show = [](double bound) {
    const std::string text = FormatFloat(bound);
    return text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
  };
  if (options.min && (IsNan(number) || number < *options.min)) {
    throw ValueError("expected at least ", show(*options.min), " but found ", Brief(value));
  }
  if (options.max && (IsNan(number) || number > *options.max)) {
    throw ValueError("expected at most ", show(*options.max), " but found ", Brief(value));
  }
}

inline void CheckFieldBounds(const FieldInfo& field, const void* origin) {
  if (!field.options.min && !field.options.max) return;
  const Any value = field.type->get(field.In(origin));
  CheckNumberBounds(field.options, value);
  if (const ArrayNode* array = value.as<ArrayNode>()) {
    for (const Any& item : array->items) CheckNumberBounds(field.options, item);
  }
}

class FieldAssigner {
 public:
  FieldAssigner(const FieldTable& table, void* origin) : table_(&table), origin_(origin) {}

  [[nodiscard]] const FieldTable& table() const { return *table_; }

  /// `field` is one of the table's own, as Find and Get give them.
  void Set(const FieldInfo& field, const Any& value) {
    const std::size_t index = &field - &*table_->begin();
    if (given_[index]) throw AttributeError(table_->owner(), " was given the field ", Quoted(field.name), " twice");
    given_[index] = true;
    ++given_count_;
    try {
      field.type->set(field.In(origin_), value);
      CheckFieldBounds(field, origin_);
    } catch (Error& error) {
      error.AddContext(table_->owner(), '.', field.name);
      throw;
    }
  }

  /// Throws if a field for which `needed(field)` holds was not set.
  template <class Needed>
  void CheckGiven(Needed needed) const {
    if (given_count_ == table_->size()) return;
    for (std::size_t i = 0; i < table_->size(); ++i) {
      const FieldInfo& field = (*table_)[i];
      if (!given_[i] && needed(field)) {
        throw AttributeError(table_->owner(), " is missing the field ", Quoted(field.name), " (",
                             FieldTypeName(*field.type), ")");
      }
    }
  }

  void CheckFlaggedGiven() const {
    CheckGiven([](const FieldInfo& field) { return field.options.required; });
  }

 private:
  const FieldTable* table_;
  void* origin_;
  std::bitset<FieldTable::kMaxFields> given_;
  std::size_t given_count_ = 0;
};

}  // namespace reflir::detail
