// Building a field table by looking at a default-constructed instance.
//
// RecordFields runs the type's `describe` function (reflection.hpp) with a FieldRecorder, which starts with the
// parent's fields. Begin takes a default-constructed instance, the prototype. Add is called with the address of each
// field in the prototype, and stores the offset. Publish then sorts the fields into the lists that generic code
// iterates over. For a struct whose parent has no fields, on a 64-bit machine:
//
//     Member               Offset  Shortcut  Lists
//     Ref<Term> lhs        16      kRef      stored, compared, links
//     Ref<Term> rhs        24      kRef      stored, compared, links
//     Span span (ignored)  32      kRef      stored, links, carried
//     Cache<Type> type     40      kNone     None of these
//
// A Shortcut lets generic code read a common field without a call. `stored` has the fields that are not caches,
// `compared` those that equality reads, `links` those that may hold nodes, and `carried` those that a rule's result
// inherits.
//
// The table keeps the prototype, from which it reads each field's default. A published table never changes.
#pragma once

#include <atomic>
#include <cstddef>
#include <reflir/impl/node/scope_notes.hpp>
#include <reflir/reflect/field.hpp>
#include <span>
#include <string_view>

namespace reflir::detail {

class FieldRecorder {
 public:
  /// `parent` is null for a nested struct.
  REFLIR_API REFLIR_COLD FieldRecorder(std::string_view owner, const FieldTable* parent);

  /// Takes ownership of the prototype, which is `size` bytes at `start`. Offsets count from `origin`.
  REFLIR_API REFLIR_COLD void Begin(Owned owner, const void* start, std::size_t size, const void* origin);

  /// Makes the prototype through the functions in the TypeInfo, so that a plain struct needs no extra code for it.
  REFLIR_API REFLIR_COLD REFLIR_NOINLINE const Object& Begin(const TypeInfo& type);

  /// Adds the field at `address` in the prototype, or throws a TypeError for a faulty one. A field of the parent that
  /// is visited again is ignored.
  REFLIR_API REFLIR_COLD void Add(std::string_view name, const FieldType& type, const void* address,
                                  FieldOptions options);

  /// Sets FieldInfo::narrowed for the field that was added last.
  void Narrow(const FieldType& type) { table_->fields_.back().narrowed = &type; }

  struct Member {
    const char* name;
    const FieldType* type;
    const void* address;
  };

  struct Members {
    const Member* list;
    std::size_t count;
    std::span<const FieldNote> notes;
    const void* origin;  ///< The struct that the addresses lie in.
  };

  /// Adds all members of the plain struct at `instance`, which is in the prototype.
  REFLIR_API REFLIR_COLD REFLIR_NOINLINE void AddMembers(const Members& members, const void* instance);

  /// Finishes a node type's table, and stores it and the WordPlan (see core/type_info.hpp) in the TypeInfo.
  REFLIR_API REFLIR_COLD const FieldTable& Publish(const TypeInfo& type);

  /// Finishes the table and stores it in `slot`. If another thread has stored one first, that one is returned. Threads
  /// can race because no lock is held while a table is recorded, since recording runs users' constructors.
  REFLIR_API REFLIR_COLD const FieldTable& Publish(std::atomic<const FieldTable*>& slot);

 private:
  /// Sets `may_hide_fields` and `may_hide_links`, for a type that has or inherits a VisitAttrs.
  REFLIR_API REFLIR_COLD void FindUnlistedBytes(const TypeInfo& type);

  REFLIR_API REFLIR_COLD static WordPlan PlanWords(const FieldTable& table);

  REFLIR_API static Shortcut ShortcutOf(const FieldType& type, const FieldOptions& options);

  REFLIR_API REFLIR_COLD static bool HasStruct(const FieldType& type);

  REFLIR_API REFLIR_COLD REFLIR_NOINLINE static void Append(LeanVector<FieldInfo>& fields, const FieldInfo& field);

  REFLIR_API [[noreturn]] REFLIR_COLD void Fail(std::string_view name, const char* problem,
                                                std::string_view other = {}) const;

  /// Returns a NUL-terminated copy of `text` that the table owns.
  REFLIR_API REFLIR_COLD std::string_view Keep(std::string_view text);

  Owned owner_;  ///< Owns `table_` until it is published.
  FieldTable* table_;
  bool is_node_;
  std::size_t inherited_ = 0;    ///< How many of the fields are the parent's.
  const void* start_ = nullptr;  ///< The prototype's memory, which has `size_` bytes.
  std::size_t size_ = 0;
};

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/recorder.ipp>
#endif
