// Defines what <reflir/impl/node/type_table.hpp> declares.
#pragma once

#include <atomic>
#include <cstdint>
#include <reflir/core/process_wide.hpp>
#include <reflir/core/type_info.hpp>
#include <reflir/impl/node/by_hash.hpp>
#include <reflir/impl/node/cast_keys.hpp>
#include <reflir/impl/node/hash.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/type_table.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

REFLIR_ENGINE TypeRecord& TypeTable::Intern(const TypeInfo& type, UndoLog* undo) {
  if (TypeRecord* known = type.record.load(std::memory_order_acquire)) return *known;
  if (type.parent != nullptr) Intern(*type.parent, undo);
  Name& name = names_[HashKey(type.key)];
  const bool fresh = name.record == nullptr;
  if (!fresh) CheckSame(*name.record->info, type);
  CastKeys::Settle(type);
  if (undo != nullptr) {
    undo->Add([this, &type, &name, fresh] {
      type.index.store(0);
      TypeRecord* record = type.record.exchange(nullptr);
      if (!fresh || record == nullptr) return;
      record->withdrawn = true;
      name.record = nullptr;
      NoteChange();
    });
  }
  if (name.record == nullptr) name.record = Add(type);
  type.index.store(ShortIndex(name.record->index), std::memory_order_relaxed);
  type.record.store(name.record, std::memory_order_release);
  return *name.record;
}

REFLIR_ENGINE void TypeTable::AddAlias(std::string_view alias, TypeRecord& record, UndoLog& undo) {
  Name& name = names_[HashKey(alias)];
  if (name.record == &record) return;
  if (name.record != nullptr) {
    throw ValueError("the alias ", Quoted(alias), " of ", record.info->key, " already names the type ",
                     name.record->info->key);
  }
  undo.Add([&name] { name = {}; });
  name = {&record, StrCat(alias)};
}

REFLIR_ENGINE const TypeRecord* TypeTable::Find(std::string_view key) const {
  const Name* name = names_.Find(HashKey(key));
  if (name == nullptr || name->record == nullptr) return nullptr;
  if (name->record->key != key) return name->alias == key ? name->record : nullptr;
  RecentSlot(key).store(name->record, std::memory_order_release);
  return name->record;
}

REFLIR_ENGINE LeanVector<std::string_view> TypeTable::Keys() const {
  LeanVector<std::string_view> keys;
  for (const TypeRecord* record : records_) {
    if (!record->withdrawn) keys.push_back(record->info->key);
  }
  return keys;
}

REFLIR_ENGINE TypeRecord* TypeTable::Add(const TypeInfo& type) {
  records_.MakeRoom(1);
  const auto index = static_cast<std::uint32_t>(records_.size() + 1);  // 0 means "not looked up yet".
  records_.push_back(new TypeRecord{&type, StrCat(type.key), index});
  NoteChange();
  return records_.back();
}

REFLIR_ENGINE void TypeTable::CheckSame(const TypeInfo& first, const TypeInfo& second) {
  if (first.key != second.key) {
    throw ValueError("the type key ", Quoted(second.key), " is an alias of, or has the same hash as, ",
                     Quoted(first.key), "; rename one");
  }
  const std::string one = SignatureOfType(first);
  const std::string other = SignatureOfType(second);
  if (one != other) {
    throw ValueError("two different types use the key ", Quoted(first.key), ": one with ", one, ", and one with ",
                     other);
  }
}

REFLIR_ENGINE TypeRecord& InternType(const TypeInfo& type) {
  const auto held = Registry::Get().Open();
  return ProcessWide<TypeTable>().Intern(type, nullptr);
}

REFLIR_ENGINE const TypeInfo* FindTypeUnderLock(std::string_view key) {
  const auto held = Registry::Get().Open();
  const TypeRecord* record = ProcessWide<TypeTable>().Find(key);
  return record != nullptr ? record->info : nullptr;
}

REFLIR_ENGINE LeanVector<std::string_view> TypeKeys() {
  const auto held = Registry::Get().Open();
  return ProcessWide<TypeTable>().Keys();
}

}  // namespace reflir::detail
