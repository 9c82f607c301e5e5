// Copying one vertex with some of its children replaced.
#pragma once

#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/outcome.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/reflect/register.hpp>
#include <utility>

namespace reflir::detail {

REFLIR_INLINE inline bool AnyChanged(LeanSpan<const Outcome> outcomes) {
  bool changed = false;
  for (const Outcome& outcome : outcomes) changed |= outcome.changed;
  return changed;
}

/// Makes a shallow copy of a vertex, and stores the changed children in the copy. It takes one Outcome for each child,
/// in the order of ChildList, and moves from them. For `Add(a, b)` with the outcomes {unchanged, c}, Copy gives
/// `Add(a, c)`.
///
/// It throws a TypeError if a new child does not fit its field, or is a null in a field that is not optional. A Splice
/// in a list is replaced by its items.
REFLIR_LAZY
class Rebuilder {
 public:
  explicit Rebuilder(LeanSpan<Outcome> outcomes) : next_(outcomes.data()) {}

  REFLIR_INLINE ObjectRef Copy(const Object* node) {
    if (IsContainer(node)) return BuiltinOf(node) == Builtin::kMap ? CopyMap(node) : CopyArray(node);
    Object* copy = Lifetime::NewCopy(*node);
    ObjectRef owner(Adopt{}, copy);
    for (const FieldInfo& field : FieldsOf(node->GetTypeInfo()).links()) {
      if (field.shortcut == Shortcut::kRef) {
        if (RefAt(field, copy) == nullptr) continue;
        if (!next_->changed || MoveIfItFits(*next_, *field.type, field.In(copy))) {
          ++next_;
          continue;
        }
      } else if (field.type->kind == FieldKind::kArray && RefAt(field, copy) == nullptr) {
        continue;
      }
      UpdateField(field, copy);
    }
    return Created(std::move(owner));
  }

  // Edge, Custom, List and Struct are the callbacks of ForEachEdge. They get fields of the copy, and write to them.
  void Edge(const FieldType& type, const void* field, const Object* child) {
    Outcome& outcome = *next_++;
    void* target = const_cast<void*>(field);
    if (IsSplice(outcome)) throw TypeError("a Splice can only take the place of an item of a list");
    if (!outcome.changed || (type.kind == FieldKind::kRef && MoveIfItFits(outcome, type, target))) return;
    if (!may_be_null_) CheckNothingErased(type, child, outcome.node.get());
    if (type.kind == FieldKind::kVariant && (outcome.node.defined() || may_be_null_) &&
        type.parts[type.open(field).count]->holds(outcome.node)) {
      *static_cast<ObjectRef*>(const_cast<void*>(type.open(field).data)) = std::move(outcome.node);
    } else {
      type.set(target, std::move(outcome.node));
      if (type.kind == FieldKind::kVariant && !may_be_null_) {
        const FieldType::Contents held = type.open(field);
        const FieldType& part = *type.parts[held.count];
        if (part.kind == FieldKind::kRef) CheckNothingErased(part, child, ChildAt(part, held.data));
      }
    }
  }

  void Custom(const FieldType& type, const void* field) {
    const Owned encoded = type.encode(field);
    const Outcome* first = next_;
    ForEachEdge(*type.parts[0], encoded.get(), *this);
    if (AnyChanged({first, static_cast<const Outcome*>(next_)})) type.decode(const_cast<void*>(field), encoded.get());
  }

  template <class Items>
  void List(const FieldType& type, const void* field, const Items& items) {
    // A Splice changes the length of the list, so such a list is rebuilt as an Array and assigned as a whole.
    const FieldType::Contents held = type.parts[0]->kind == FieldKind::kRef ? type.open(field) : FieldType::Contents{};
    const LeanSpan<const ObjectRef> nodes(static_cast<const ObjectRef*>(held.data), held.count);
    const Outcome* outcome = next_;
    if (!AnyOf(nodes, [&](const ObjectRef& node) { return node.defined() && IsSplice(*outcome++); })) return items();
    const Any before = type.get(field);
    const ObjectRef after = CopyArray(before.object());
    type.set(const_cast<void*>(field), after);
  }

  void Struct(const FieldTable& table, const void* origin) {
    for (const FieldInfo& member : table.links()) Member(member, origin);
  }

