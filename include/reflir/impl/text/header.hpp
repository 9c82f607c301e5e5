// What the header of a text says about types, so that the text keeps its meaning when they change.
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

/// A value that holds no node, spelt so that it reads back without its type, which a later release may have changed.
inline std::string SpellUntyped(const Any& value, bool single) {
  if (value.is<String>()) return Enquoted(value.cast<std::string_view>(), '"');
  if (value.is<DataType>()) return StrCat("#DataType(", Brief(value), ')');
  if (value.object() == nullptr) return SpellScalar(value, single);
  const auto item = [](const Any& inner) { return SpellUntyped(inner, false); };
  if (value.as<ArrayNode>() != nullptr) return StrCat('[', StrJoin(ItemsOf(value), item), ']');
  const auto entry = [&](const MapNode::Entry& inner) { return StrCat(item(inner.key), ": ", item(inner.value)); };
  return StrCat('{', StrJoin(EntriesOf(value), entry), '}');
}

/// Collects what the printer's header has to say.
class HeaderWriter {
 public:
  void AddType(const TypeInfo& type) {
    if (const std::uint32_t version = VersionOf(type); version != 0) versions_[type.key] = version;
    ForEachVersionedAncestor(type, [&](const TypeInfo& each, std::uint32_t version) { versions_[each.key] = version; });
  }

  /// For a field that a node has at its default, and that the text may therefore leave out.
  void AddDefault(const TypeText& type, std::uint32_t position) {
    if (type.index >= defaults_.size()) defaults_.resize(type.index + 1);
    Defaults& known = defaults_[type.index];
    if (known.type == nullptr) known = {&type, LeanVector<bool>(type.fields.size())};
    known.is_used[position] = true;
  }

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
    LeanVector<bool> is_used{};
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

  LeanMap<std::string_view, std::uint32_t> versions_;  ///< By key, those that are not 0.
  LeanVector<Defaults> defaults_;                      ///< By type index.
};

/// What the parser has read in a header. Both maps are by type index.
struct Header {
  int format = kVersion;
  LeanMap<std::uint32_t, std::uint32_t> versions{};
  LeanMap<std::uint32_t, Map<String, Any>> defaults{};

  [[nodiscard]] std::uint32_t VersionOf(const TypeInfo& type) const {
    const std::uint32_t* found = versions.Find(RecordOf(type).index);
    return found != nullptr ? *found : 0;
  }

  /// Those that the header gives, in which a type that it does not list has 0.
  [[nodiscard]] Versions VersionsOf(const TypeInfo& type) const {
    Versions all{};
    for (const TypeInfo* each = &type; each->depth != 0; each = each->parent) all[each->depth] = VersionOf(*each);
    return all;
  }
};

}  // namespace reflir::detail::text
