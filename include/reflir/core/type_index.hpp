// Types by key and by dense index. Indices differ between runs: use them for tables, and never save them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <reflir/core/detail/cast_keys.hpp>
#include <reflir/core/detail/hash.hpp>
#include <reflir/core/process_wide.hpp>
#include <reflir/core/type_info.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace reflir {
namespace detail {

struct TypeExtras;

/// What all modules share about one type.
struct TypeRecord {
  const TypeInfo* info = nullptr;
  std::string key;
  std::uint32_t index = 0;
  std::atomic<bool> withdrawn{false};
  std::atomic<const TypeExtras*> extras{nullptr};
};

/// Call its members with the registry's lock held, except FindRecent.
class TypeTable {
 public:
  static constexpr std::string_view kStateName = "reflir.types";

  /// Adds the type and its ancestors, or checks it against the type that already has its key.
  [[gnu::cold]] TypeRecord& Intern(const TypeInfo& type, UndoLog* undo) {
    if (TypeRecord* known = type.record.load(std::memory_order_acquire)) return *known;
    if (type.parent != nullptr) Intern(*type.parent, undo);
    const auto taken = by_hash_.find(HashKey(type.key));
    const bool fresh = taken == by_hash_.end();
    if (!fresh) CheckSame(*taken->second->info, type);
    CastKeys::Settle(type);
    if (undo != nullptr) {
      undo->emplace_back([this, &type, fresh] {
        type.index.store(0);
        TypeRecord* record = type.record.exchange(nullptr);
        if (!fresh || record == nullptr) return;
        record->withdrawn = true;
        by_hash_.erase(HashKey(type.key));
        NoteChange();
      });
    }
    TypeRecord& record = fresh ? Add(type) : *taken->second;
    type.index.store(record.index, std::memory_order_relaxed);
    type.record.store(&record, std::memory_order_release);
    return record;
  }

  [[gnu::cold]] void AddAlias(std::string_view alias, TypeRecord& record, UndoLog& undo) {
    const std::uint64_t hash = HashKey(alias);
    if (const auto taken = by_hash_.find(hash); taken != by_hash_.end()) {
      if (taken->second == &record) return;
      throw ValueError("the alias ", Quoted(alias), " of ", record.info->key, " already names the type ",
                       taken->second->info->key);
    }
    undo.emplace_back([this, hash] {
      by_hash_.erase(hash);
      aliases_.erase(hash);
    });
    by_hash_.emplace(hash, &record);
    aliases_.emplace(hash, alias);
  }

  /// What Find last gave for this key, unless another has taken its place. Records are never freed.
  [[nodiscard]] const TypeRecord* FindRecent(std::string_view key) const {
    const TypeRecord* record = RecentSlot(key).load(std::memory_order_acquire);
    return record != nullptr && SameText(record->key, key) && !record->withdrawn ? record : nullptr;
  }

  [[nodiscard]] const TypeRecord* Find(std::string_view key) const {
    const auto entry = by_hash_.find(HashKey(key));
    if (entry == by_hash_.end()) return nullptr;
    if (entry->second->key == key) {
      RecentSlot(key).store(entry->second, std::memory_order_release);
      return entry->second;
    }
    const auto alias = aliases_.find(entry->first);
    return alias != aliases_.end() && alias->second == key ? entry->second : nullptr;
  }

  [[nodiscard]] const TypeRecord* Find(std::uint32_t index) const {
    const bool known = index >= 1 && index <= records_.size() && !records_[index - 1]->withdrawn;
    return known ? records_[index - 1].get() : nullptr;
  }

  [[nodiscard]] std::vector<std::string_view> Keys() const {
    std::vector<std::string_view> keys;
    for (const auto& record : records_) {
      if (!record->withdrawn) keys.push_back(record->info->key);
    }
    return keys;
  }

  /// Whatever is derived from all types together holds while this stays the same. It needs no lock.
  [[nodiscard]] std::uint64_t changes() const { return changes_.load(); }
  void NoteChange() { ++changes_; }

