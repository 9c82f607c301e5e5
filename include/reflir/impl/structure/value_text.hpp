// Field values as text, for Repr and ToDot.
#pragma once

#include <reflir/core/ndarray.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/children.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

template <class T>
void AppendElements(std::string& out, const NDArrayNode& array) {
  if (array.dtype() != DataType::Of<T>()) return;
  constexpr std::size_t kShown = 8;
  const std::span<const T> values = array.values<T>();
  const auto show = [](const T& value) {
    if constexpr (std::same_as<T, float>) {
      return FormatFloat(Widen(value), true);
    } else {
      return Brief(value);
    }
  };
  out +=
      StrCat(", [", StrJoin(values.first(Min(kShown, values.size())), show), values.size() > kShown ? ", ...]" : "]");
}

/// Returns a tensor's element type, its shape and its first few elements.
REFLIR_LAZY
std::string Summary(const NDArrayNode& array) {
  std::string text = StrCat("NDArray(", array.dtype().name(), '[', StrJoin(array.shape()), ']');
  [&]<class... T>(const T&... /*element types*/) { (AppendElements<T>(text, array), ...); }(
      0.0F, 0.0, false, std::int8_t{}, std::uint8_t{}, std::int32_t{}, std::int64_t{}, String());
  return text + ')';
}

/// Writes values in a Python-like syntax. The sink has `Text(std::string_view)` and `Child(const Object*)`. A child may
/// be a temporary, which is freed when that call returns.
template <class Sink>
class ValueWriter {
 public:
  explicit ValueWriter(Sink& sink) : sink_(&sink) {}

  void Write(const Any& value) {
    if (const Object* child = ChildOf(value)) return sink_->Child(child);
    const StringNode* text = value.as<StringNode>();
    sink_->Text(text != nullptr ? Enquoted(text->view(), '"') : Brief(value));
  }

  /// Writes the fields in the form "a=1, b=2".
  void WriteFields(const FieldTable& table, const void* origin) {
    Separated(table.stored().size(), "", "", [&](std::size_t i) {
      const FieldInfo& field = table.stored()[i];
      sink_->Text(field.name);
      sink_->Text("=");
      Write(*field.type, field.In(origin));
    });
  }

  /// Writes an object that has no fields: a string, a container or a tensor.
  void WriteBuiltin(const Object* node) {
    if (BuiltinOf(node) == Builtin::kArray) {
      Separated(ItemsOf(node).size(), "[", "]", [&](std::size_t i) { Write(ItemsOf(node)[i]); });
    } else if (BuiltinOf(node) == Builtin::kMap) {
      Separated(EntriesOf(node).size(), "{", "}", [&](std::size_t i) {
        Write(EntriesOf(node)[i].key);
        sink_->Text(": ");
        Write(EntriesOf(node)[i].value);
      });
    } else if (BuiltinOf(node) == Builtin::kString) {
      Write(Share(node));
    } else {
      sink_->Text(Summary(*static_cast<const NDArrayNode*>(node)));
    }
  }

  void Write(const FieldType& type, const void* field) {
    switch (type.kind) {
      case FieldKind::kFloat: return sink_->Text(FormatFloat(ScalarAt(type, field).cast<double>(), type.size == 4));
      case FieldKind::kInt:
      case FieldKind::kUInt: return WriteAs(type, type.get(field));
      case FieldKind::kArray:
      case FieldKind::kMap:
        if (HasEnum(type)) return WriteAs(type, type.get(field));
        if (const Object* child = ChildAt(type, field)) return sink_->Child(child);
        return sink_->Text(type.kind == FieldKind::kArray ? "[]" : "{}");
      case FieldKind::kSequence: {
        const FieldType::Contents contents = type.open(field);
        return Separated(contents.count, "[", "]",
                         [&](std::size_t i) { Write(*type.parts[0], ItemAt(type, contents, i)); });
      }
      case FieldKind::kOptional:
      case FieldKind::kVariant: {
        const FieldType::Contents contents = type.open(field);
        if (contents.data == nullptr) return sink_->Text("null");
        return Write(*type.parts[type.kind == FieldKind::kVariant ? contents.count : 0], contents.data);
      }
      case FieldKind::kDictionary: {
        const FieldType::Entries entries = type.entries(field);
        return Separated(entries.size(), "{", "}", [&](std::size_t i) {
          Write(*type.parts[0], entries[i].first);
          sink_->Text(": ");
          Write(*type.parts[1], entries[i].second);
        });
      }
      case FieldKind::kStruct:
        sink_->Text("(");
        WriteFields(type.fields(), field);
        return sink_->Text(")");
      case FieldKind::kCustom: return Write(*type.parts[0], type.encode(field).get());
      default: return Write(type.get(field));
    }
  }

 private:
  static bool HasEnum(const FieldType& type) {
    return !type.enumerators.empty() || AnyOf(type.parts, [](const FieldType* part) { return HasEnum(*part); });
  }

  /// Writes a value with its enumerators by name. An Any holds only their numbers, so the names come from `type`.
  void WriteAs(const FieldType& type, const Any& value) {
    const Object* node = HasEnum(type) ? ChildOf(value) : nullptr;
    if (node != nullptr && (type.kind == FieldKind::kMap || type.kind == FieldKind::kDictionary)) {
      return Separated(EntriesOf(node).size(), "{", "}", [&](std::size_t i) {
        WriteAs(*type.parts[0], EntriesOf(node)[i].key);
        sink_->Text(": ");
        WriteAs(*type.parts[1], EntriesOf(node)[i].value);
      });
    }
    if (node != nullptr && (type.kind == FieldKind::kArray || type.kind == FieldKind::kSequence)) {
      return Separated(ItemsOf(node).size(), "[", "]",
                       [&](std::size_t i) { WriteAs(*type.parts[0], ItemsOf(node)[i]); });
    }
    if (type.kind == FieldKind::kOptional && value.defined()) return WriteAs(*type.parts[0], value);
    const std::string_view name = NameAmong(type.enumerators, static_cast<std::int64_t>(value.bits()));
    if (name.empty()) return Write(value);
    sink_->Text(name);
  }

  template <class WriteItem>
  void Separated(std::size_t count, std::string_view open, std::string_view close, WriteItem write) {
    sink_->Text(open);
    for (std::size_t i = 0; i < count; ++i) {
      if (i != 0) sink_->Text(", ");
      write(i);
    }
    sink_->Text(close);
  }

  Sink* sink_;
};

}  // namespace reflir::detail
