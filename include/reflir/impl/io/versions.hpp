// The versions of a type and of its ancestors, which files record so that each one's upgrade runs.
#pragma once

#include <array>
#include <cstdint>
#include <reflir/reflect/register.hpp>
#include <string_view>

namespace reflir::detail {

/// By depth: those of the ancestors, and then the type's own.
using Versions = std::array<std::uint32_t, kMaxTypeDepth + 1>;

inline std::uint32_t VersionOf(const TypeInfo& type) {
  const TypeExtras* extras = ExtrasOf(type);
  return extras != nullptr ? extras->version : 0;
}

inline Versions CurrentVersions(const TypeInfo& type) {
  Versions versions{};
  for (const TypeInfo* each = &type; each->depth != 0; each = each->parent) versions[each->depth] = VersionOf(*each);
  return versions;
}

/// Calls `visit(ancestor, version)` for each ancestor whose version is not 0, the nearest first.
template <class Visit>
void ForEachVersionedAncestor(const TypeInfo& type, Visit visit) {
  for (const TypeInfo* each = type.parent; each != nullptr && each->depth != 0; each = each->parent) {
    if (const std::uint32_t version = VersionOf(*each); version != 0) visit(*each, version);
  }
}

/// It does nothing for a key that names no ancestor of the type any more.
inline void SetAncestorVersion(Versions& versions, const TypeInfo& type, std::string_view key, std::uint32_t version) {
  const TypeInfo* ancestor = FindTypeInfo(key);
  if (ancestor != nullptr && ancestor->depth != 0 && ancestor->depth < type.depth && type.IsSubtypeOf(*ancestor)) {
    versions[ancestor->depth] = version;
  }
}

/// Version 1 of each format has only a node's own version, since a type's upgrade then had to cover its inherited
/// fields. For a type without an upgrade, this is the nearest ancestor that has one. Otherwise it is null.
inline const TypeInfo* UnrecordedAncestor(const TypeInfo& type) {
  const TypeInfo* nearest = nullptr;
  ForEachVersionedAncestor(type, [&](const TypeInfo& ancestor, std::uint32_t /*version*/) {
    if (nearest == nullptr) nearest = &ancestor;
  });
  return VersionOf(type) == 0 ? nearest : nullptr;
}

}  // namespace reflir::detail
