// Diagnose's checks of a single node.
#pragma once

#include <cstddef>
#include <reflir/impl/node/assign.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

/// Checks one node's fields for nulls and for numbers out of bounds, and then runs the Verify of its type and
/// ancestors.
REFLIR_LAZY
class NodeCheck {
 public:
  explicit NodeCheck(Diagnostics& diagnostics) : diagnostics_(&diagnostics) {}

  void operator()(const Object* node) {
    node_ = node;
    has_null_ = false;
    Fields(FieldsOf(node->GetTypeInfo()), node, nullptr);
    if (!has_null_) Verify(node->GetTypeInfo());
  }

 private:
  /// The path to a field or an item, for messages. It is a list linked through the call stack. An item has no name.
  struct Path {
    const Path* outer;
    std::string_view name;
    std::size_t index = 0;
  };

  [[nodiscard]] std::string Text(const Path* path) const {
    if (path == nullptr) return std::string(node_->GetTypeKey());
    return Text(path->outer) + (path->name.empty() ? StrCat('[', path->index, ']') : StrCat('.', path->name));
  }

  void Fields(const FieldTable& table, const void* origin, const Path* outer) {
    for (const FieldInfo& field : table.has_bounds() ? table.stored() : table.links()) {
      if (field.shortcut == Shortcut::kRef && RefAt(field, origin) != nullptr && !table.has_bounds()) continue;
      const Path path{outer, field.name};
      try {
        CheckFieldBounds(field, origin);
      } catch (const ValueError& error) {
        diagnostics_->Error(Text(&path), ": ", error.what());
      }
      Value(*field.type, field.In(origin), path, field.options.optional || field.options.ignored);
    }
  }

  void Value(const FieldType& type, const void* field, const Path& path, bool optional) {
    if (!type.may_hold_nodes) return;
    switch (type.kind) {
      case FieldKind::kRef: return ChildAt(type, field) == nullptr ? Held(type, {}, path, optional) : void();
      case FieldKind::kArray:
      case FieldKind::kMap: return Held(type, type.get(field), path, optional);
      case FieldKind::kSequence: {
        const FieldType::Contents items = type.open(field);
        for (std::size_t i = 0; i < items.count; ++i) {
          Value(*type.parts[0], ItemAt(type, items, i), {&path, {}, i}, optional);
        }
        return;
      }
      case FieldKind::kOptional:
      case FieldKind::kVariant: {
        const FieldType::Contents held = type.open(field);
        if (held.data != nullptr)
          Value(*type.parts[type.kind == FieldKind::kVariant ? held.count : 0], held.data, path, optional);
        return;
      }
      case FieldKind::kDictionary: {
        std::size_t i = 0;
        for (const auto& entry : type.entries(field)) Value(*type.parts[1], entry.second, {&path, {}, i++}, optional);
        return;
      }
      case FieldKind::kStruct: return Fields(type.fields(), field, &path);
      default: return;
    }
  }

  /// Does what Value does for a value in an Any, such as an item of an Array or a Map.
  void Held(const FieldType& type, const Any& value, const Path& path, bool optional) {
    if (optional || !type.may_hold_nodes) return;
    if (type.kind == FieldKind::kRef && !value.defined()) {
      has_null_ = true;
      diagnostics_->Error(Text(&path), " is null, but needs a ", type.node_type->key);
    }
    const Object* container = type.kind == FieldKind::kArray || type.kind == FieldKind::kMap ? value.object() : nullptr;
    if (container == nullptr || (IsShared(container) && !containers_.Add(container))) return;
    std::size_t i = 0;
    if (type.kind == FieldKind::kArray) {
      for (const Any& item : ItemsOf(container)) Held(*type.parts[0], item, {&path, {}, i++}, false);
    } else {
      for (const auto& entry : EntriesOf(container)) Held(*type.parts[1], entry.value, {&path, {}, i++}, false);
    }
  }

  /// Runs the Verify of each ancestor, and then that of the type itself.
  void Verify(const TypeInfo& type) {
    if (type.parent != nullptr) Verify(*type.parent);
    if (type.verify == nullptr) return;
    try {
      type.verify(type, *node_, *diagnostics_);
    } catch (const Error& error) {
      diagnostics_->Error(error.what());
    }
  }

  Diagnostics* diagnostics_;
  const Object* node_ = nullptr;
  bool has_null_ = false;
  AddressSet<> containers_;  ///< The shared containers that have been checked.
};

}  // namespace reflir::detail
