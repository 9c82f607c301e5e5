// Defines what <reflir/impl/node/recorder.hpp> declares.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <reflir/impl/node/recorder.hpp>
#include <reflir/impl/node/scope_notes.hpp>
#include <reflir/reflect/field.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail {

REFLIR_ENGINE FieldRecorder::FieldRecorder(std::string_view owner, const FieldTable* parent)
    : owner_(new FieldTable()), table_(owner_.get<FieldTable>()), is_node_(parent != nullptr) {
  table_->owner_ = owner;
  if (parent == nullptr) return;
  for (const FieldInfo& field : *parent) Append(table_->fields_, field);
  inherited_ = table_->size();
}

REFLIR_ENGINE void FieldRecorder::Begin(Owned owner, const void* start, std::size_t size, const void* origin) {
  table_->prototype_ = std::move(owner);
  table_->defaults_ = origin;
  start_ = start;
  size_ = size;
}

REFLIR_ENGINE const Object& FieldRecorder::Begin(const TypeInfo& type) {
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

REFLIR_ENGINE void FieldRecorder::Add(std::string_view name, const FieldType& type, const void* address,
                                      FieldOptions options) {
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
    if (earlier.offset == offset && earlier.type->size == type.size) Fail(name, "is the same member as ", earlier.name);
  }
  static_assert(FieldTable::kMaxFields == 256);
  if (table_->size() == FieldTable::kMaxFields) Fail(name, "is beyond the limit of 256");
  if (options.region != nullptr && !is_node_) Fail(name, "is a region, which belongs directly in a node");
  if (options.symbol || options.label) {
    if (options.reach == Reach::kOnwards) Fail(name, "is a symbol or a label, which holds throughout its list");
    options.definition = true;
    options.reach = Reach::kThroughout;
  }
  options.alias = Keep(options.alias);
  options.doc = Keep(options.doc);
  options.scope = Keep(options.scope);
  options.arguments = Keep(options.arguments);
  options.stands_for = Keep(options.stands_for);
  FieldInfo field{Keep(name), offset, &type, ShortcutOf(type, options), options};
  if ((type.kind == FieldKind::kInt || type.kind == FieldKind::kUInt) && (type.size == 1 || type.size == 4) &&
      !type.is_narrow_enum && !options.min && !options.max)
    field.small_size = static_cast<std::uint8_t>(type.size);
  if (options.carry_over && is_node_) {
    unsigned taken = 0;
    for (const FieldInfo& earlier : *table_) taken |= earlier.stated_bit;
    if (taken == kAllStated) Fail(name, "is beyond the limit of 8 that carry over; put several in one struct");
    // Bits are handed out from the lowest, so `taken + 1` is the next free one.
    field.stated_bit = static_cast<std::uint8_t>(taken + 1);
  }
  Append(table_->fields_, field);
}

REFLIR_ENGINE void FieldRecorder::AddMembers(const Members& members, const void* instance) {
  for (std::size_t i = 0; i < members.count; ++i) {
    const Member& member = members.list[i];
    const FieldNote* note = nullptr;
    for (const FieldNote& other : members.notes) note = note == nullptr && other.name == member.name ? &other : note;
    const std::ptrdiff_t offset = static_cast<const char*>(member.address) - static_cast<const char*>(members.origin);
    Add(member.name, *member.type, static_cast<const char*>(instance) + offset,
        note != nullptr ? note->options : FieldOptions{});
  }
}

REFLIR_ENGINE const FieldTable& FieldRecorder::Publish(const TypeInfo& type) {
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

REFLIR_ENGINE const FieldTable& FieldRecorder::Publish(std::atomic<const FieldTable*>& slot) {
  MarkScopes(table_->fields_, table_->owner_);
  MarkPartners(table_->fields_, table_->owner_);
  for (const FieldInfo& field : *table_) {
    if (field.is_cache()) continue;
    if (field.options.region != nullptr) table_->region_ = field.options.region;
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

REFLIR_ENGINE void FieldRecorder::FindUnlistedBytes(const TypeInfo& type) {
  const TypeInfo* visited = &type;
  while (visited != nullptr && visited->visit == nullptr) visited = visited->parent;
  if (visited == nullptr) return;
  std::size_t unlisted = type.size - sizeof(Object);
  for (const FieldInfo& field : *table_) unlisted -= unlisted < field.type->size ? unlisted : field.type->size;
  table_->may_hide_fields_ = unlisted != 0;
  table_->may_hide_links_ = unlisted >= sizeof(void*);
}

REFLIR_ENGINE WordPlan FieldRecorder::PlanWords(const FieldTable& table) {
  WordPlan plan = 0;
  // `end` is the closing 1, just above the last word that is planned so far. A field below it is out of order.
  WordPlan end = 1;
  for (const FieldInfo& field : table.compared()) {
    const std::size_t first = field.offset - sizeof(Object);
    const bool is_ref = field.shortcut == Shortcut::kRef;
    if ((!is_ref && field.shortcut != Shortcut::kInt64) || first % sizeof(void*) != 0 || first / sizeof(void*) > 13 ||
        WordPlan{1} << 2 * (first / sizeof(void*)) < end)
      return 0;
    for (std::size_t word = first / sizeof(void*); word * sizeof(void*) < first + field.type->size; ++word) {
      plan |= (is_ref ? kRefWord : kNumberWord) << 2 * word;
      while (end <= plan) end <<= 2;
    }
  }
  return table.compares_plainly() && !table.may_hide_fields() ? plan | end : 0;
}

REFLIR_ENGINE Shortcut FieldRecorder::ShortcutOf(const FieldType& type, const FieldOptions& options) {
  if (type.kind == FieldKind::kRef) return Shortcut::kRef;
  if (type.size != 8 || type.is_narrow_enum || options.min || options.max) return Shortcut::kNone;
  if (type.kind == FieldKind::kInt) return Shortcut::kInt64;
  return type.kind == FieldKind::kFloat ? Shortcut::kFloat64 : Shortcut::kNone;
}

REFLIR_ENGINE bool FieldRecorder::HasStruct(const FieldType& type) {
  bool found = type.kind == FieldKind::kStruct;
  for (const FieldType* part : type.parts) found = found || HasStruct(*part);
  return found;
}

REFLIR_ENGINE void FieldRecorder::Append(LeanVector<FieldInfo>& fields, const FieldInfo& field) {
  fields.push_back(field);
}

REFLIR_ENGINE void FieldRecorder::Fail(std::string_view name, const char* problem, std::string_view other) const {
  ThrowBadField(table_->owner_, name, problem, other);
}

REFLIR_ENGINE std::string_view FieldRecorder::Keep(std::string_view text) {
  if (text.empty()) return "";
  return *table_->texts_.push_back(Owned(new std::string(StrCat(text)))).get<std::string>();
}

}  // namespace reflir::detail