  /// Replaces each Splice in the list by its items, at any depth of nesting.
  REFLIR_COLD REFLIR_NOINLINE static void Flatten(ArrayItems& items) {
    LeanVector<Any> pending;
    for (; !items.empty(); items.pop_back()) pending.push_back(std::move(items.back()));
    while (!pending.empty()) {
      Any item = pending.Pop();
      if (!IsSplice({Share(item.object()), true})) {
        items.push_back(std::move(item));
        continue;
      }
      const Any inner = FieldsOf(item.object()->GetTypeInfo())[0].Read(item.object());
      for (std::size_t i = ItemsOf(inner.object()).size(); i-- > 0;) pending.push_back(ItemsOf(inner.object())[i]);
    }
  }

 private:
  /// Recognises a Splice by its type key, since SpliceNode is declared in a later layer.
  REFLIR_INLINE static bool IsSplice(const Outcome& outcome) {
    constexpr std::uint64_t kKey = HashKey("reflir.Splice");
    return outcome.changed && outcome.node.defined() && outcome.node->GetTypeInfo().hash() == kKey;
  }

  void Member(const FieldInfo& field, const void* origin) {
    const bool outer = Exchange(may_be_null_, field.options.optional || field.options.ignored);
    ForEachEdge(*field.type, field.In(origin), *this);
    may_be_null_ = outer;
  }

  /// Throws if `before`, or an item in it, has become a null that Diagnose would report.
  static void CheckNothingErased(const FieldType& type, const Object* before, const Object* after) {
    if (before == nullptr || before == after) return;
    if (after == nullptr && type.kind == FieldKind::kRef) {
      throw TypeError("a ", before->GetTypeKey(), " was replaced by null, but its place is not optional; ",
                      "return the node itself to keep it");
    }
    if (after == nullptr || BuiltinOf(after) != BuiltinOf(before)) return;
    if (type.kind == FieldKind::kArray) {
      for (std::size_t i = 0; i < Min(ItemsOf(before).size(), ItemsOf(after).size()); ++i) {
        CheckNothingErased(*type.parts[0], ChildOf(ItemsOf(before)[i]), ItemsOf(after)[i].object());
      }
    } else if (type.kind == FieldKind::kMap) {
      for (std::size_t i = 0; i < Min(EntriesOf(before).size(), EntriesOf(after).size()); ++i) {
        CheckNothingErased(*type.parts[0], ChildOf(EntriesOf(before)[i].key), EntriesOf(after)[i].key.object());
        CheckNothingErased(*type.parts[1], ChildOf(EntriesOf(before)[i].value), EntriesOf(after)[i].value.object());
      }
    }
  }

  /// The fast path for a Ref field. Returns false, and changes nothing, for a null, a Splice or a node of a wrong type.
  REFLIR_INLINE static bool MoveIfItFits(Outcome& outcome, const FieldType& type, void* field) {
    if (!outcome.node || !outcome.node->GetTypeInfo().IsSubtypeOf(*type.node_type)) return false;
    if (type.node_type->depth == 0 && IsSplice(outcome)) return false;
    *static_cast<ObjectRef*>(field) = std::move(outcome.node);
    return true;
  }

  REFLIR_NOINLINE void UpdateField(const FieldInfo& field, Object* copy) {
    try {
      Member(field, copy);
    } catch (Error& error) {
      error.AddContext("rewriting ", copy->GetTypeKey(), '.', field.name);
      throw;
    }
  }

  ObjectRef CopyArray(const Object* node) {
    ObjectRef copy(Adopt{}, Lifetime::NewCopy(*node));
    ArrayItems& items = const_cast<ArrayNode*>(static_cast<const ArrayNode*>(copy.get()))->items;
    bool has_splice = false;
    for (Any& item : items) {
      has_splice = has_splice || (ChildOf(item) != nullptr && IsSplice(*next_));
      Update(item);
    }
    if (has_splice) Flatten(items);
    return copy;
  }

  void Update(Any& value) {
    if (ChildOf(value) == nullptr) return;
    Outcome& outcome = *next_++;
    if (outcome.changed) value = std::move(outcome.node);
  }

  ObjectRef CopyMap(const Object* node) {
    Ref<MapNode> copy = Make<MapNode>();
    MapNode* map = copy.CopyOnWrite();
    for (MapNode::Entry entry : EntriesOf(node)) {
      Update(entry.key);
      Update(entry.value);
      if (!map->Set(entry.key, std::move(entry.value))) {
        throw ValueError("rewriting turned two keys of a Map into the same ", Brief(entry.key));
      }
    }
    return copy;
  }

  Outcome* next_;            ///< The outcome of the next child.
  bool may_be_null_ = true;  ///< False in a field that is not optional.
};

}  // namespace reflir::detail
