// Declaring a node type, and reading its field table.
#pragma once

#include <atomic>
#include <reflir/core/ref.hpp>
#include <reflir/impl/node/reflection.hpp>
#include <reflir/reflect/attr_visitor.hpp>
#include <reflir/reflect/field.hpp>

namespace reflir {

/// Returns the type's field table. The table is built on first use, and a faulty VisitAttrs throws a TypeError then.
///
///     for (const FieldInfo& field : FieldsOf(node->GetTypeInfo())) std::cout << field.name << '\n';
[[nodiscard]] inline const FieldTable& FieldsOf(const TypeInfo& type) {
  const FieldTable* table = type.fields.load(std::memory_order_acquire);
  return table != nullptr ? *table : detail::RecordFields(type);
}

}  // namespace reflir

/// Declares a node type. Put it in the public part of a plain struct, or of a class that derives from its parent and
/// has a VisitAttrs. It adds nothing to the object. `key` names the type in files, messages and other languages, and
/// the last argument is the parent type.
///
///     struct Add {
///       Ref<Term> lhs, rhs;
///       REFLIR_DECLARE_NODE(Add, "calc.Add", Term);
///     };
#define REFLIR_DECLARE_NODE(Type, key, ...) REFLIR_DECLARE_WITH(::reflir::detail::Reflection, Type, key, __VA_ARGS__)

/// The same in a class template. Each instance's key is `stem` and its arguments, as in "app.Literal<int64>".
#define REFLIR_DECLARE_TEMPLATE_NODE(Type, stem, ...)     \
  static constexpr ::std::string_view kReflirStem = stem; \
  REFLIR_DECLARE_NODE(Type, ::reflir::detail::InstanceKey<Type>::kText.data(), __VA_ARGS__)

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/cache_cell.ipp>
#include <reflir/impl/node/declare.ipp>
#endif
