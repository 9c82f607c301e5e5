// Files hold enumerators by name, so that they keep their meaning when an enum is renumbered.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <string>
#include <vector>

namespace reflir::detail {

/// Such as "kRead|kWrite", for a value without a name whose every bit has one. Otherwise it is empty.
inline std::string FlagNames(const FieldType& type, std::uint64_t bits) {
  std::string names;
  for (; bits != 0; bits &= bits - 1) {
    const auto bit = static_cast<std::int64_t>(std::uint64_t{1} << std::countr_zero(bits));
    const std::string_view name = NameAmong(type.enumerators, bit);
    if (name.empty()) return {};
    AppendPieces(names, {names.empty() ? "" : "|", name});
  }
  return names;
}

/// True for any struct, since one may hold a vector of itself.
inline bool MayHoldEnums(const FieldType& type) {
  bool found = !type.enumerators.empty() || type.kind == FieldKind::kStruct;
  for (const FieldType* part : type.parts) found = found || MayHoldEnums(*part);
  return found;
}

/// An Array or a Map holds its enums as numbers, and only the field's type tells which numbers those are. This makes
/// copies that hold the names, and that are shared as the originals are.
REFLIR_LAZY
class EnumNames {
 public:
  /// For a value as `type.get` gives it.
  Any Of(const FieldType& type, const Any& value) {
    if (!value.defined() || !MayHoldEnums(type)) return value;
    if (!type.enumerators.empty()) return NameOf(type, value);
    if (type.kind == FieldKind::kOptional || type.kind == FieldKind::kCustom) return Of(*type.parts[0], value);
    if (type.kind == FieldKind::kVariant) return OfVariant(type, value);
    return Share(OfContainer(type, value.object()));
  }

  /// Adds the edges in one field to `children`, with these copies in the place of their originals.
  void AddEdges(const FieldType& type, const void* field, ChildList& children) {
    Edges edges{this, &children};
    ForEachEdge(type, field, edges);
  }

 private:
  struct Edges {
    void Edge(const FieldType& type, const void* /*field*/, const Object* child) const {
      const bool is_container = type.kind == FieldKind::kArray || type.kind == FieldKind::kMap;
      children->Add(is_container && MayHoldEnums(type) ? names->OfContainer(type, child) : child);
    }
    void Custom(const FieldType& type, const void* field) {
      ForEachEdge(*type.parts[0], children->temporaries.push_back(type.encode(field)).get(), *this);
    }

    EnumNames* names;
    ChildList* children;
  };

  static Any NameOf(const FieldType& type, const Any& number) {
    const std::string_view name = NameAmong(type.enumerators, static_cast<std::int64_t>(number.bits()));
    if (!name.empty()) return name;
    const std::string flags = FlagNames(type, number.bits());
    return flags.empty() ? number : Any(flags);
  }

  /// The number stays if another alternative would take the name for a string.
  Any OfVariant(const FieldType& type, const Any& value) {
    for (const FieldType* part : type.parts) {
      if (!part->holds(value)) continue;
      Any named = Of(*part, value);
      return type.holds(named) ? value : named;
    }
    return value;
  }

  const Object* OfContainer(const FieldType& type, const Object* original) {
    if (const Object* const* known = copies_.Find({original, &type})) return *known;
    const std::size_t owners = Lifetime::Count(*original);
    const ObjectRef copy = BuiltinOf(original) == Builtin::kArray ? OfItems(type, original) : OfEntries(type, original);
    kept_.push_back(Share(original));
    // A traversal remembers a vertex for as many meetings as it has owners.
    if (copy.get() != original) kept_.resize(kept_.size() + owners, copy);
    return copies_[{original, &type}] = copy.get();
  }

  ObjectRef OfItems(const FieldType& type, const Object* array) {
    std::vector<Any> items;
    for (const Any& item : ItemsOf(array)) items.push_back(Of(*type.parts[0], item));
    return items == ItemsOf(array) ? Share(array) : ObjectRef(Make<ArrayNode>(std::move(items)));
  }

  ObjectRef OfEntries(const FieldType& type, const Object* map) {
    Lazily<Map<Any, Any>, Late> entries;
    bool is_same = true;
    for (const MapNode::Entry& entry : EntriesOf(map)) {
      const bool is_struct = type.kind == FieldKind::kStruct;
      Any key = is_struct ? entry.key : Of(*type.parts[0], entry.key);
      Any value =
          Of(is_struct ? *type.fields().Get(entry.key.cast<std::string_view>()).type : *type.parts[1], entry.value);
      is_same = is_same && key == entry.key && value == entry.value;
      entries.Set(std::move(key), std::move(value));
    }
    return is_same ? Share(map) : ObjectRef(entries);
  }

  Lazily<PointerMap<const Object*, PointerPair>, Late> copies_;
  Lazily<LeanVector<ObjectRef>, Late> kept_;
};

/// Lists a vertex's children for the NodeTable of a file.
REFLIR_LAZY
struct SavedChildren {
  REFLIR_INLINE void operator()(const Object* node, ChildList& children) const {
    if (BuiltinOf(node) != Builtin::kNone) return children.AddItemsOf(node);
    for (const FieldInfo& field : FieldsOf(node->GetTypeInfo()).links()) {
      if (field.shortcut == Shortcut::kRef) {
        children.Add(RefAt(field, node));
      } else {
        names->AddEdges(*field.type, field.In(node), children);
      }
    }
  }

  EnumNames<Late>* names;
};

}  // namespace reflir::detail
