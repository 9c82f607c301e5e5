// The versions of a type and of its ancestors, which files record so that each one's upgrade runs.
#pragma once

#include <array>
#include <cstdint>
#include <reflir/reflect/register.hpp>
#include <string_view>

namespace reflir::detail {

/// The versions of a type's ancestors and of the type itself, indexed by depth.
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

/// Sets the version of the ancestor with this key. It does nothing if the key no longer names an ancestor of the type.
inline void SetAncestorVersion(Versions& versions, const TypeInfo& type, std::string_view key, std::uint32_t version) {
  const TypeInfo* ancestor = FindTypeInfo(key);
  if (ancestor != nullptr && ancestor->depth != 0 && ancestor->depth < type.depth && type.IsSubtypeOf(*ancestor)) {
    versions[ancestor->depth] = version;
  }
}

/// Returns the ancestor whose version is needed to load a node from a file of format version 1, or null. Such a file
/// has only a node's own version, because a type's upgrade then had to cover its inherited fields too. So a type with a
/// version of its own needs no ancestor's, and any other needs that of its nearest ancestor that has a version.
inline const TypeInfo* UnrecordedAncestor(const TypeInfo& type) {
  const TypeInfo* nearest = nullptr;
  ForEachVersionedAncestor(type, [&](const TypeInfo& ancestor, std::uint32_t /*version*/) {
    if (nearest == nullptr) nearest = &ancestor;
  });
  return VersionOf(type) == 0 ? nearest : nullptr;
}

}  // namespace reflir::detail
