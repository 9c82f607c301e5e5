// Copying one vertex with some of its children replaced.
#pragma once

#include <reflir/algo/detail/features.hpp>
#include <reflir/reflect/detail/stated.hpp>
#include <algorithm>
#include <reflir/algo/detail/children.hpp>
#include <reflir/reflect/register.hpp>
#include <span>
#include <utility>

namespace reflir::detail {

/// What became of a vertex. An unchanged one is not counted again, so `node` is then null.
struct Outcome {
  ObjectRef node;
  bool changed = false;

  void Set(const Object* original, ObjectRef result) {
    changed = result.get() != original;
    node = changed ? std::move(result) : nullptr;
  }
  [[nodiscard]] ObjectRef Or(const Object* original) const { return changed ? node : Share(original); }
};

REFLIR_INLINE inline bool AnyChanged(std::span<const Outcome> outcomes) {
  bool changed = false;
  for (const Outcome& outcome : outcomes) changed |= outcome.changed;
  return changed;
}

/// Takes one outcome for each child, in the order of ChildList, and moves from them.
template <class = void>
class Rebuilder {
 public:
  explicit Rebuilder(std::span<Outcome> outcomes) : next_(outcomes.data()) {}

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
    return Has(node, kCarriesOver) ? NoteCopied(Created(std::move(owner))) : Created(std::move(owner));
  }

  void Edge(const FieldType& type, const void* field, const Object* /*child*/) {
    Outcome& outcome = *next_++;
    void* target = const_cast<void*>(field);
    if (!outcome.changed || (type.kind == FieldKind::kRef && MoveIfItFits(outcome, type, target))) return;
    if (type.kind == FieldKind::kVariant && type.parts[type.open(field).count]->holds(outcome.node)) {
      *static_cast<ObjectRef*>(const_cast<void*>(type.open(field).data)) = std::move(outcome.node);
    } else {
      type.set(target, std::move(outcome.node));
    }
  }

  void Custom(const FieldType& type, const void* field) {
    const Owned encoded = type.encode(field);
    const Outcome* first = next_;
    ForEachEdge(*type.parts[0], encoded.get(), *this);
    if (AnyChanged({first, static_cast<const Outcome*>(next_)})) type.decode(const_cast<void*>(field), encoded.get());
  }

 private:
  REFLIR_INLINE static bool MoveIfItFits(Outcome& outcome, const FieldType& type, void* field) {
    if (!outcome.node || !outcome.node->GetTypeInfo().IsSubtypeOf(*type.node_type)) return false;
    *static_cast<ObjectRef*>(field) = std::move(outcome.node);
    return true;
  }

  REFLIR_NOINLINE void UpdateField(const FieldInfo& field, Object* copy) {
    try {
      ForEachEdge(*field.type, field.In(copy), *this);
    } catch (Error& error) {
      error.AddContext("rewriting ", copy->GetTypeKey(), '.', field.name);
      throw;
    }
  }

  ObjectRef CopyArray(const Object* node) {
    Object* copy = Lifetime::NewCopy(*node);
    for (Any& item : static_cast<ArrayNode*>(copy)->items) Update(item);
    return {Adopt{}, copy};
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

  Outcome* next_;
};

}  // namespace reflir::detail
