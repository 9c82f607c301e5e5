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
  /// Just after its last character, or 0 when unknown. Equality goes by the start alone.
  std::int32_t end_line = 0;
  std::int32_t end_column = 0;
  /// Where the variables stand that are its node's operands. UseSpan reads it, and no file keeps it.
  Cache<Object> uses_{};  // NOLINT(readability-identifier-naming): as other caches.
  static constexpr FieldNote kFieldNotes[] = {{"end_line", {.ignored = true}}, {"end_column", {.ignored = true}}};
  static constexpr Syntax kSyntax{"\"$source\"$(:$line:$column)?$*"};
  REFLIR_DECLARE_WITH(detail::RegisteredByItsFields<SpanNode>, SpanNode, "Span", Object);
};

using Span = Ref<SpanNode>;

/// Lines and columns count from 1, and 0 means none.
REFLIR_API [[nodiscard]] Span MakeSpan(String source, std::int32_t line, std::int32_t column = 0,
                                       std::int32_t end_line = 0, std::int32_t end_column = 0);

/// What the first of the node's fields that holds a span holds, or the node itself if it is a span, or null.
REFLIR_API [[nodiscard]] Span SpanOf(const ObjectRef& node);

/// Where the parser read `operand` in `parent`. For a variable, which is one node for all its uses, that is the first
/// use there, or the first in `field` if one is given. For anything else, and without such a use, it is
/// SpanOf(operand).
REFLIR_API [[nodiscard]] Span UseSpan(const ObjectRef& parent, const ObjectRef& operand,
                                      const FieldInfo* field = nullptr);

namespace detail {

/// SpanNode::uses_ is a string of these, in the order of the text.
struct VariableUse {
  std::int32_t field_offset;
  std::int32_t line;
  std::int32_t column;
  std::int32_t end_column;
};

}  // namespace detail

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/span.ipp>
#endif
