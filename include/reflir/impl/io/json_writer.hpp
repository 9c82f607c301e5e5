// How the JSON format spells values.
//
// docs/reference/file-formats.md specifies the format, and encoder.hpp drives the writing.
#pragma once

#include <charconv>
#include <cstdint>
#include <reflir/impl/io/base64.hpp>
#include <reflir/impl/io/encoder.hpp>
#include <reflir/impl/io/output.hpp>
#include <reflir/impl/io/text_source.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/utf8.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

inline constexpr int kJsonVersion = 2;

/// The Encoder's sink for JSON. Many tools read every number as a double, so a number that this would change, such as
/// an integer beyond 2^53 or -0.0, is written as a tagged string.
REFLIR_LAZY
class JsonWriter {
 public:
  std::string Run(const Object* root, SaveChecks checks) {
    EnumNames<Late> names;
    const NodeTable<SavedChildren<Late>> table(root, {&names});
    constexpr std::size_t kUsualLine = 112;
    out_.Expect(kUsualLine * table.size());
    out_.Put(StrCat(R"({"format": "reflir", "version": )", kJsonVersion, R"(, "nodes": [)"));
    Encoder(table, *this, checks).Run();
    out_.Put(StrCat("\n], \"root\": ", root != nullptr ? StrCat(table.size() - 1) : "null", "}\n"));
    return out_.Take();
  }

  template <class WriteField>
  void NodeEntry(std::uint32_t id, const TypeInfo& type, WriteField write) {
    Begin(id);
    const LeanVector<std::string>* texts = texts_.Find(&type);
    const std::string* text = (texts != nullptr ? *texts : AddTexts(type)).data();
    for (const FieldInfo& field : FieldsOf(type).stored()) {
      out_.Put(*text++);
      write(field);
    }
    out_.Put(*text);
  }

  /// The constant texts of an entry after its type key: one before each field's value, and one after the last. Returns
  /// none if a name is not UTF-8. For Add they are `, "fields": {"lhs": `, then `, "rhs": `, then `}}`.
  static LeanVector<std::string> TextsAfterKey(const TypeInfo& type) {
    std::string ancestors;
    bool is_utf8 = true;
    ForEachVersionedAncestor(type, [&](const TypeInfo& ancestor, std::uint32_t version) {
      is_utf8 = is_utf8 && Spelt(ancestor.key)[0] == '"';
      ancestors += StrCat(ancestors.empty() ? R"(, "ancestors": {)" : ", ", Spelt(ancestor.key), ": ", version);
    });
    if (!is_utf8) return {};
    const std::string start = StrCat(VersionOf(type) != 0 ? StrCat(R"(, "version": )", VersionOf(type)) : "", ancestors,
                                     ancestors.empty() ? "" : "}", R"(, "fields": {)");
    Lazily<LeanVector<std::string>, Late> texts;
    for (const FieldInfo& field : FieldsOf(type).stored()) {
      const std::string name = Spelt(field.name);
      if (name[0] != '"') return {};
      texts.push_back(StrCat(texts.empty() ? start : ", ", name, ": "));
    }
    texts.push_back(texts.empty() ? start + "}}" : "}}");
    return texts;
  }

  template <class WriteValue>
  void ValueEntry(std::uint32_t id, std::string_view key, WriteValue write) {
    Begin(id);
    out_.Put(StrCat(R"(, "type": ")", key, R"(", "value": )"));
    write();
    out_.Put('}');
  }

  void TensorEntry(std::uint32_t id, const NDArrayNode& array) {
    Begin(id);
    out_.Put(StrCat(R"(, "type": "NDArray", "dtype": ")", array.dtype().name(), R"(", "shape": )"));
    List(array.ndim(), [&](std::size_t i) { Scalar(array.shape()[i], Typing::kKnown); });
    out_.Put(R"(, "data": )");
    if (array.dtype().is_string()) {
      List(array.size(), [&](std::size_t i) { Text(array.values<String>()[i]); });
    } else {
      Enclosed("\"", ToBase64(array.bytes()), "\"");
    }
    out_.Put('}');
  }

