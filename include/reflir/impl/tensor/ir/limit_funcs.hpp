// The limits as global functions, for the C API and Python.
#pragma once

#include <cstddef>
#include <reflir/ir/limits.hpp>
#include <reflir/reflect/global_func.hpp>
#include <string_view>
#include <vector>

namespace reflir::detail {

inline Map<String, std::size_t> LimitsByName() {
  const Limits limits = GetLimits();
  Map<String, std::size_t> values;
  for (const LimitField& field : kLimitFields) values.Set(field.name, limits.*field.member);
  return values;
}

/// Sets limits from alternating names and values. If any pair is invalid, no limit changes.
inline Any UpdateLimits(PackedArgs args) {
  if (args.size() % 2 != 0) throw TypeError("ir.UpdateLimits takes pairs of a name and a value");
  Limits limits = GetLimits();
  for (std::size_t i = 0; i < args.size(); i += 2) {
    const auto name = args[i].cast<std::string_view>();
    std::size_t* value = nullptr;
    std::vector<std::string_view> names;
    for (const LimitField& field : kLimitFields) {
      names.push_back(field.name);
      if (field.name == name) value = &(limits.*field.member);
    }
    if (value == nullptr) throw KeyError("unknown limit ", Quoted(name), Suggestion(name, names));
    if (!args[i + 1].is<std::size_t>()) throw ValueError("the limit ", name, " must be a whole number from 0 up");
    *value = args[i + 1].cast<std::size_t>();
  }
  SetLimits(limits);
  return {};
}

REFLIR_REGISTER_FUNC("ir.GetLimits", &LimitsByName);
REFLIR_REGISTER_FUNC("ir.UpdateLimits", &UpdateLimits);

}  // namespace reflir::detail