 private:
  std::atomic<const TypeRecord*>& RecentSlot(std::string_view key) const {
    return recent_[HashBytes(key) % recent_.size()];
  }

  TypeRecord& Add(const TypeInfo& type) {
    TypeRecord& record = *records_.emplace_back(std::make_unique<TypeRecord>());
    record.withdrawn = true;  // Until nothing more can fail.
    record.info = &type;
    record.key = type.key;
    record.index = static_cast<std::uint32_t>(records_.size());  // 0 means "not looked up yet".
    by_hash_.emplace(HashKey(type.key), &record);
    record.withdrawn = false;
    NoteChange();
    return record;
  }

  [[gnu::cold]] static void CheckSame(const TypeInfo& first, const TypeInfo& second) {
    if (first.key != second.key) {
      throw ValueError("the type key ", Quoted(second.key), " is an alias of, or has the same hash as, ",
                       Quoted(first.key), "; rename one");
    }
    if (SignatureOfType(first) != SignatureOfType(second)) {
      throw ValueError("two different types use the key ", Quoted(first.key), ": one with ", SignatureOfType(first),
                       ", and one with ", SignatureOfType(second));
    }
  }

  std::vector<std::unique_ptr<TypeRecord>> records_;
  std::unordered_map<std::uint64_t, TypeRecord*> by_hash_;
  std::unordered_map<std::uint64_t, std::string> aliases_;
  mutable std::array<std::atomic<const TypeRecord*>, 1024> recent_{};
  std::atomic<std::uint64_t> changes_{0};
};

[[gnu::cold]] inline TypeRecord& InternType(const TypeInfo& type) {
  const auto held = Registry::Get().Open();
  return ProcessWide<TypeTable>().Intern(type, nullptr);
}

/// A type that was never registered joins the table here, on first use.
inline TypeRecord& RecordOf(const TypeInfo& type) {
  TypeRecord* record = type.record.load(std::memory_order_acquire);
  return record != nullptr ? *record : InternType(type);
}

[[gnu::noinline]] inline const TypeInfo* FindTypeUnderLock(std::string_view key) {
  const auto held = Registry::Get().Open();
  const TypeRecord* record = ProcessWide<TypeTable>().Find(key);
  return record != nullptr ? record->info : nullptr;
}

}  // namespace detail

/// The type with this key or alias, or null.
[[nodiscard]] inline const TypeInfo* FindTypeInfo(std::string_view key) {
  detail::Registry::Get().Sync();
  const detail::TypeRecord* record = ProcessWide<detail::TypeTable>().FindRecent(key);
  return record != nullptr ? record->info : detail::FindTypeUnderLock(key);
}

/// The keys of all known types, each after its parent's.
[[nodiscard]] inline std::vector<std::string_view> ListTypeKeys() {
  const auto held = detail::Registry::Get().Open();
  return ProcessWide<detail::TypeTable>().Keys();
}

/// The type with this key or alias. Throws a KeyError that suggests the nearest key.
[[nodiscard]] inline const TypeInfo& GetTypeInfo(std::string_view key) {
  if (const TypeInfo* type = FindTypeInfo(key)) return *type;
  throw KeyError("unknown type key ", detail::Quoted(key), detail::Suggestion(key, ListTypeKeys()),
                 "; a type needs REFLIR_REGISTER_NODE in a linked file or a loaded plugin. The linker drops a "
                 "static library's unused object files, so register in the type's header, or link the library "
                 "with --whole-archive",
                 detail::Registry::Get().RefusalHint());
}

[[nodiscard]] inline std::uint32_t TypeKey2Index(std::string_view key) {
  return detail::RecordOf(GetTypeInfo(key)).index;
}

/// The text is followed by a NUL, and is never freed.
[[nodiscard]] inline std::string_view TypeIndex2Key(std::uint32_t index) {
  const auto held = detail::Registry::Get().Open();
  const detail::TypeRecord* record = ProcessWide<detail::TypeTable>().Find(index);
  if (record == nullptr) throw IndexError("no type has the index ", index);
  return record->key;
}

}  // namespace reflir
