// Defines what <reflir/source/span.hpp> declares.
#pragma once

#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/edges.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/reflect/register.hpp>
#include <reflir/source/span.hpp>
#include <reflir/source/syntax.hpp>
#include <string_view>
#include <utility>

namespace reflir {

REFLIR_ENGINE Span MakeSpan(String source, std::int32_t line, std::int32_t column, std::int32_t end_line,
                            std::int32_t end_column) {
  return Make<detail::Lazily<SpanNode, Late>>(std::move(source), line, column, end_line, end_column);
}

namespace detail {

REFLIR_ENGINE const Object* SpanIn(const Object* node) {
  if (node == nullptr || node->IsInstance<Lazily<SpanNode, Late>>()) return node;
  for (const FieldInfo& field : FieldsOf(node->GetTypeInfo()).links()) {
    // Looking at a variable would only cost a cache miss.
    const bool may_hold = field.type->kind == FieldKind::kRef && field.type->node_type->kind != NodeKind::kVariable;
    const Object* held = may_hold ? RefAt(field, node) : nullptr;
    if (field.type->kind == FieldKind::kAny) held = static_cast<const Any*>(field.In(node))->object();
    if (held != nullptr && held->IsInstance<Lazily<SpanNode, Late>>()) return held;
  }
  return nullptr;
}

}  // namespace detail

REFLIR_ENGINE Span SpanOf(const ObjectRef& node) { return detail::Share<Span>(detail::SpanIn(node.get())); }

REFLIR_ENGINE Span UseSpan(const ObjectRef& parent, const ObjectRef& operand, const FieldInfo* field) {
  const Span around = SpanOf(parent);
  const StringNode* uses = around.defined() ? around->uses_.as<StringNode>() : nullptr;
  if (uses == nullptr || !operand.defined() || operand->GetTypeInfo().kind != NodeKind::kVariable)
    return SpanOf(operand);
  // The parser recorded a VariableUse for each variable in each field, in order. So the n-th variable of a field goes
  // with the n-th record that has that field's offset.
  for (const FieldInfo& link : FieldsOf(parent->GetTypeInfo()).links()) {
    if (link.options.definition || (field != nullptr && link.offset != field->offset)) continue;
    const Any value = link.Read(parent.get());
    const bool is_list = value.as<ArrayNode>() != nullptr;
    std::string_view rest = uses->view();
    for (const Any& item : is_list ? detail::LeanSpan<const Any>(detail::ItemsOf(value.object()))
                                   : detail::LeanSpan<const Any>(&value, 1)) {
      if (item.object() == nullptr || item.object()->GetTypeInfo().kind != NodeKind::kVariable) continue;
      detail::VariableUse use{-1, 0, 0, 0};
      for (; use.field_offset != link.offset && !rest.empty(); rest.remove_prefix(sizeof use)) {
        use = detail::ReadAs<detail::VariableUse>(rest.data());
      }
      if (item.object() != operand.get()) continue;
      // Without a record, a rule has put the variable where the text had something else. The parent's span is used
      // then.
      return use.field_offset == link.offset ? MakeSpan(around->source, use.line, use.column, use.line, use.end_column)
                                             : around;
    }
  }
  return SpanOf(operand);
}

}  // namespace reflir
