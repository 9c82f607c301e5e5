// Defines what <reflir/source/diagnostics.hpp> declares.
#pragma once

#include <reflir/impl/node/late.hpp>
#include <reflir/source/diagnostics.hpp>
#include <reflir/source/span.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_ENGINE Diagnostic& Diagnostic::At(const ObjectRef& other) {
  if (Span own = UseSpan(node, other)) span = std::move(own);
  node = other;
  return *this;
}

REFLIR_ENGINE Diagnostic& Diagnostic::AtField(const ObjectRef& parent, const void* address, const ObjectRef& operand) {
  const auto is_it = [&](const FieldInfo& field) { return field.In(parent.get()) == address; };
  if (Span own = UseSpan(parent, operand, detail::FindIf(FieldsOf(parent->GetTypeInfo()).links(), is_it)))
    span = std::move(own);
  node = operand;
  return *this;
}

REFLIR_ENGINE Diagnostic& Diagnostics::Add(Severity severity, std::string message) {
  return *found_.push_back(detail::Owned(new Diagnostic{severity, std::move(message), span_, node_})).get<Diagnostic>();
}

REFLIR_ENGINE std::vector<Diagnostic> Diagnostics::Take() {
  detail::Lazily<std::vector<Diagnostic>, Late> taken;
  taken.reserve(found_.size());
  for (const detail::Owned& one : found_) taken.push_back(std::move(*one.get<Diagnostic>()));
  found_.PopTo(0);
  return taken;
}

}  // namespace reflir
