// Turning decoded values into nodes, with the rules for schema change that both formats share.
#pragma once

#include <cstdint>
#include <reflir/reflect/attrs.hpp>
#include <reflir/serial/load_options.hpp>
#include <span>
#include <utility>
#include <vector>

namespace reflir::detail {

/// `value` without the members that the structs in `type` do not have.
inline Any WithoutUnknownMembers(const FieldType& type, const Any& value, int depth = 0) {
  if (depth > 200) return value;
  const auto clean = [&](const FieldType* part, const Any& inner) {
    return WithoutUnknownMembers(*part, inner, depth + 1);
  };
  const CaseNode* marked = value.as<CaseNode>();
  if (type.kind == FieldKind::kCustom) return clean(type.parts[0], value);
  if (marked != nullptr && (type.kind == FieldKind::kVariant || marked->index == CaseNode::kEngaged)) {
    const std::size_t index = type.kind == FieldKind::kVariant ? marked->index : 0;
    if (index >= type.parts.size()) return value;
    return Make<CaseNode>(marked->index, clean(type.parts[index], marked->value));
  }
  if (type.kind == FieldKind::kOptional) return clean(type.parts[0], value);
  if (type.kind == FieldKind::kSequence && value.as<ArrayNode>() != nullptr) {
    Array<Any> items;
    for (const Any& item : ItemsOf(value)) items.push_back(clean(type.parts[0], item));
    return items;
  }
  if ((type.kind != FieldKind::kDictionary && type.kind != FieldKind::kStruct) || value.as<MapNode>() == nullptr)
    return value;
  Map<Any, Any> entries;
  for (const auto& [key, inner] : EntriesOf(value)) {
    if (type.kind == FieldKind::kDictionary) {
      entries.Set(key, clean(type.parts[1], inner));
    } else if (const FieldInfo* member = type.fields().Find(key.cast<std::string_view>())) {
      entries.Set(key, clean(member->type, inner));
    }
  }
  return entries;
}

class Loader {
 public:
  explicit Loader(const LoadOptions& options) : options_(options) { Registry::Get().Sync(); }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  /// Only earlier entries can be named, which rules out cycles.
  [[nodiscard]] const ObjectRef& Entry(std::int64_t id) const {
    if (static_cast<std::uint64_t>(id) >= size()) {
      throw ValueError("it refers to node ", id, static_cast<std::uint64_t>(id) == size() ? ", which is itself" : "",
                       "; a node may refer only to earlier ones");
    }
    return entries_[id];
  }

  Any Case(std::int64_t index, Any value) { return cases_.emplace_back(Make<CaseNode>(index, std::move(value))); }

  static void Insert(Map<Any, Any>& map, const Any& key, Any value) {
    const std::size_t size = map.size();
    map.Set(key, std::move(value));
    if (map.size() == size) throw ValueError("the key ", Brief(key), " occurs twice");
  }

  void Add(ObjectRef entry) {
    // A field that understood a case took it apart. One that is still held would load as something else.
    for (; !cases_.empty(); cases_.pop_back()) {
      if (!cases_.back().unique()) throw TypeError("it has a variant or optional value where its type has none");
    }
    entries_.push_back(std::move(entry));
  }

  /// An array, a map or a string.
  void AddValue(const Any& value) {
    if (value.as<ArrayNode>() == nullptr && value.as<MapNode>() == nullptr && !value.is<String>()) {
      ThrowWrongValue("an Array, a Map or a String", value);
    }
    Add(Share(value.object()));
  }

  /// Empties `fields`.
  void AddNode(const TypeInfo& type, std::uint32_t version, std::vector<NamedValue>& fields) {
    ObjectRef node = Build(type, version, fields);
    fields.clear();
    Add(std::move(node));
  }

 private:
  [[nodiscard]] ObjectRef Build(const TypeInfo& type, std::uint32_t version, std::span<const NamedValue> fields) const {
    const TypeExtras* extras = ExtrasOf(type);
    const std::uint32_t current = extras != nullptr ? extras->version : 0;
    if (version > current) {
      throw ValueError(type.key, " was saved at version ", version, ", but this program knows it only up to version ",
                       current);
    }
    NodeBuilder builder = NodeBuilder::Blank(type);
    if (version == current) {
      for (const NamedValue& field : fields) Set(builder, field.name, field.value);
    } else {
      Map<Any, Any> saved;
      for (const NamedValue& field : fields) Insert(saved, field.name, field.value);
      auto upgraded = Downcast<Map<String, Any>>(saved);
      if (extras->upgrade) extras->upgrade(upgraded, version);
      for (const auto& [name, value] : upgraded) Set(builder, name, value);
    }
    builder.CheckFlaggedGiven();
    return builder.Finish();
  }

  void Set(NodeBuilder& builder, std::string_view name, const Any& value) const {
    const FieldInfo* field = options_.skip_unknown_fields ? builder.table().Find(name) : &builder.table().Get(name);
    if (field == nullptr) return;
    if (field->is_cache())
      throw AttributeError(builder.table().owner(), '.', name, " is a cache, which files do not hold");
    options_.skip_unknown_fields ? builder.Set(*field, WithoutUnknownMembers(*field->type, value))
                                 : builder.Set(*field, value);
  }

  LoadOptions options_;
  std::vector<ObjectRef> entries_;
  std::vector<Ref<CaseNode>> cases_;  ///< Those of the current entry, inner ones first.
};

}  // namespace reflir::detail
