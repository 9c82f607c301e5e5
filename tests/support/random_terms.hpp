// Seeded random graphs of any language, from its field tables, with sharing and with awkward names and values.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <random>
#include <reflir/reflect/attrs.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace test {

class RandomTerms {
  using Any = reflir::Any;
  using FieldKind = reflir::FieldKind;

 public:
  /// The types are those whose keys start with `prefix`, but for those that have subtypes.
  RandomTerms(std::string_view prefix, std::uint32_t seed) : random_(seed), is_tame_(seed % 2 == 0) {
    std::vector<std::string_view> keys = reflir::ListTypeKeys();
    std::sort(keys.begin(), keys.end());
    for (const std::string_view key : keys) {
      if (key.starts_with(prefix)) types_.push_back(&reflir::GetTypeInfo(key));
    }
    const std::vector<const reflir::TypeInfo*> all = types_;
    for (const reflir::TypeInfo* type : all) std::erase(types_, type->parent);
  }

  template <class T>
  reflir::Ref<T> Next() {
    return reflir::Downcast<T>(Node(reflir::TypeInfoOf<T>(), 1 + static_cast<int>(Below(5))));
  }

 private:
  std::size_t Below(std::size_t limit) { return random_() % limit; }
  template <class Items>
  auto Pick(const Items& items) {
    return items[Below(items.size())];
  }

  reflir::ObjectRef Node(const reflir::TypeInfo& base, int depth) {
    if (depth < -2) return nullptr;
    for (int i = depth > 0 ? 0 : -6; i < 1 && !made_.empty(); ++i) {
      reflir::ObjectRef old = Pick(Below(2) == 0 && !variables_.empty() ? variables_ : made_);
      if (old->GetTypeInfo().IsSubtypeOf(base) && Below(depth > 0 ? 4 : 2) == 0) return old;
    }
    std::vector<const reflir::TypeInfo*> fitting;
    for (const reflir::TypeInfo* type : types_) {
      if (type->IsSubtypeOf(base)) fitting.push_back(type);
    }
    if (fitting.empty()) return nullptr;
    const auto is_leaf = [](const reflir::TypeInfo* type) {
      return type->kind == reflir::NodeKind::kVariable || reflir::FieldsOf(*type).links().size() <= 1;
    };
    const reflir::TypeInfo* type = Pick(fitting);
    for (int i = 0; i < 8 && depth <= 0 && !is_leaf(type); ++i) type = Pick(fitting);
    std::vector<reflir::NamedValue> fields;
    for (const reflir::FieldInfo& field : reflir::FieldsOf(*type).stored()) {
      const bool stays = !reflir::FieldsOf(*type).IsRequired(field) && Below(field.options.optional ? 2 : 8) == 0;
      if (!stays) fields.push_back({field.name, Value(*field.type, depth - 1)});
    }
    reflir::ObjectRef node = made_.emplace_back(reflir::MakeNode(type->key, fields));
    if (type->kind == reflir::NodeKind::kVariable) variables_.push_back(node);
    return node;
  }

  Any Value(const reflir::FieldType& type, int depth) {
    using Limits = std::numeric_limits<double>;
    switch (type.kind) {
      case FieldKind::kBool: return Below(4) == 0;
      case FieldKind::kUInt: return Below(4);
      case FieldKind::kInt:
        return Below(4) == 0 && type.size == 8 ? Pick(std::array{INT64_MIN, INT64_MAX}) : std::int64_t(Below(5)) - 2;
      case FieldKind::kFloat:
        return Pick(std::array{0.0, -0.0, 0.1, -2.0, 1e22, 1e-40, Limits::infinity(), -Limits::infinity(),
                               Limits::quiet_NaN()});
      case FieldKind::kStdString:
      case FieldKind::kString: return Text();
      case FieldKind::kRef: return !is_tame_ && Below(30) == 0 ? nullptr : Node(*type.node_type, depth);
      case FieldKind::kAny: return Below(3) == 0 ? Any(Node(reflir::TypeInfoOf<reflir::Object>(), depth)) : Any();
      case FieldKind::kOptional: return Below(2) == 0 ? Value(*type.parts[0], depth) : Any();
      case FieldKind::kVariant: return Value(*Pick(type.parts), depth);
      default: return Container(type, depth);
    }
  }

  Any Container(const reflir::FieldType& type, int depth) {
    reflir::Array<Any> items;
    reflir::Map<Any, Any> entries;
    if (type.kind == FieldKind::kStruct) {
      for (const reflir::FieldInfo& member : type.fields()) entries.Set(member.name, Value(*member.type, depth));
      return entries;
    }
    for (std::size_t i = depth < 0 ? 0 : Below(4); i > 0; --i) {
      items.push_back(Value(*type.parts[0], depth));
      if (type.parts.size() == 2) entries.Set(items.back(), Value(*type.parts[1], depth));
    }
    return type.parts.size() == 2 ? Any(entries) : Any(items);
  }

  std::string Text() {
    static const std::vector<std::string> kPlain{"x", "y", "x_1"};
    static const std::vector<std::string> kAwkward{
        "",  "x",  "let", "in",     "else", "null", "inf", "kRed", "0",  "007",     "1e5",          "a b",      "é",
        "`", "\"", "\\",  "\n\r\t", "\xFF", "$x",   "#y",  "//",   "e5", "gpu_0/x", "\xE2\x80\xAE", "\xC2\xA0", {'\0'}};
    return Pick(is_tame_ ? kPlain : kAwkward);
  }

  std::mt19937 random_;
  bool is_tame_;
  std::vector<const reflir::TypeInfo*> types_;
  std::vector<reflir::ObjectRef> made_;
  std::vector<reflir::ObjectRef> variables_;
};

}  // namespace test
