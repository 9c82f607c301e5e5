// Turning the field options for scopes and control flow into the marks in FieldInfo, when a field table is built.
//
// The options name other fields in strings, and the engines use bits and indices. If a Let has the fields `var`,
// `value` and `body`, and `var` is a definition with the scope "body", then `var.scope_bit` and `body.covered_by` are
// both 1, and `value.covered_by` is 0.
#pragma once

#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/reflect/field.hpp>
#include <string_view>

namespace reflir::detail {

/// Removes the first name from a list such as "a, b" and returns it. Returns "" when no name is left.
constexpr std::string_view TakeName(std::string_view& names) {
  while (!names.empty() && (names[0] == ',' || names[0] == ' ')) names.remove_prefix(1);
  std::size_t length = 0;
  while (length < names.size() && names[length] != ',' && names[length] != ' ') ++length;
  const std::string_view name = {names.data(), length};
  names.remove_prefix(length);
  return name;
}

/// `other` is a name to quote after the problem.
[[noreturn]] REFLIR_COLD inline void ThrowBadField(std::string_view owner, std::string_view name, const char* problem,
                                                   std::string_view other = {}, const char* end = "") {
  throw TypeError("the field ", Quoted(name), " of ", owner, ' ', problem, other.empty() ? StrCat() : Quoted(other),
                  end);
}

/// Sets each field's `scope_bit` and `covered_by`. Throws a TypeError for a combination of options that has no meaning.
REFLIR_COLD inline void MarkScopes(const LeanVector<FieldInfo>& fields, std::string_view owner) {
  std::uint32_t next_bit = 1;
  const auto fail = [&](const FieldInfo& field, const char* problem) { ThrowBadField(owner, field.name, problem); };
  const auto give_bit = [&](FieldInfo& field) {
    if (next_bit == 0) fail(field, "is beyond the limit of 32 fields with a scope");
    field.scope_bit = Exchange(next_bit, next_bit << 1);
  };
  for (FieldInfo& field : fields) field.scope_bit = field.covered_by = 0;
  for (FieldInfo& field : fields) {
    const FieldOptions& options = field.options;
    const bool onwards = options.definition && options.reach == Reach::kOnwards;
    if (options.together && (options.definition || (options.scope.empty() && options.reach != Reach::kOnwards))) {
      fail(field, "has the option `together`, which is for a list of definitions with a scope or Reach::kOnwards");
    }
    if (options.scope.empty() && options.reach == Reach::kOwnNode) continue;
    if (!field.type->may_hold_nodes) fail(field, "holds no nodes, so it can have no scope or reach");
    if (!options.scope.empty() && options.reach != Reach::kOwnNode && !onwards) {
      fail(field, "has a reach that decides what it covers, so it can have no scope");
    }
    if (options.reach == Reach::kOwnNode || onwards) give_bit(field);
    for (std::string_view rest = options.scope; !rest.empty();) {
      const std::string_view name = TakeName(rest);
      FieldInfo* named = fields.begin();
      while (named != fields.end() && named->name != name) ++named;
      if (named == fields.end()) ThrowBadField(owner, field.name, "has the scope ", name, ", which names no field");
      named->covered_by |= field.scope_bit;
    }
  }
  // A definition for the whole node normally needs no bit, since it is bound before all others. But if it is in the
  // scope of another definition, it has to come after that one. It then gets a bit, and covers every field except the
  // definitions that cover it.
  for (FieldInfo& field : fields) {
    if (!field.defines_for_whole_node() || field.covered_by == 0) continue;
    give_bit(field);
    for (FieldInfo& other : fields) other.covered_by |= (other.scope_bit & field.covered_by) == 0 ? field.scope_bit : 0;
  }
}

/// Resolves the options `arguments` and `stands_for` into each field's `partner` and `is_arguments`.
REFLIR_COLD inline void MarkPartners(const LeanVector<FieldInfo>& fields, std::string_view owner) {
  for (FieldInfo& field : fields) {
    const FieldOptions& options = field.options;
    const std::string_view name = options.successor ? options.arguments : options.stands_for;
    if (name.size() != options.arguments.size() + options.stands_for.size() ||
        (!name.empty() && options.successor == options.definition)) {
      ThrowBadField(owner, field.name, "needs `successor` for its `arguments`, or `definition` for `stands_for`");
    }
    if (name.empty()) continue;
    FieldInfo* named = fields.begin();
    while (named != fields.end() && (named->name != name || !named->type->may_hold_nodes)) ++named;
    if (named == fields.end()) ThrowBadField(owner, field.name, "names ", name, ", which is no field that holds nodes");
    field.partner = static_cast<std::int16_t>(named - fields.begin());
    named->is_arguments = options.successor;
  }
}

}  // namespace reflir::detail
