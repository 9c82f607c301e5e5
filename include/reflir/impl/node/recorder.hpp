// Building a field table by looking at a default-constructed instance.
#pragma once

#include <atomic>
#include <cstdint>
#include <new>
#include <reflir/impl/node/scope_notes.hpp>
#include <reflir/reflect/field.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail {

class FieldRecorder {
 public:
  /// `parent` is null for a nested struct.
  REFLIR_COLD FieldRecorder(std::string_view owner, const FieldTable* parent)
      : owner_(new FieldTable()), table_(owner_.get<FieldTable>()), is_node_(parent != nullptr) {
    table_->owner_ = owner;
    if (parent == nullptr) return;
    for (const FieldInfo& field : *parent) Append(table_->fields_, field);
    inherited_ = table_->size();
  }

  /// Takes the instance at `start`, which supplies the defaults from now on. Offsets count from `origin`.
  REFLIR_COLD void Begin(Owned owner, const void* start, std::size_t size, const void* origin) {
    table_->prototype_ = std::move(owner);
    table_->defaults_ = origin;
    start_ = start;
    size_ = size;
  }

  /// The same with a node that the type's own functions make and destroy, so that a plain struct needs no others.
  REFLIR_COLD REFLIR_NOINLINE const Object& Begin(const TypeInfo& type) {
    struct Instance {
      const TypeInfo& type;
      std::align_val_t alignment{type.alignment};
      void* memory = ::operator new(type.size, alignment);
      Object* node = nullptr;

      ~Instance() {
        if (node != nullptr) type.destruct(type, node);
        ::operator delete(memory, alignment);
      }
    };
    Owned owner(new Instance{type});
    Instance& instance = *owner.get<Instance>();
    instance.node = type.construct(type, instance.memory);
    Begin(std::move(owner), instance.memory, type.size, instance.node);
    return *instance.node;
  }