  void Int(std::int64_t value) {
    constexpr std::int64_t kExact = 1LL << 53;
    if (value >= -kExact && value <= kExact) {
      Digits(value);
    } else {
      Enclosed(R"({"int": ")", StrCat(value), "\"}");
    }
  }

  void Scalar(const Any& value, Typing typing) {
    switch (value.kind()) {
      case Any::Kind::kInt: return Int(static_cast<std::int64_t>(value.bits()));
      case Any::Kind::kUInt: return Enclosed(R"({"int": ")", Brief(value), "\"}");
      case Any::Kind::kFloat: return Float(value.cast<double>(), typing);
      case Any::Kind::kDataType:
        return typing == Typing::kUnknown ? Enclosed(R"({"dtype": ")", Brief(value), "\"}") : Text(Brief(value));
      default: return out_.Put(Brief(value));
    }
  }

  void Name(std::string_view name, const Any& /*number*/) { Text(name); }

  void Text(std::string_view text) {
    for (std::size_t i = 0, length = 0; i < text.size(); i += length) {
      length = Utf8Length(text.substr(i));
      if (length == 0) return Enclosed(R"({"bytes": ")", ToBase64(text), "\"}");
    }
    out_.Put('"');
    for (std::size_t i = 0, length = 0; i < text.size(); i += length) {
      const char c = text[i];
      length = Utf8Length(text.substr(i));
      const std::uint32_t hidden = HiddenCode(text.substr(i, length));
      if (static_cast<unsigned char>(c) >= 0x20 && c != '"' && c != '\\' && c != 0x7F && hidden == 0) {
        if (length == 1) {
          out_.Put(c);
        } else {
          out_.Put(text.substr(i, length));
        }
      } else if (const std::size_t simple = std::string_view("\"\\\n\r\t").find(c); simple != std::string_view::npos) {
        out_.Put('\\');
        out_.Put("\"\\nrt"[simple]);
      } else {
        std::string escape = "\\u";
        AppendHex(escape, hidden != 0 ? hidden : c, 4);
        out_.Put(escape);
      }
    }
    out_.Put('"');
  }

  void Reference(std::uint32_t id) {
    out_.Put(R"({"ref": )");
    Digits(id);
    out_.Put('}');
  }

  template <class WriteItem>
  void List(std::size_t count, WriteItem write) {
    out_.Put('[');
    for (std::size_t i = 0; i < count; ++i) {
      if (i != 0) out_.Put(", ");
      write(i);
    }
    out_.Put(']');
  }

  /// Writes a map as a list of pairs, since tools may reorder the keys of a JSON object.
  template <class WriteKey, class WriteValue>
  void Pairs(std::size_t count, WriteKey write_key, WriteValue write_value) {
    out_.Put(R"({"map": )");
    List(count, [&](std::size_t i) {
      out_.Put('[');
      write_key(i);
      out_.Put(", ");
      write_value(i);
      out_.Put(']');
    });
    out_.Put('}');
  }

  template <class WriteMember>
  void Struct(const FieldTable& table, WriteMember write) {
    out_.Put(R"({"struct": {)");
    for (std::size_t i = 0; i < table.size(); ++i) {
      if (i != 0) out_.Put(", ");
      Text(table[i].name);
      out_.Put(": ");
      write(table[i]);
    }
    out_.Put("}}");
  }

  template <class WriteValue>
  void Case(std::int64_t index, WriteValue write) {
    out_.Put(index == CaseNode::kEngaged ? R"({"some": )" : StrCat(R"({"case": [)", index, ", "));
    write();
    out_.Put(index == CaseNode::kEngaged ? "}" : "]}");
  }

 private:
  /// Returns what Text would write. That starts with a quote unless `text` is not UTF-8.
  static std::string Spelt(std::string_view text) {
    JsonWriter writer;
    writer.Text(text);
    return writer.out_.Take();
  }

  REFLIR_NOINLINE const LeanVector<std::string>& AddTexts(const TypeInfo& type) {
    CheckWritable(type);
    const std::string key = Spelt(type.key);
    Lazily<LeanVector<std::string>, Late> texts = TextsAfterKey(type);
    if (key[0] != '"' || texts.empty()) {
      throw ValueError("the key or a field's name of ", Quoted(type.key), " is not UTF-8, so JSON cannot hold it");
    }
    texts[0] = StrCat(R"(, "type": )", key, texts[0]);
    return texts_[&type] = std::move(texts);
  }

  void Begin(std::uint32_t id) {
    if (id != 0) out_.Put(',');
    out_.Put("\n  {\"id\": ");
    Digits(id);
  }

  void Digits(std::int64_t value) {
    char* first = out_.Reserve(20);
    out_.AdvanceTo(std::to_chars(first, first + 20, value).ptr);
  }

  void Float(double value, Typing typing) {
    const std::string text = SpellFloat(value, typing == Typing::kFloat32);
    if (!IsFinite(value) || BitsOf(value) == kSignBit) return Enclosed(R"({"float": ")", text, "\"}");
    if (typing == Typing::kUnknown && IsWhole(value)) {
      Enclosed(R"({"float": )", text, "}");
    } else {
      out_.Put(text);
    }
  }

  void Enclosed(std::string_view open, std::string_view text, std::string_view close) {
    out_.Put(open);
    out_.Put(text);
    out_.Put(close);
  }

  Output out_;
  /// For each type met so far, its TextsAfterKey, with the key itself put in front of the first.
  Lazily<PointerMap<LeanVector<std::string>>, Late> texts_;
};

}  // namespace reflir::detail
