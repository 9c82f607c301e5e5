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

/// Spells a set of flags, such as "kRead|kWrite". Returns "" unless every bit that is set has a name.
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

/// Whether there may be an enum anywhere in the type. Any struct counts, without a search, since it may hold a vector
/// of itself.
inline bool MayHoldEnums(const FieldType& type) {
  bool found = !type.enumerators.empty() || type.kind == FieldKind::kStruct;
  for (const FieldType* part : type.parts) found = found || MayHoldEnums(*part);
  return found;
}

/// An Array or a Map holds its enums as plain numbers, and only the field's type says that they are enums. The Encoder
/// writes a container without knowing that type. So before saving, this class makes a copy of each such container with
/// names in place of the numbers, and the NodeTable lists the copy. A container that is shared gets one shared copy.
REFLIR_LAZY
class EnumNames {
 public:
  /// Returns `value` with names in place of its enums. `value` is a field of this type, as `type.get` returns it.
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

  /// Keeps the number if the variant has an alternative that would take the name for an ordinary string on loading.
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
    // BottomUp uses the reference count to know how often it can meet a vertex, and forgets the vertex after that. So
    // the copy needs at least as many references as the original has.
    if (copy.get() != original) kept_.resize(kept_.size() + owners, copy);
    return copies_[{original, &type}] = copy.get();
  }

  ObjectRef OfItems(const FieldType& type, const Object* array) {
    ArrayItems items;
    for (const Any& item : ItemsOf(array)) items.push_back(Of(*type.parts[0], item));
    return items == ItemsOf(array) ? Share(array) : ObjectRef(Make<ArrayNode>(items));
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

  /// Maps a container and its field type to the copy, or to the container itself if it has no enum to rename.
  Lazily<PointerMap<const Object*, PointerPair>, Late> copies_;
  Lazily<LeanVector<ObjectRef>, Late> kept_;  ///< Keeps the originals and the copies alive.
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
