// Enforcing the limits in LoadOptions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/conversions.hpp>
#include <reflir/serial/load_options.hpp>
#include <string_view>
#include <vector>

namespace reflir::detail {

[[noreturn]] REFLIR_COLD inline void ThrowBeyondOption(std::string_view what, std::string_view name,
                                                       std::size_t limit) {
  throw LimitError(what, ": the limit ", name, " is ", limit, "; raise it in LoadOptions");
}

[[noreturn]] REFLIR_COLD inline void ThrowTooDeep(std::size_t limit) {
  ThrowBeyondOption("values are nested too deep", "max_nesting", limit);
}

/// Guards against a "billion laughs" file. A file may refer to one list many times, also from other lists, and a
/// std::vector or a struct then gets a copy for each reference. So a few bytes can expand exponentially. This class
/// measures the size and depth of each conversion before it is made, against one budget for the whole file.
class ExpansionBudget {
 public:
  ExpansionBudget(const LoadOptions& options, std::size_t file_size)
      : options_(options), left_(16 * file_size + Min(options.max_expanded_values, SIZE_MAX - 16 * file_size)) {}

  /// Walks `value` as far as converting it to `type` would, and spends a unit for each value that it meets. Throws a
  /// LimitError if the budget runs out or the nesting is too deep.
  void Charge(const FieldType& type, const Any& value, std::size_t depth = 0) {
    Spend(1);
    if (value.object() == nullptr) return;
    if (depth > options_.max_nesting) ThrowTooDeep(options_.max_nesting);
    const CaseNode* marked = value.as<CaseNode>();
    switch (type.kind) {
      case FieldKind::kStdString:
        if (const StringNode* text = value.as<StringNode>()) Spend(text->view().size() / sizeof(Any));
        return;
      case FieldKind::kArray:
      case FieldKind::kSequence:
        if (value.as<ArrayNode>() == nullptr) return;
        // Looking at each of many nodes would cost a cache miss, and they are never copied.
        if (type.parts[0]->kind == FieldKind::kRef && depth < options_.max_nesting) return Spend(ItemsOf(value).size());
        for (const Any& item : ItemsOf(value)) Charge(*type.parts[0], item, depth + 1);
        return;
      case FieldKind::kMap:
      case FieldKind::kDictionary:
      case FieldKind::kStruct: return ChargeEntries(type, value, depth + 1);
      case FieldKind::kOptional: return Charge(*type.parts[0], marked != nullptr ? marked->value : value, depth);
      case FieldKind::kVariant:
        if (marked == nullptr) {
          for (const FieldType* part : type.parts) Charge(*part, value, depth);
        } else if (static_cast<std::size_t>(marked->index) < type.parts.size()) {
          Charge(*type.parts[marked->index], marked->value, depth);
        }
        return;
      case FieldKind::kCustom: return Charge(*type.parts[0], value, depth);
      default: return;
    }
  }

 private:
  void ChargeEntries(const FieldType& type, const Any& map, std::size_t depth) {
    if (map.as<MapNode>() == nullptr) return;
    for (const auto& [key, value] : EntriesOf(map)) {
      const StringNode* name = key.as<StringNode>();
      Spend(1 + (name != nullptr ? name->view().size() / sizeof(Any) : 0));
      if (type.kind != FieldKind::kStruct) {
        Charge(*type.parts[0], key, depth);
        Charge(*type.parts[1], value, depth);
      } else if (const FieldInfo* member = name != nullptr ? type.fields().Find(name->view()) : nullptr) {
        Charge(*member->type, value, depth);
      }
    }
  }

  void Spend(std::size_t amount) {
    if (amount > left_) {
      ThrowBeyondOption("shared values expand too far", "max_expanded_values", options_.max_expanded_values);
    }
    left_ -= amount;
  }

  LoadOptions options_;
  std::size_t left_;
};

}  // namespace reflir::detail
