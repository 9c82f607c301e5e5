// Defines what <reflir/core/type_index.hpp> declares.
#pragma once

#include <cstdint>
#include <reflir/core/type_index.hpp>
#include <reflir/impl/node/late.hpp>
#include <string_view>
#include <vector>

namespace reflir {

REFLIR_ENGINE std::vector<std::string_view> ListTypeKeys() {
  const detail::LeanVector<std::string_view> keys = detail::TypeKeys();
  return detail::LateVector<std::string_view, Late>(keys.begin(), keys.end());
}

REFLIR_ENGINE const TypeInfo& GetTypeInfo(std::string_view key) {
  if (const TypeInfo* type = FindTypeInfo(key)) return *type;
  throw KeyError("unknown type key ", detail::Quoted(key), detail::Suggestion(key, detail::TypeKeys()),
                 "; a type needs REFLIR_REGISTER_NODE in a linked file or a loaded plugin. The linker drops a "
                 "static library's unused object files, so register in the type's header, or link the library "
                 "with --whole-archive",
                 detail::Registry::Get().RefusalHint());
}

REFLIR_ENGINE std::uint32_t TypeKey2Index(std::string_view key) { return detail::RecordOf(GetTypeInfo(key)).index; }

REFLIR_ENGINE std::string_view TypeIndex2Key(std::uint32_t index) {
  const auto held = detail::Registry::Get().Open();
  const detail::TypeRecord* record = ProcessWide<detail::TypeTable>().Find(index);
  if (record == nullptr) throw IndexError("no type has the index ", index);
  return record->key;
}

}  // namespace reflir
