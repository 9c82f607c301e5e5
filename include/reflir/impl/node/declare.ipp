// Defines what <reflir/reflect/declare.hpp> declares.
#pragma once

#include <cstddef>
#include <reflir/reflect/declare.hpp>
#include <string>

namespace reflir::detail {

REFLIR_ENGINE const FieldTable& RecordFields(const TypeInfo& type) {
  FieldRecorder recorder(type.key, type.parent != nullptr ? &FieldsOf(*type.parent) : nullptr);
  if (type.describe != nullptr) type.describe(recorder);
  return recorder.Publish(type);
}

REFLIR_ENGINE void CheckVisitAttrs(const Object& node) {
  class Checker final : public AttrVisitor {
   public:
    explicit Checker(const Object& node) : node_(&node), table_(&FieldsOf(node.GetTypeInfo())) {}

    void VisitOther(const char* name, FieldRef field) override { VisitField(name, field, {}); }
    void VisitField(const char* name, FieldRef field, const FieldOptions& /*options*/) override {
      // Fields are usually visited in the table's order, so the search starts after the previous match.
      for (std::size_t tried = 0; tried < table_->size(); ++tried) {
        const FieldInfo& known = table_->begin()[next_];
        if (++next_ == table_->size()) next_ = 0;
        if (known.In(node_) == field.address) return;
      }
      throw TypeError(
          "the VisitAttrs of ", node_->GetTypeKey(), " visits ", Quoted(name),
          " only for some nodes; visit every member always, and use std::optional for one that may be absent");
    }

   private:
    const Object* node_;
    const FieldTable* table_;
    std::size_t next_ = 0;
  } checker(node);
  for (const TypeInfo* type = &node.GetTypeInfo(); type != nullptr; type = type->parent) {
    if (type->visit != nullptr) type->visit(node, checker);
  }
}

REFLIR_ENGINE void ClearCaches(Object& node) {
  const FieldTable& table = FieldsOf(node.GetTypeInfo());
  if (table.stored().size() == table.size()) return;
  for (const FieldInfo& field : table) {
    if (field.is_cache()) field.type->clear(field.In(static_cast<void*>(&node)));
  }
}

REFLIR_ENGINE std::string FieldSignature(const TypeInfo& type) {
  std::string text;
  for (const FieldInfo& field : FieldsOf(type)) {
    const FieldOptions& options = field.options;
    AppendPieces(text, {text.empty() ? "" : ", ", field.name, ": ", FieldTypeName(*field.type), " at ", field.offset,
                        options.ignored ? " ignored" : "", options.definition ? " definition" : "",
                        options.scope.empty() ? "" : " for ", options.scope, options.together ? " together" : ""});
    if (options.reach != Reach::kOwnNode) AppendPieces(text, {' ', static_cast<int>(options.reach)});
  }
  return text;
}

REFLIR_ENGINE bool HasFieldAt(const Object& node, const void* address) {
  bool found = false;
  for (const FieldInfo& field : FieldsOf(node.GetTypeInfo())) found = found || field.In(&node) == address;
  return found;
}

}  // namespace reflir::detail
