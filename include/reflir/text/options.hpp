// The options of the printer and the parser, and the parser's error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/serial/load_options.hpp>
#include <reflir/source/span.hpp>
#include <reflir/text/lexicon.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// Which of the spans that the parser would fill are written.
enum class WrittenSpans : std::uint8_t {
  kNone,
  kWithoutLine,  ///< Such a span is a name, and no place in a text.
  kAll,
};

/// For ToText and SaveTextFile.
struct TextOptions {
  /// Every shared node gets a label, so the text gives the same sharing. Otherwise a small, pure one is repeated.
  bool keep_sharing = false;
  /// A variable whose name would mean another gets a label, where otherwise it is renamed.
  bool keep_names = false;
  /// Starts with the root's type, the versions, and the defaults that the text relies on, as a file that is to last
  /// should. A node that could not be loaded again is then refused.
  bool header = false;
  WrittenSpans spans = WrittenSpans::kWithoutLine;
  /// A tensor with more elements has `...` in their place. Such text is only for reading.
  std::size_t max_elements = SIZE_MAX;
  /// A line with more characters is broken at spaces, as far as it has any. 0 leaves every line whole.
  std::size_t width = 0;
};

/// For ParseText, LoadTextFile and ParseRules.
struct ParseOptions {
  /// The file's name, for spans and errors.
  String source{};
  /// What free names stand for. Any other becomes a new variable.
  Map<String, ObjectRef> variables{};
  LoadOptions load{};
  /// A graph may have any depth. But a node of one of these types that is written inside another counts as a level of
  /// `load.max_nesting`, as a model's subgraphs do.
  std::vector<const TypeInfo*> nested_types{};
  /// The number of the text's first line, for a text that is part of a file.
  std::uint32_t first_line = 1;
};

/// Its message is `file:line:column: error: ...`, and then the line and a caret.
class REFLIR_SHARED_TYPE ParseError : public ValueError {
 public:
  ParseError(std::string_view message, Span span) : ValueError(message), span_(std::move(span)) {}
  ParseError(std::string_view message, Span span, String problem)
      : ValueError(message), span_(std::move(span)), problem_(std::move(problem)) {}

  /// Where reading stopped.
  [[nodiscard]] const Span& span() const { return span_; }
  /// The message without its place and its line.
  [[nodiscard]] std::string_view problem() const { return problem_.empty() ? what() : problem_.view(); }

 private:
  Span span_;
  String problem_;
};

}  // namespace reflir
