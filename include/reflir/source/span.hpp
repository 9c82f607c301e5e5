// Where in a source file a node came from.
#pragma once

#include <cstdint>
#include <reflir/reflect/register.hpp>
#include <reflir/source/syntax.hpp>

namespace reflir {

namespace detail {

/// Registers a type only in the source files that have a field of that type, so that other files compile no registry.
template <class T>
struct REFLIR_LOCAL RegisteredByItsFields : Reflection {
  static constexpr bool kListed = false;
  static inline const RegisteredType kRegistered = NodeRegistration<T>();

  static constexpr void NoteField() { static_cast<void>(&kRegistered); }
};

}  // namespace detail

/// A range in a source file. A span without a line only names where a node came from.
struct SpanNode {
  String source{};
  std::int32_t line = 0;  ///< Lines and columns count from 1, and are 0 when unknown.
  std::int32_t column = 0;
  /// The position just after the last character, or 0 when unknown. Equality ignores the end.
  std::int32_t end_line = 0;
  std::int32_t end_column = 0;
  /// The positions of the variables among the operands of this span's node. UseSpan reads them. They are not saved in
  /// files.
  Cache<Object> uses_{};  // NOLINT(readability-identifier-naming): as other caches.
  static constexpr FieldNote kFieldNotes[] = {{"end_line", {.ignored = true}}, {"end_column", {.ignored = true}}};
  static constexpr Syntax kSyntax{"\"$source\"$(:$line:$column)?$*"};
  REFLIR_DECLARE_WITH(detail::RegisteredByItsFields<SpanNode>, SpanNode, "Span", Object);
};

using Span = Ref<SpanNode>;

/// Makes a span, as in `MakeSpan("main.loops", 3, 14)`. Lines and columns count from 1, and 0 means unknown.
REFLIR_API [[nodiscard]] Span MakeSpan(String source, std::int32_t line, std::int32_t column = 0,
                                       std::int32_t end_line = 0, std::int32_t end_column = 0);

/// Returns the span in the first of the node's fields that holds one, or null if none does. For a node that is itself a
/// span, it returns that node.
REFLIR_API [[nodiscard]] Span SpanOf(const ObjectRef& node);

/// Returns the position at which the parser read `operand` inside `parent`. A variable is one node for all its uses, so
/// for a variable this is its first use in `parent`, or the first in `field` if that is given. For any other operand,
/// and if there is no such use, the result is SpanOf(operand).
REFLIR_API [[nodiscard]] Span UseSpan(const ObjectRef& parent, const ObjectRef& operand,
                                      const FieldInfo* field = nullptr);

namespace detail {

/// Does what SpanOf does, without counting references.
REFLIR_API const Object* SpanIn(const Object* node);

/// One use of a variable. SpanNode::uses_ is a String whose bytes are an array of these, in the order of the text.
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
