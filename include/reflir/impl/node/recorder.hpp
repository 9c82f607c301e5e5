// Building a field table by looking at a default-constructed instance.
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

  /// Takes the instance at `start`, which supplies the defaults from now on. Offsets count from `origin`.
  REFLIR_API REFLIR_COLD void Begin(Owned owner, const void* start, std::size_t size, const void* origin);

  /// The same with a node that the type's own functions make and destroy, so that a plain struct needs no others.
  REFLIR_API REFLIR_COLD REFLIR_NOINLINE const Object& Begin(const TypeInfo& type);

  REFLIR_API REFLIR_COLD void Add(std::string_view name, const FieldType& type, const void* address,
                                  FieldOptions options);

  /// See FieldInfo::narrowed. It is for the field that was added last.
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

  /// For the plain struct at `instance`.
  REFLIR_API REFLIR_COLD REFLIR_NOINLINE void AddMembers(const Members& members, const void* instance);

  /// For a node type.
  REFLIR_API const FieldTable& Publish(const TypeInfo& type);

  /// Stores the table for good, unless another thread got there first. No lock is held while a table is
  /// recorded, because that runs users' constructors.
  REFLIR_API REFLIR_COLD const FieldTable& Publish(std::atomic<const FieldTable*>& slot);

 private:
  REFLIR_API REFLIR_COLD void FindUnlistedBytes(const TypeInfo& type);

  REFLIR_API REFLIR_COLD static WordPlan PlanWords(const FieldTable& table);

  REFLIR_API static Shortcut ShortcutOf(const FieldType& type, const FieldOptions& options);

  REFLIR_API REFLIR_COLD static bool HasStruct(const FieldType& type);

  REFLIR_API REFLIR_NOINLINE static void Append(LeanVector<FieldInfo>& fields, const FieldInfo& field);

  REFLIR_API [[noreturn]] void Fail(std::string_view name, const char* problem, std::string_view other = {}) const;

  /// A copy that ends with a NUL.
  REFLIR_API REFLIR_COLD std::string_view Keep(std::string_view text);

  Owned owner_;
  FieldTable* table_;
  bool is_node_;
  std::size_t inherited_ = 0;
  const void* start_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/recorder.ipp>
#endif
