// Types by key and by dense index. Indices differ between runs: use them for tables, and never save them.
#pragma once

#include <atomic>
#include <cstdint>
#include <reflir/core/process_wide.hpp>
#include <reflir/core/type_info.hpp>
#include <reflir/impl/node/by_hash.hpp>
#include <reflir/impl/node/cast_keys.hpp>
#include <reflir/impl/node/hash.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <string>
#include <string_view>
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
  REFLIR_COLD TypeRecord& Intern(const TypeInfo& type, UndoLog* undo) {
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
    type.index.store(name.record->index, std::memory_order_relaxed);
    type.record.store(name.record, std::memory_order_release);
    return *name.record;
  }

  template <class = void>
  REFLIR_COLD void AddAlias(std::string_view alias, TypeRecord& record, UndoLog& undo) {
    Name& name = names_[HashKey(alias)];
    if (name.record == &record) return;
    if (name.record != nullptr) {
      throw ValueError("the alias ", Quoted(alias), " of ", record.info->key, " already names the type ",
                       name.record->info->key);
    }
    undo.Add([&name] { name = {}; });
    name = {&record, StrCat(alias)};
  }

  /// What Find last gave for this key, unless another has taken its place. Records are never freed.
  [[nodiscard]] const TypeRecord* FindRecent(std::string_view key) const {
    const TypeRecord* record = RecentSlot(key).load(std::memory_order_acquire);
    return record != nullptr && SameText(record->key, key) && !record->withdrawn ? record : nullptr;
  }

  [[nodiscard]] const TypeRecord* Find(std::string_view key) const {
    const Name* name = names_.Find(HashKey(key));
    if (name == nullptr || name->record == nullptr) return nullptr;
    if (name->record->key != key) return name->alias == key ? name->record : nullptr;
    RecentSlot(key).store(name->record, std::memory_order_release);
    return name->record;
  }

  [[nodiscard]] const TypeRecord* Find(std::uint32_t index) const {
    const bool known = index >= 1 && index <= records_.size() && !records_[index - 1]->withdrawn;
    return known ? records_[index - 1] : nullptr;
  }

  [[nodiscard]] LeanVector<std::string_view> Keys() const {
    LeanVector<std::string_view> keys;
    for (const TypeRecord* record : records_) {
      if (!record->withdrawn) keys.Push(record->info->key);
    }
    return keys;
  }

  /// Whatever is derived from all types together holds while this stays the same. It needs no lock.
  [[nodiscard]] std::uint64_t changes() const { return changes_.load(); }
  void NoteChange() { ++changes_; }

 private:
  static constexpr std::size_t kRecent = 1024;

  struct Name {
    TypeRecord* record;
    std::string alias;
  };

  std::atomic<const TypeRecord*>& RecentSlot(std::string_view key) const { return recent_[HashBytes(key) % kRecent]; }

  TypeRecord* Add(const TypeInfo& type) {
    records_.Reserve(1);
    const auto index = static_cast<std::uint32_t>(records_.size() + 1);  // 0 means "not looked up yet".
    records_.Push(new TypeRecord{&type, StrCat(type.key), index});
    NoteChange();
    return records_.back();
  }

  REFLIR_COLD static void CheckSame(const TypeInfo& first, const TypeInfo& second) {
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

  LeanVector<TypeRecord*> records_;
  ByHash<Name> names_;
  mutable std::atomic<const TypeRecord*> recent_[kRecent] = {};
  std::atomic<std::uint64_t> changes_{0};
};

REFLIR_COLD inline TypeRecord& InternType(const TypeInfo& type) {
  const auto held = Registry::Get().Open();
  return ProcessWide<TypeTable>().Intern(type, nullptr);
}

/// A type that was never registered joins the table here, on first use.
inline TypeRecord& RecordOf(const TypeInfo& type) {
  TypeRecord* record = type.record.load(std::memory_order_acquire);
  return record != nullptr ? *record : InternType(type);
}

REFLIR_NOINLINE inline const TypeInfo* FindTypeUnderLock(std::string_view key) {
  const auto held = Registry::Get().Open();
  const TypeRecord* record = ProcessWide<TypeTable>().Find(key);
  return record != nullptr ? record->info : nullptr;
}

inline LeanVector<std::string_view> TypeKeys() {
  const auto held = Registry::Get().Open();
  return ProcessWide<TypeTable>().Keys();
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
  const detail::LeanVector<std::string_view> keys = detail::TypeKeys();
  return {keys.begin(), keys.end()};
}

/// The type with this key or alias. Throws a KeyError that suggests the nearest key.
[[nodiscard]] inline const TypeInfo& GetTypeInfo(std::string_view key) {
  if (const TypeInfo* type = FindTypeInfo(key)) return *type;
  throw KeyError("unknown type key ", detail::Quoted(key), detail::Suggestion(key, detail::TypeKeys()),
                 "; a type needs REFLIR_REGISTER_NODE in a linked file or a loaded plugin. The linker drops a "
                 "static library's unused object files, so register in the type's header, or link the library "
                 "with --whole-archive",
                 detail::Registry::Get().RefusalHint());
}

/// A dense index, which differs between runs. Throws a KeyError for an unknown key.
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
