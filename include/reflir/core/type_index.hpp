// Types by key and by dense index. Indices differ between runs: use them for tables, and never save them.
#pragma once

#include <cstdint>
#include <reflir/core/process_wide.hpp>
#include <reflir/core/type_info.hpp>
#include <reflir/impl/node/type_table.hpp>
#include <string_view>
#include <vector>

namespace reflir {

/// Returns the type with this key or alias, or null if there is none.
[[nodiscard]] inline const TypeInfo* FindTypeInfo(std::string_view key) {
  detail::Registry::Get().Sync();
  const detail::TypeRecord* record = ProcessWide<detail::TypeTable>().FindRecent(key);
  return record != nullptr ? record->info : detail::FindTypeUnderLock(key);
}

/// The keys of all known types, each after its parent's.
REFLIR_API [[nodiscard]] std::vector<std::string_view> ListTypeKeys();

/// The type with this key or alias. Throws a KeyError that suggests the nearest key.
REFLIR_API [[nodiscard]] const TypeInfo& GetTypeInfo(std::string_view key);

/// Returns the type's dense index, which differs between runs. Throws a KeyError for an unknown key.
REFLIR_API [[nodiscard]] std::uint32_t TypeKey2Index(std::string_view key);

/// Returns the key of the type with this index, or throws an IndexError. The text is followed by a NUL, and is never
/// freed.
REFLIR_API [[nodiscard]] std::string_view TypeIndex2Key(std::uint32_t index);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/type_index.ipp>
#endif
