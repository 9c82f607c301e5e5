// The two parts of a type's key, and questions about sets of types.
#pragma once

#include <reflir/core/type_index.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <string_view>

namespace reflir::detail {

/// Returns the key up to its last dot: "ml." for "ml.Add", and also for "ml.Box<ml.Add>".
inline std::string_view PrefixOf(const TypeInfo& type) {
  return type.key.substr(0, type.key.substr(0, type.key.find('<')).rfind('.') + 1);
}

inline std::string_view ShortNameOf(const TypeInfo& type) { return type.key.substr(PrefixOf(type).size()); }

/// Whether `type` is one of `types`, or a subtype of one.
inline bool IsAmong(const TypeInfo& type, LeanSpan<const TypeInfo* const> types) {
  return AnyOf(types, [&](const TypeInfo* one) { return type.IsSubtypeOf(*one); });
}

/// Returns the registered types sorted by key, so that nothing depends on the order of registration.
REFLIR_LAZY
LeanVector<const TypeInfo*> AllTypes() {
  LeanVector<std::string_view> keys = TypeKeys();
  Sort(keys);
  LeanVector<const TypeInfo*> all;
  for (const std::string_view key : keys) {
    if (const TypeInfo* type = FindTypeInfo(key)) all.push_back(type);
  }
  return all;
}

/// Whether a type is taken to have no nodes of its own: it cannot be constructed, or it has subtypes and no syntax.
inline bool IsAbstract(const TypeInfo& type, LeanSpan<const TypeInfo* const> all) {
  const auto is_below = [&](const TypeInfo* other) { return other->depth > type.depth && other->IsSubtypeOf(type); };
  return type.construct == nullptr || (type.syntax == nullptr && AnyOf(all, is_below));
}

}  // namespace reflir::detail
