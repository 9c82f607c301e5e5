// Splits a node into an operator and its operands, and puts the two together again. See state.hpp for the overview.
//
// An operator is all that equality compares in a node, apart from the child nodes. It is stored as a flat list of
// parts, in preorder. The node `Call{name = "f", args = [x, y]}` has the operands `x` and `y`, and these parts:
//
//     Index   Kind       Size   Content
//     0       kValue     1      The field `name`, with the value "f"
//     1       kList      3      The field `args`
//     2       kOperand   1      Operand 0
//     3       kOperand   1      Operand 1
//
// So `f(x, y)` and `f(u, v)` have the same operator, whereas `g(x, y)` and `f(x)` each have another.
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

/// The value of a field, or an item inside such a value. The items of a list or a map follow its own part, and in a map
/// each key comes before its value. A container without operands is a single kValue.
struct Part {
  enum Kind : std::uint8_t { kValue, kOperand, kList, kMap };

  Kind kind = kValue;
  std::uint32_t size = 1;            ///< The number of parts that this one spans, including itself.
  std::uint32_t operand = 0;         ///< For kOperand, the index of the operand.
  const FieldInfo* field = nullptr;  ///< Null for an item inside another part.
  Any value{};                       ///< For kValue.

  /// The part that follows this one and its items.
  [[nodiscard]] const Part* next() const { return this + size; }

  /// Returns an item of a kList, or null if the index is past its end.
  [[nodiscard]] const Part* ItemAt(std::size_t index) const {
    const Part* item = this + 1;
    for (; index != 0 && item != next(); --index) item = item->next();
    return item != next() ? item : nullptr;
  }
};

/// A node without its operands. Lists and maps are opened as deep as their declared types go, so that the nodes in them
/// are operands too.
class Operator {
 public:
  /// Makes the operator of a node, and appends the node's operands to `operands`.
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
    // This hash tells apart values that read as the same Any, such as two alternatives of a variant.
    ChildList children;
    local_hash_ = LocalHash<>::Of(node.get(), children);
  }

  /// The node from which this operator was made. Terms with other operands are built as copies of it.
  ObjectRef sample;
  const TypeInfo* type;
  LeanVector<Part> parts;
  /// For each operand, the type that its field accepts.
  LeanVector<const TypeInfo*> operand_types;
  /// True for a variable, a singleton, a built-in type or a type with a StructuralKey. Such a node is not split: it has
  /// no operands, and its only part is the node itself.
  bool is_opaque = false;
  /// Whether the node is a binder: it defines variables, or one of its operands is a declaration with a `reach`.
  bool binds = false;

  [[nodiscard]] std::uint32_t arity() const { return static_cast<std::uint32_t>(operand_types.size()); }
  [[nodiscard]] const Part* end() const { return parts.data() + parts.size(); }

  /// Returns the part for the field at this offset. Returns null if the field is ignored, or the operator is opaque.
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
           SameItems(parts, other.parts, same) &&
           SameItems(operand_types, other.operand_types,
                     [](const auto* a, const auto* b) { return a->hash() == b->hash(); });
  }

  /// Builds the value that a part stands for. `operand(i)` gives the node to use as operand i.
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

  /// Returns a copy of `node`, which must have this operator, with other operands.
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
  /// Returns the declared type of a field, or null if the field holds no operands because it is a definition or is
  /// ignored. A definition also sets `binds`.
  const FieldType* TypeToOpen(const FieldInfo& field) {
    binds = binds || field.options.definition;
    return field.options.definition || field.options.ignored ? nullptr : &field.declared_type();
  }

  /// Looks through optionals and variants for the type within `type` that holds this child. Returns null if none does.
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

  /// Appends the parts of one value, and its operands. If `declared` is null, the value becomes a single kValue.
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

  /// Appends the parts of a container's items. If the declared type does not say what the container holds, as with an
  /// Any, only this one level is opened.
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
