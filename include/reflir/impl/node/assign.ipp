// Defines what <reflir/impl/node/assign.hpp> declares.
#pragma once

#include <cstdint>
#include <reflir/core/array.hpp>
#include <reflir/impl/node/assign.hpp>
#include <reflir/reflect/field.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

REFLIR_ENGINE void CheckNumberBounds(const FieldInfo& field, const Any& value) {
  const FieldOptions& options = field.options;
  if (value.kind() < Any::Kind::kInt || value.kind() > Any::Kind::kFloat) return;
  const auto number = value.cast<double>();
  const auto show = [](double bound) {
    const std::string text = FormatFloat(bound);
    return StrCat(std::string_view(text.data(), text.size() - (text.ends_with(".0") ? 2 : 0)));
  };
  const auto found = [&] {
    const FieldType& type = field.type->parts.empty() ? *field.type : *field.type->parts[0];
    const std::string_view name = NameAmong(type.enumerators, static_cast<std::int64_t>(value.bits()));
    return name.empty() ? Brief(value) : StrCat(name, " (", Brief(value), ')');
  };
  if (options.min && (IsNan(number) || number < *options.min)) {
    throw ValueError("expected at least ", show(*options.min), " but found ", found());
  }
  if (options.max && (IsNan(number) || number > *options.max)) {
    throw ValueError("expected at most ", show(*options.max), " but found ", found());
  }
}

REFLIR_ENGINE void ConvertAndAssign(const FieldTable& table, const FieldInfo& field, void* origin, const Any& value) {
  try {
    field.type->set(field.In(origin), value);
    CheckFieldBounds(field, origin);
  } catch (Error& error) {
    error.AddContext(table.owner(), '.', field.name);
    throw;
  }
}

REFLIR_ENGINE void FieldAssigner::ThrowRepeated(const FieldInfo& field) const {
  throw AttributeError(table_->owner(), " was given the field ", Quoted(field.name), " twice");
}

}  // namespace reflir::detail
