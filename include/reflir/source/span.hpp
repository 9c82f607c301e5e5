// Where in a source file a node came from.
#pragma once

#include <cstdint>
#include <reflir/reflect/register.hpp>
#include <reflir/source/syntax.hpp>

namespace reflir {

namespace detail {

/// Registers a type only in the source files that have a field of it, so that the others compile no registry.
template <class T>
struct REFLIR_LOCAL RegisteredByItsFields : Reflection {
  static constexpr bool kListed = false;
  static inline const RegisteredType kRegistered = NodeRegistration<T>();

  static constexpr void NoteField() { static_cast<void>(&kRegistered); }
};

}  // namespace detail

/// A place in a source. A span without a line only names where a node came from.
struct SpanNode {
  String source{};
  std::int32_t line = 0;  ///< From 1; 0 when unknown.
  std::int32_t column = 0;
  static constexpr Syntax kSyntax{"\"$source\"$(:$line:$column)?"};
  REFLIR_DECLARE_WITH(detail::RegisteredByItsFields<SpanNode>, SpanNode, "Span", Object);
};

using Span = Ref<SpanNode>;

/// Lines and columns count from 1, and 0 means none.
REFLIR_API [[nodiscard]] Span MakeSpan(String source, std::int32_t line, std::int32_t column = 0);

/// What the first of the node's fields that holds a span holds, or the node itself if it is a span, or null.
REFLIR_API [[nodiscard]] Span SpanOf(const ObjectRef& node);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/span.ipp>
#endif