  REFLIR_COLD void Add(std::string_view name, const FieldType& type, const void* address, FieldOptions options) {
    const auto start = reinterpret_cast<std::uintptr_t>(start_);
    const std::uintptr_t position = reinterpret_cast<std::uintptr_t>(address) - start;
    if (position >= size_ || position + type.size > size_) {
      Fail(name, "lies outside the object; VisitAttrs may visit only members");
    }
    if (name.empty()) Fail(name, "needs a name");
    if (type.kind == FieldKind::kCache && !is_node_) Fail(name, "is a Cache, which belongs directly in a node");
    const std::ptrdiff_t offset = static_cast<const char*>(address) - static_cast<const char*>(table_->defaults_);
    for (const FieldInfo& earlier : *table_) {
      if (earlier.name != name && earlier.options.alias != name) continue;
      if (&earlier < table_->begin() + inherited_ && earlier.offset == offset) return;
      Fail(name, "has the name of an earlier field");
    }
    for (const FieldInfo& earlier : *table_) {
      if (earlier.offset == offset && earlier.type->size == type.size)
        Fail(name, "is the same member as ", earlier.name);
    }
    static_assert(FieldTable::kMaxFields == 256);
    if (table_->size() == FieldTable::kMaxFields) Fail(name, "is beyond the limit of 256");
    options.alias = Keep(options.alias);
    options.doc = Keep(options.doc);
    options.scope = Keep(options.scope);
    Append(table_->fields_, {Keep(name), offset, &type, ShortcutOf(type, options), options});
  }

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
  REFLIR_COLD REFLIR_NOINLINE void AddMembers(const Members& members, const void* instance) {
    for (std::size_t i = 0; i < members.count; ++i) {
      const Member& member = members.list[i];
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
    FindUnlistedBytes(type);
    const FieldTable& table = Publish(type.fields);
    type.words.store(PlanWords(table), std::memory_order_relaxed);
    return table;
  }

  /// Stores the table for good, unless another thread got there first. No lock is held while a table is
  /// recorded, because that runs users' constructors.
  REFLIR_COLD const FieldTable& Publish(std::atomic<const FieldTable*>& slot) {
    MarkScopes(table_->fields_, table_->owner_);
    for (const FieldInfo& field : *table_) {
      if (field.is_cache()) continue;
      Append(table_->stored_, field);
      if (field.type->may_hold_nodes) Append(table_->links_, field);
      if (field.options.reach != Reach::kOwnNode) table_->hands_up_ = true;
      if (field.options.min || field.options.max) table_->has_bounds_ = true;
      if (field.options.ignored || field.options.carry_over) Append(table_->carried_, field);
      if (field.options.ignored) continue;
      Append(table_->compared_, field);
      if (field.options.definition || field.scope_bit != 0 || HasStruct(*field.type)) table_->compares_plainly_ = false;
    }
    if (table_->hands_up_) table_->compares_plainly_ = false;
    const FieldTable* first = nullptr;
    if (!slot.compare_exchange_strong(first, table_, std::memory_order_acq_rel)) return *first;
    owner_.Release();
    return *table_;
  }

 private:
  REFLIR_COLD void FindUnlistedBytes(const TypeInfo& type) {
    const TypeInfo* visited = &type;
    while (visited != nullptr && visited->visit == nullptr) visited = visited->parent;
    if (visited == nullptr) return;
    std::size_t unlisted = type.size - sizeof(Object);
    for (const FieldInfo& field : *table_) unlisted -= unlisted < field.type->size ? unlisted : field.type->size;
    table_->may_hide_fields_ = unlisted != 0;
    table_->may_hide_links_ = unlisted >= sizeof(void*);
  }

  REFLIR_COLD static WordPlan PlanWords(const FieldTable& table) {
    WordPlan plan = 0;
    WordPlan end = 1;
    for (const FieldInfo& field : table.compared()) {
      const std::size_t first = field.offset - sizeof(Object);
      const bool is_ref = field.shortcut == Shortcut::kRef;
      if ((!is_ref && field.shortcut != Shortcut::kInt64) || first % sizeof(void*) != 0 || first / sizeof(void*) > 13)
        return 0;
      for (std::size_t word = first / sizeof(void*); word * sizeof(void*) < first + field.type->size; ++word) {
        plan |= (is_ref ? kRefWord : kNumberWord) << 2 * word;
        while (end <= plan) end <<= 2;
      }
    }
    return table.compares_plainly() && !table.may_hide_fields() ? plan | end : 0;
  }

  static Shortcut ShortcutOf(const FieldType& type, const FieldOptions& options) {
    if (type.kind == FieldKind::kRef) return Shortcut::kRef;
    if (type.size != 8 || type.is_narrow_enum || options.min || options.max) return Shortcut::kNone;
    if (type.kind == FieldKind::kInt) return Shortcut::kInt64;
    return type.kind == FieldKind::kFloat ? Shortcut::kFloat64 : Shortcut::kNone;
  }

  REFLIR_COLD static bool HasStruct(const FieldType& type) {
    bool found = type.kind == FieldKind::kStruct;
    for (const FieldType* part : type.parts) found = found || HasStruct(*part);
    return found;
  }

  REFLIR_NOINLINE static void Append(LeanVector<FieldInfo>& fields, const FieldInfo& field) { fields.Push(field); }

  [[noreturn]] void Fail(std::string_view name, const char* problem, std::string_view other = {}) const {
    ThrowBadField(table_->owner_, name, problem, other);
  }

  /// A copy that ends with a NUL.
  REFLIR_COLD std::string_view Keep(std::string_view text) {
    if (text.empty()) return "";
    return *table_->texts_.Push(Owned(new std::string(StrCat(text)))).get<std::string>();
  }

  Owned owner_;
  FieldTable* table_;
  bool is_node_;
  std::size_t inherited_ = 0;
  const void* start_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace reflir::detail
