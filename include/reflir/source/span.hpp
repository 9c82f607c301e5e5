// Where in a source file a node came from.
#pragma once

#include <cstdint>
#include <reflir/reflect/register.hpp>
#include <utility>

namespace reflir {

struct SpanNode {
  String source{};
  std::int32_t line = 0;  ///< From 1; 0 when unknown.
  std::int32_t column = 0;
  REFLIR_DECLARE_NODE(SpanNode, "Span", Object);
};
REFLIR_REGISTER_NODE(SpanNode);

using Span = Ref<SpanNode>;

[[nodiscard]] inline Span MakeSpan(String source, std::int32_t line, std::int32_t column = 0) {
  return Make<SpanNode>(std::move(source), line, column);
}

}  // namespace reflir
