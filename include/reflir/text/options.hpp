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

/// Which spans the printer writes, of those that the parser would otherwise fill with positions in the text.
enum class WrittenSpans : std::uint8_t {
  kNone,
  kWithoutLine,  ///< Only spans without a line. Such a span is a name, and not a position in a text.
  kAll,
};

/// The options of ToText.
struct TextOptions {
  /// Gives every shared node a label, so that parsing restores the same sharing. Otherwise a small, pure node is
  /// repeated.
  bool keep_sharing = false;
  /// Gives a label to a variable whose name would refer to another variable. Otherwise such a variable is renamed.
  bool keep_names = false;
  /// Starts the text with the root's type, the versions of types, and the defaults that the text relies on. A file that
  /// is to last should have this. A node that could not be loaded again is then refused.
  bool header = false;
  WrittenSpans spans = WrittenSpans::kWithoutLine;
  /// A tensor with more elements than this has `...` in their place. Such text cannot be parsed.
  std::size_t max_elements = SIZE_MAX;
  /// A line with more characters than this is broken at spaces, as far as it has any. 0 leaves every line whole.
  std::size_t width = 0;
};

/// The options of ParseText, LoadTextFile and ParseRules.
struct ParseOptions {
  /// The file's name, for spans and errors.
  String source{};
  /// The nodes that free names stand for. Any other free name becomes a new variable.
  Map<String, ObjectRef> variables{};
  LoadOptions load{};
  /// Types whose nesting is limited, as that of a model's subgraphs is. A node of one of these types that is written
  /// inside another counts as a level of `load.max_nesting`. Other nodes may nest to any depth.
  std::vector<const TypeInfo*> nested_types{};
  /// The number of the text's first line, for a text that is part of a file.
  std::uint32_t first_line = 1;
};

/// An error in a text. Its message is `file:line:column: error: ...`, followed by the line and a caret.
class REFLIR_SHARED_TYPE ParseError : public ValueError {
 public:
  ParseError(std::string_view message, Span span) : ValueError(message), span_(std::move(span)) {}
  ParseError(std::string_view message, Span span, String problem)
      : ValueError(message), span_(std::move(span)), problem_(std::move(problem)) {}

  /// Returns the position of the error.
  [[nodiscard]] const Span& span() const { return span_; }
  /// Returns the message without the position and the quoted line.
  [[nodiscard]] std::string_view problem() const { return problem_.empty() ? what() : problem_.view(); }

 private:
  Span span_;
  String problem_;
};

}  // namespace reflir
