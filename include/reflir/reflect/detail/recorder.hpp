// Building a field table by looking at a default-constructed instance.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <reflir/reflect/detail/scope_notes.hpp>
#include <reflir/reflect/field.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail {

class FieldRecorder {
 public:
  /// `parent` is null for a nested struct.
  [[gnu::cold]] FieldRecorder(std::string_view owner, const FieldTable* parent)
      : table_(std::make_unique<FieldTable>()), is_node_(parent != nullptr) {
    table_->owner_ = owner;
    if (parent != nullptr) table_->fields_ = parent->fields_;
    inherited_ = table_->size();
  }

  /// Takes the instance, which supplies the defaults from now on. Offsets count from `origin`.
  [[gnu::cold]] void Begin(void* prototype, void (*destroy)(void*), std::size_t size, const void* origin) {
    table_->prototype_ = std::shared_ptr<const void>(prototype, destroy);
    table_->defaults_ = origin;
    size_ = size;
  }

  [[gnu::cold]] void Add(std::string_view name, const FieldType& type, const void* address, FieldOptions options) {
    const auto start = reinterpret_cast<std::uintptr_t>(table_->prototype_.get());
    const std::uintptr_t position = reinterpret_cast<std::uintptr_t>(address) - start;
    if (position >= size_ || position + type.size > size_) {
      Fail(name, "lies outside the object; VisitAttrs may visit only members");
    }
    if (name.empty()) Fail(name, "needs a name");
    if (type.kind == FieldKind::kCache && !is_node_) Fail(name, "is a Cache, which belongs directly in a node");
    const std::ptrdiff_t offset = static_cast<const char*>(address) - static_cast<const char*>(table_->defaults_);
    if (const FieldInfo* earlier = table_->Find(name)) {
      const bool inherited = static_cast<std::size_t>(earlier - table_->fields_.data()) < inherited_;
      if (inherited && earlier->offset == offset) return;
      Fail(name, "has the name of an earlier field");
    }
    for (const FieldInfo& earlier : *table_) {
      if (earlier.offset == offset && earlier.type->size == type.size) {
        Fail(name, StrCat("is the same member as ", Quoted(earlier.name)));
      }
    }
    if (table_->size() == FieldTable::kMaxFields) Fail(name, StrCat("is beyond the limit of ", FieldTable::kMaxFields));
    options.alias = Keep(options.alias);
    options.doc = Keep(options.doc);
    options.scope = Keep(options.scope);
    table_->fields_.push_back({Keep(name), offset, &type, ShortcutOf(type, options), options});
  }

  /// See FieldInfo::narrowed. It is for the field that was added last.
  void Narrow(const FieldType& type) { table_->fields_.back().narrowed = &type; }

  struct Member {
    const char* name;
    const FieldType* type;
    const void* address;
  };

  struct Members {
    std::span<const Member> list;
    std::span<const FieldNote> notes;
    const void* origin;  ///< The struct that the addresses lie in.
  };

  /// For the plain struct at `instance`.
  [[gnu::cold]] void AddMembers(const Members& members, const void* instance) {
    for (const Member& member : members.list) {
      const FieldNote* note = nullptr;
      for (const FieldNote& other : members.notes) note = note == nullptr && other.name == member.name ? &other : note;
      const std::ptrdiff_t offset = static_cast<const char*>(member.address) - static_cast<const char*>(members.origin);
      Add(member.name, *member.type, static_cast<const char*>(instance) + offset,
          note != nullptr ? note->options : FieldOptions{});
    }
  }

  /// For a node type.
  const FieldTable& Publish(const TypeInfo& type) {
    table_->compares_plainly_ =
        type.kind <= NodeKind::kSymbol && type.builtin == Builtin::kNone && type.structural_key == nullptr;
    for (const FieldInfo& field : *table_) {
      if (field.options.reach != Reach::kOwnNode && !table_->compares_plainly_) {
        Fail(field.name, "can have no reach in a variable, a singleton or a type with a StructuralKey");
      }
    }
    return Publish(type.fields);
  }

  /// Stores the table for good, unless another thread got there first. No lock is held while a table is
  /// recorded, because that runs users' constructors.
  [[gnu::cold]] const FieldTable& Publish(std::atomic<const FieldTable*>& slot) {
    MarkScopes(table_->fields_, table_->owner_);
    for (const FieldInfo& field : *table_) {
      if (field.is_cache()) continue;
      table_->stored_.push_back(field);
      if (field.type->may_hold_nodes) table_->links_.push_back(field);
      if (field.options.reach != Reach::kOwnNode) table_->hands_up_ = true;
      if (field.options.ignored || field.options.carry_over) table_->carried_.push_back(field);
      if (field.options.ignored) continue;
      table_->compared_.push_back(field);
      if (field.options.definition || field.scope_bit != 0 || HasStruct(*field.type)) table_->compares_plainly_ = false;
    }
    if (table_->hands_up_) table_->compares_plainly_ = false;
    const FieldTable* first = nullptr;
    return slot.compare_exchange_strong(first, table_.get(), std::memory_order_acq_rel) ? *table_.release() : *first;
  }

 private:
  static Shortcut ShortcutOf(const FieldType& type, const FieldOptions& options) {
    if (type.kind == FieldKind::kRef) return Shortcut::kRef;
    if (type.size != 8 || type.is_narrow_enum || options.min || options.max) return Shortcut::kNone;
    if (type.kind == FieldKind::kInt) return Shortcut::kInt64;
    return type.kind == FieldKind::kFloat ? Shortcut::kFloat64 : Shortcut::kNone;
  }

  [[gnu::cold]] static bool HasStruct(const FieldType& type) {
    bool found = type.kind == FieldKind::kStruct;
    for (const FieldType* part : type.parts) found = found || HasStruct(*part);
    return found;
  }

  [[noreturn]] void Fail(std::string_view name, std::string_view problem) const {
    throw TypeError("the field ", Quoted(name), " of ", table_->owner_, ' ', problem);
  }

  /// A copy that ends with a NUL.
  std::string_view Keep(std::string_view text) {
    return text.empty() ? "" : std::string_view(*table_->texts_.emplace_back(std::make_unique<std::string>(text)));
  }

  std::unique_ptr<FieldTable> table_;
  bool is_node_;
  std::size_t inherited_ = 0;
  std::size_t size_ = 0;
};

template <class T>
void DeleteAs(void* value) {
  delete static_cast<T*>(value);
}

}  // namespace reflir::detail
