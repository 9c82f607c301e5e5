// The types of the process, by key and by index.
//
// Each module has its own TypeInfo for a type. The table interns them: all TypeInfos with one key point at one
// TypeRecord, which has the type's dense index. A type is added when its registration is committed, or when its index
// is first needed. A type whose key is taken must have the same signature as the first, or it is refused.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <reflir/core/process_wide.hpp>
#include <reflir/core/type_info.hpp>
#include <reflir/impl/node/by_hash.hpp>
#include <reflir/impl/node/cast_keys.hpp>
#include <reflir/impl/node/hash.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

struct TypeExtras;

/// What all modules share about one type.
struct TypeRecord {
  const TypeInfo* info = nullptr;  ///< The first TypeInfo that was added with this key.
  std::string key;
  std::uint32_t index = 0;
  std::atomic<bool> withdrawn{false};  ///< Set when its module's registrations are undone. The index is not reused.
  std::atomic<const TypeExtras*> extras{nullptr};
};

/// Hold the registry's lock for every call, except of FindRecent and `changes`.
class TypeTable {
 public:
  static constexpr std::string_view kStateName = "reflir.types";

  /// Adds the type and its ancestors, or checks it against the type that already has its key.
  REFLIR_API REFLIR_COLD TypeRecord& Intern(const TypeInfo& type, UndoLog* undo);

  REFLIR_API REFLIR_COLD void AddAlias(std::string_view alias, TypeRecord& record, UndoLog& undo);

  /// A lock-free look-up in a direct-mapped cache of Find's results. Null means a miss, and not that the key is
  /// unknown. The pointers in the cache stay valid, because records are never freed.
  [[nodiscard]] const TypeRecord* FindRecent(std::string_view key) const {
    const TypeRecord* record = RecentSlot(key).load(std::memory_order_acquire);
    return record != nullptr && SameText(record->key, key) && !record->withdrawn ? record : nullptr;
  }

  REFLIR_API [[nodiscard]] const TypeRecord* Find(std::string_view key) const;

  [[nodiscard]] const TypeRecord* Find(std::uint32_t index) const {
    const bool known = index >= 1 && index <= records_.size() && !records_[index - 1]->withdrawn;
    return known ? records_[index - 1] : nullptr;
  }

  REFLIR_API [[nodiscard]] LeanVector<std::string_view> Keys() const;

  /// A counter that rises whenever the set of types changes. Anything that is computed from all the types, such as a
  /// grammar, is valid while it stays the same.
  [[nodiscard]] std::uint64_t changes() const { return changes_.load(); }
  void NoteChange() { ++changes_; }

 private:
  static constexpr std::size_t kRecent = 1024;

  /// What a key or an alias leads to. `alias` is empty for a key.
  struct Name {
    TypeRecord* record;
    std::string alias;
  };

  std::atomic<const TypeRecord*>& RecentSlot(std::string_view key) const { return recent_[HashBytes(key) % kRecent]; }

  REFLIR_API REFLIR_COLD TypeRecord* Add(const TypeInfo& type);

  REFLIR_API REFLIR_COLD static void CheckSame(const TypeInfo& first, const TypeInfo& second);

  LeanVector<TypeRecord*> records_;  ///< By index, minus one.
  ByHash<Name> names_;
  mutable std::atomic<const TypeRecord*> recent_[kRecent] = {};
  std::atomic<std::uint64_t> changes_{0};
};

REFLIR_API REFLIR_COLD TypeRecord& InternType(const TypeInfo& type);

/// A type that was never registered joins the table here, on first use.
inline TypeRecord& RecordOf(const TypeInfo& type) {
  TypeRecord* record = type.record.load(std::memory_order_acquire);
  return record != nullptr ? *record : InternType(type);
}

REFLIR_API REFLIR_NOINLINE const TypeInfo* FindTypeUnderLock(std::string_view key);

REFLIR_API LeanVector<std::string_view> TypeKeys();

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/type_table.ipp>
#endif
