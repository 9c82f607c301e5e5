// A node without its operands: what an e-graph takes for an operator.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/algo/equal.hpp>
#include <reflir/algo/variable_hash.hpp>
#include <reflir/impl/node/alternatives.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/hasher.hpp>
#include <reflir/impl/structure/scope_plan.hpp>
#include <reflir/reflect/attrs.hpp>
#include <span>
#include <utility>

namespace reflir::detail::egraph {

/// The value of a field, or something inside one. The parts of a list or a map follow it; a key precedes its value.
struct Part {
  enum Kind : std::uint8_t { kValue, kOperand, kList, kMap };

  Kind kind = kValue;
  std::uint32_t size = 1;  ///< With the parts inside it.
  std::uint32_t operand = 0;
  const FieldInfo* field = nullptr;  ///< Unless it lies inside another part.
  Any value{};

  [[nodiscard]] const Part* next() const { return this + size; }

  /// Of a list. Null past its end.
  [[nodiscard]] const Part* ItemAt(std::size_t index) const {
    const Part* item = this + 1;
    for (; index != 0 && item != next(); --index) item = item->next();
    return item != next() ? item : nullptr;
  }
};

/// Lists and maps are opened as far as their declared types go, so that the nodes in them are operands too.
class Operator {
 public:
  /// Appends the node's operands to the list.
  Operator(const ObjectRef& node, LeanVector<ObjectRef>& operands) : sample(node), type(&node->GetTypeInfo()) {
    is_opaque = type->kind >= NodeKind::kVariable || type->structural_key != nullptr || type->builtin != Builtin::kNone;
    if (is_opaque) {
      parts.push_back({.value = node});
      return;
    }
    const FieldTable& table = FieldsOf(*type);
    parts.MakeRoom(table.compared().size());
    for (const FieldInfo& field : table.compared()) {
      const std::size_t at = parts.size();
      Add(field.type->may_hold_nodes ? TypeToOpen(field) : nullptr, field.Read(node.get()), operands);
      parts[at].field = &field;
    }
    // It tells apart what reads as the same Any, such as two alternatives of a variant.
    ChildList children;
    local_hash_ = LocalHash<>::Of(node.get(), children);
  }

  ObjectRef sample;
  const TypeInfo* type;
  LeanVector<Part> parts;
  /// For each operand, the type that its place takes.
  LeanVector<const TypeInfo*> operand_types;
  /// It has no operands, and its one part is the node itself.
  bool is_opaque = false;
  /// It defines variables, or an operand hands some up to it.
  bool binds = false;

  [[nodiscard]] std::uint32_t arity() const { return static_cast<std::uint32_t>(operand_types.size()); }
  [[nodiscard]] const Part* end() const { return parts.data() + parts.size(); }

  /// Null if the field is ignored, or if nothing may look inside.
  [[nodiscard]] const Part* PartAt(std::ptrdiff_t offset) const {
    for (const Part* part = is_opaque ? end() : parts.data(); part != end(); part = part->next()) {
      if (part->field->offset == offset) return part;
    }
    return nullptr;
  }

  [[nodiscard]] std::uint64_t Hash() const {
    std::uint64_t hash = HashMix(type->hash(), local_hash_);
    for (const Part& part : parts) {
      const Object* node = ChildOf(part.value);
      const bool is_itself = node == nullptr || node->GetTypeInfo().kind >= NodeKind::kVariable;
      hash = HashMix(hash, is_itself ? part.value.hash() : VariableAwareHash(part.value));
    }
    return hash;
  }

  bool operator==(const Operator& other) const {
    const auto same = [](const Part& a, const Part& b) {
      return a.kind == b.kind && a.size == b.size && (a.value == b.value || StructuralEqual(a.value, b.value));
    };
    return type->hash() == other.type->hash() && local_hash_ == other.local_hash_ &&
           std::ranges::equal(parts, other.parts, same) &&
           std::ranges::equal(operand_types, other.operand_types, {}, &TypeInfo::hash, &TypeInfo::hash);
  }

  /// `operand(i)` gives a node.
  template <class Operand>
  static Any ValueOf(const Part& part, const Operand& operand) {
    if (part.kind == Part::kValue) return part.value;
    if (part.kind == Part::kOperand) return operand(part.operand);
    Array<Any> items;
    Map<Any, Any> entries;
    for (const Part* item = &part + 1; item != part.next(); item = item->next()) {
      if (part.kind == Part::kList) {
        items.push_back(ValueOf(*item, operand));
      } else {
        const Any& key = (item++)->value;
        entries.Set(key, ValueOf(*item, operand));
      }
    }
    return part.kind == Part::kList ? Any(std::move(items)) : Any(std::move(entries));
  }

