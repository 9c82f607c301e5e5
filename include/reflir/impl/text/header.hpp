// The header of a text, `#reflir(2, "Module", ...)`, which records versions and defaults of types.
//
// With those, the text keeps its meaning when the types change. FormReader::ReadHeader reads a header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/io/enum_names.hpp>
#include <reflir/impl/io/versions.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/forms.hpp>
#include <reflir/impl/text/literals.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// Returns the text of a value that holds no node. The text can be read without knowing the value's type, since a later
/// release may have changed that type.
inline std::string SpellUntyped(const Any& value, bool single) {
  if (value.is<String>()) return Enquoted(value.cast<std::string_view>(), '"');
  if (value.is<DataType>()) return StrCat("#DataType(", Brief(value), ')');
  if (value.object() == nullptr) return SpellScalar(value, single);
  const auto item = [](const Any& inner) { return SpellUntyped(inner, false); };
  if (value.as<ArrayNode>() != nullptr) return StrCat('[', StrJoin(ItemsOf(value), item), ']');
  const auto entry = [&](const MapNode::Entry& inner) { return StrCat(item(inner.key), ": ", item(inner.value)); };
  return StrCat('{', StrJoin(EntriesOf(value), entry), '}');
}

/// Collects the versions and defaults that a printed text relies on.
class HeaderWriter {
 public:
  /// Records the versions of a type that the text has, and of its ancestors.
  void AddType(const TypeInfo& type) {
    if (const std::uint32_t version = VersionOf(type); version != 0) versions_[type.key] = version;
    ForEachVersionedAncestor(type, [&](const TypeInfo& each, std::uint32_t version) { versions_[each.key] = version; });
  }

  /// Records that a node has this field at its default, so that the text may leave the field out.
  void AddDefault(const TypeText& type, std::uint32_t position) {
    if (type.index >= defaults_.size()) defaults_.resize(type.index + 1);
    Defaults& known = defaults_[type.index];
    if (known.type == nullptr) known = {&type, LeanVector<bool>(type.fields.size())};
    known.is_used[position] = true;
  }

  /// Returns the header. `root` is the key of the root's type.
  [[nodiscard]] std::string Spell(std::string_view root) const {
    std::string header = StrCat("#reflir(", kVersion, ", ", Enquoted(root, '"'));
    versions_.ForEach([&](std::string_view key, std::uint32_t version) {
      header += StrCat(", ", Enquoted(key, '"'), " = ", version);
    });
    LeanMap<std::string_view, std::string> lines;
    for (const Defaults& each : defaults_) {
      if (each.type != nullptr) lines[each.type->info->key] = SpellFields(each);
    }
    lines.ForEach([&](std::string_view key, const std::string& fields) {
      header += StrCat(",\n  ", Enquoted(key, '"'), '(', fields, ')');
    });
    return header + ')';
  }

 private:
  struct Defaults {
    const TypeText* type = nullptr;
    LeanVector<bool> is_used{};  ///< By the position of the field.
  };

  static std::string SpellFields(const Defaults& defaults) {
    std::string text;
    EnumNames<> names;
    for (std::size_t i = 0; i < defaults.is_used.size(); ++i) {
      if (!defaults.is_used[i]) continue;
      const FieldInfo& field = *defaults.type->fields[i];
      const Any value = names.Of(*field.type, defaults.type->table->DefaultOf(field));
      const bool single = Plain(*field.type).kind == FieldKind::kFloat && Plain(*field.type).size == 4;
      text += StrCat(text.empty() ? "" : ", ", IsWord(field.name) ? std::string(field.name) : Enquoted(field.name, '`'),
                     '=', SpellUntyped(value, single));
    }
    return text;
  }

  LeanMap<std::string_view, std::uint32_t> versions_;  ///< The versions that are not 0, by the key of the type.
  LeanVector<Defaults> defaults_;                      ///< By the index of the type.
};

/// What the parser has read in a header. The keys of both maps are indices of types.
struct Header {
  int format = kVersion;
  LeanMap<std::uint32_t, std::uint32_t> versions{};
  LeanMap<std::uint32_t, Map<String, Any>> defaults{};

  [[nodiscard]] std::uint32_t VersionOf(const TypeInfo& type) const {
    const std::uint32_t* found = versions.Find(RecordOf(type).index);
    return found != nullptr ? *found : 0;
  }

  /// Returns the versions of `type` and its ancestors according to the header. A type that is not listed has version 0.
  [[nodiscard]] Versions VersionsOf(const TypeInfo& type) const {
    Versions all{};
    for (const TypeInfo* each = &type; each->depth != 0; each = each->parent) all[each->depth] = VersionOf(*each);
    return all;
  }
};

}  // namespace reflir::detail::text
