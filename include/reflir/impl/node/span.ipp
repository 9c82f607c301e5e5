// Defines what <reflir/source/span.hpp> declares.
#pragma once

#include <cstdint>
#include <reflir/reflect/register.hpp>
#include <reflir/source/span.hpp>
#include <reflir/source/syntax.hpp>
#include <utility>

namespace reflir {

REFLIR_ENGINE Span MakeSpan(String source, std::int32_t line, std::int32_t column) {
  return Make<SpanNode>(std::move(source), line, column);
}

REFLIR_ENGINE Span SpanOf(const ObjectRef& node) {
  if (!node.defined() || node->IsInstance<SpanNode>()) return Downcast<Span>(node);
  for (const FieldInfo& field : FieldsOf(node->GetTypeInfo()).links()) {
    if (field.type->kind != FieldKind::kRef && field.type->kind != FieldKind::kAny) continue;
    if (const Any value = field.Read(node.get()); value.as<SpanNode>() != nullptr) return value.cast<Span>();
  }
  return nullptr;
}

}  // namespace reflir