  /// A copy of a node that has this outline, with other operands.
  [[nodiscard]] ObjectRef With(const ObjectRef& node, std::span<const ObjectRef> operands) const {
    Object* copy = Lifetime::NewCopy(*node.get());
    ObjectRef owner(Adopt{}, copy);
    for (const Part* part = parts.data(); part != end(); part = part->next()) {
      if (part->kind == Part::kValue) continue;
      const Any value = ValueOf(*part, [&](std::uint32_t i) { return operands[i]; });
      if (AssignAsItIs(*part->field, copy, value)) continue;
      const FieldType& own = *part->field->type;
      const Any record = AlternativesOf(own, part->field->In(copy));
      ConvertAndAssign(FieldsOf(*type), *part->field, copy, WithAlternatives(own, value, record));
    }
    return Created(std::move(owner));
  }

 private:
  /// Null for a field that must stay as it is.
  const FieldType* TypeToOpen(const FieldInfo& field) {
    binds = binds || field.options.definition;
    return field.options.definition || field.options.ignored ? nullptr : &field.declared_type();
  }

  /// The alternative that holds this child, or null.
  static const FieldType* Resolved(const FieldType& type, const Any& child) {
    const Builtin builtin = BuiltinOf(child.object());
    switch (type.kind) {
      case FieldKind::kArray:
      case FieldKind::kSequence: return builtin == Builtin::kArray ? &type : nullptr;
      case FieldKind::kMap:
      case FieldKind::kDictionary:
      case FieldKind::kStruct: return builtin == Builtin::kMap ? &type : nullptr;
      default: break;
    }
    for (const FieldType* part : type.parts) {
      const bool may_hold = type.parts.size() == 1 || part->holds == nullptr || part->holds(child);
      if (const FieldType* found = may_hold ? Resolved(*part, child) : nullptr) return found;
    }
    const bool holds = type.kind == FieldKind::kAny ||
                       (type.kind == FieldKind::kRef && child.object()->GetTypeInfo().IsSubtypeOf(*type.node_type));
    return holds ? &type : nullptr;
  }

  void Add(const FieldType* declared, Any value, LeanVector<ObjectRef>& operands, bool may_open = true) {
    const Object* child = ChildOf(value);
    const FieldType* holder = child != nullptr && declared != nullptr ? Resolved(*declared, value) : nullptr;
    if (holder != nullptr && BuiltinOf(child) == Builtin::kNone) {
      parts.push_back({.kind = Part::kOperand, .operand = arity()});
      operand_types.push_back(holder->kind == FieldKind::kRef ? holder->node_type : &TypeInfoOf<Object>());
      operands.push_back(Share(child));
      binds = binds || HandsUp(child);
      return;
    }
    const std::size_t at = parts.size();
    const std::size_t before = operand_types.size();
    parts.Emplace();
    if (holder != nullptr && may_open && IsContainer(child)) Open(*holder, child, operands);
    if (operand_types.size() != before) {
      parts[at].kind = BuiltinOf(child) == Builtin::kArray ? Part::kList : Part::kMap;
      parts[at].size = static_cast<std::uint32_t>(parts.size() - at);
    } else {
      parts.resize(at + 1);
      parts[at].value = std::move(value);
    }
  }

  /// Where the type does not say what the container holds, one level is opened.
  void Open(const FieldType& holder, const Object* container, LeanVector<ObjectRef>& operands) {
    const bool is_typed = holder.kind != FieldKind::kAny && holder.kind != FieldKind::kRef;
    const FieldType* item = is_typed && !holder.parts.empty() ? holder.parts.back() : &Described<Any>::kType;
    if (BuiltinOf(container) == Builtin::kArray) {
      for (const Any& value : ItemsOf(container)) Add(item, value, operands, is_typed);
      return;
    }
    for (const auto& [key, value] : EntriesOf(container)) {
      parts.push_back({.value = key});
      if (holder.kind == FieldKind::kStruct) item = TypeToOpen(holder.fields().Get(key.cast<std::string_view>()));
      Add(item, value, operands, is_typed);
    }
  }

  std::uint64_t local_hash_ = 0;
};

inline LeanVector<ObjectRef> OperandsOf(const ObjectRef& term) {
  LeanVector<ObjectRef> operands;
  static_cast<void>(Operator(term, operands));
  return operands;
}

}  // namespace reflir::detail::egraph
