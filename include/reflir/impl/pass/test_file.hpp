// What comments mean in a test file: where it is split, and which diagnostics it expects.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/text/regex.hpp>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail {

/// One part of a test file, as its lines without their endings.
struct FilePart {
  std::string_view comment;  ///< The characters that begin a comment in this language.
  std::int32_t first_line = 1;
  std::vector<std::string_view> lines{};

  [[nodiscard]] std::string Text() const {
    std::string text;
    for (const std::string_view& line : lines) (text += &line == lines.data() ? "" : "\n") += line;
    return text;
  }
};

inline std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\xC2\xA0";  // With the bytes of a no-break space.
  text.remove_prefix(Min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

/// Splits a text at each line that equals `marker`. Without a marker, the whole text is one part.
REFLIR_LAZY LateVector<FilePart, Late> PartsOf(std::string_view text, std::string_view comment,
                                               std::optional<std::string_view> marker) {
  LateVector<FilePart, Late> parts{FilePart{comment}};
  for (std::int32_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(Min(line.size() + (text.substr(line.size(), 2) == "\r\n" ? 2 : 1), text.size()));
    if (marker && Trimmed(line) == Trimmed(*marker)) {
      parts.push_back({comment, number + 1});
    } else {
      parts.back().lines.push_back(line);
    }
  }
  return parts;
}

inline bool HasCode(std::string_view line, std::string_view comment) {
  return !Trimmed(line).empty() && !Trimmed(line).starts_with(comment);
}

/// Reads the comments of one part that expect diagnostics, as in MLIR's `--verify-diagnostics`, and compares them with
/// the real diagnostics. The severity is `error`, `warning` or `note`. After it may come `-re` for regular expressions,
/// and then `@+1`, `@-2`, `@above` or `@below` for another line:
///
///     // expected-error @+1 {{divides by zero}}
///     // expected-warning-re @below {{has {{[0-9]+}} uses}}
REFLIR_LAZY
class ExpectedDiagnostics {
 public:
  /// With `allows_others`, a diagnostic that no comment expects is not an error.
  ExpectedDiagnostics(const FilePart& part, String source, bool allows_others)
      : part_(&part), source_(std::move(source)), allows_others_(allows_others) {
    for (std::size_t i = 0; i < part.lines.size(); ++i) {
      if (HasCode(part.lines[i], part.comment)) code_lines_.push_back(static_cast<std::int64_t>(i));
    }
    for (std::size_t i = 0; i < part.lines.size(); ++i) {
      const std::string_view line = part.lines[i];
      for (std::size_t at = CommentIn(line); (at = line.find(kWord, at)) != std::string_view::npos;) {
        const bool starts_word = !IsAsciiWordChar(line[at - 1]) && line[at - 1] != '-';
        std::string_view rest = line.substr(at + kWord.size());
        if (starts_word) Read(static_cast<std::int64_t>(i), rest);
        at = line.size() - rest.size();
      }
    }
    Sort(all_, [](const Expected& a, const Expected& b) { return a.line < b.line; });
  }

  /// Returns an error for each diagnostic that was not expected, each expected one that is missing, and each malformed
  /// comment. Notes are compared only if the part expects at least one note.
  [[nodiscard]] LateVector<Diagnostic, Late> Compare(const LateVector<Diagnostic, Late>& found) {
    const bool checks_notes = AnyOf(all_, [](const Expected& one) { return one.severity == Severity::kNote; });
    for (const Diagnostic& diagnostic : found) {
      Meet(diagnostic.severity, diagnostic.message, diagnostic.span);
      for (std::size_t i = 0; checks_notes && i < diagnostic.notes.size(); ++i) {
        Meet(Severity::kNote, diagnostic.notes[i].message, diagnostic.notes[i].span);
      }
    }
    for (const Expected& expected : all_) {
      if (expected.is_met) continue;
      Fault(expected.comment, "the expected ", NameOf(expected.severity), ' ', Quoted(expected.text), " did not come");
    }
    return faults_;
  }

 private:
  static constexpr std::string_view kWord = "expected-";
  static constexpr std::array<std::string_view, 3> kNames{"note", "warning", "error"};

  struct Expected {
    Severity severity;
    std::int64_t line;
    std::string_view text;
    Span comment;
    Box<Regex<Late>> regex{};
    bool is_met = false;

    [[nodiscard]] bool IsIn(std::string_view message) const {
      return regex != nullptr ? regex->IsIn(message) : message.find(text) != std::string_view::npos;
    }
  };

  static std::string_view NameOf(Severity severity) { return kNames[static_cast<std::size_t>(severity)]; }

  /// Returns where the line's comment begins, or npos. A comment marker inside a quoted string does not count.
  [[nodiscard]] std::size_t CommentIn(std::string_view line) const {
    char quote = 0;
    for (std::size_t i = 0; i < line.size(); ++i) {
      if (quote == 0 && line.substr(i).starts_with(part_->comment)) return i;
      if (quote != 0 && line[i] == '\\') {
        ++i;
      } else if (quote == 0 ? line[i] == '"' || line[i] == '`' : line[i] == quote) {
        quote = quote == 0 ? line[i] : '\0';
      }
    }
    return quote != 0 ? line.rfind(part_->comment) : std::string_view::npos;
  }

  template <class... Pieces>
  void Fault(const Span& span, const Pieces&... pieces) {
    faults_.push_back({Severity::kError, StrCat(pieces...), span});
  }

  /// Consumes one directive from the front of `rest`, which is the text after "expected-". Ordinary prose is ignored.
  void Read(std::int64_t line, std::string_view& rest) {
    const Span comment = MakeSpan(source_, static_cast<std::int32_t>(part_->first_line + line), 0);
    const auto end = std::find_if(rest.begin(), rest.end(), [](char c) { return !IsAsciiWordChar(c) && c != '-'; });
    std::string_view word = rest.substr(0, static_cast<std::size_t>(end - rest.begin()));
    rest.remove_prefix(word.size());
    const bool is_regex = word.ends_with("-re");
    word.remove_suffix(is_regex ? 3 : 0);
    const auto name = std::find(kNames.begin(), kNames.end(), word);
    if (name == kNames.end()) {
      // An unsupported directive, such as MLIR's expected-remark, is told from prose by what follows the word.
      if (Trimmed(rest).starts_with("{{") || Trimmed(rest).starts_with('@'))
        Fault(comment, "only an error, a warning or a note can be expected");
      return;
    }
    const std::size_t open = rest.find("{{");
    const std::size_t close = open != std::string_view::npos ? Closing(rest, open, is_regex) : open;
    if (close == std::string_view::npos || !Move(Trimmed(rest.substr(0, open)), line)) {
      return Fault(comment, "write this as expected-", *name,
                   " {{text}}, perhaps with @+1, @-1, @above or @below first");
    }
    const std::string_view text = rest.substr(open + 2, close - open - 2);
    rest.remove_prefix(close);
    Expected expected{static_cast<Severity>(name - kNames.begin()), part_->first_line + line, text, comment};
    try {
      if (is_regex) expected.regex = Box(new Regex<Late>(ExpressionOf(text)));
      all_.push_back(std::move(expected));
    } catch (const ValueError& error) {
      Fault(comment, Quoted(text), " has a wrong regular expression: ", error.what());
    }
  }

  /// Returns the position of the `}}` that closes the `{{` at `open`. With `nests`, further pairs may lie between them.
  static std::size_t Closing(std::string_view text, std::size_t open, bool nests) {
    if (!nests) {
      std::size_t close = text.find("}}", open);
      while (close != std::string_view::npos && text.substr(close + 2, 1) == "}") ++close;
      return close;
    }
    for (std::size_t at = open + 2; at < text.size(); ++at) {
      if (text.substr(at, 2) == "}}") return Closing(text, at, false);
      if (text.substr(at, 2) == "{{") at = Min(EndOfExpression(text, at), text.size()) + 1;
    }
    return std::string_view::npos;
  }

  /// Returns the position of the `}}` that ends a regular expression. A count such as `{2}` may come just before it.
  static std::size_t EndOfExpression(std::string_view text, std::size_t open) {
    for (std::size_t at = open + 2; at < text.size(); ++at) {
      if (text.substr(at, 2) == "}}") return at;
      const std::size_t after = text[at] == '{' ? text.find_first_not_of("0123456789,", at + 1) : at;
      if (after > at + 1 && after < text.size() && text[after] == '}') at = after;
      if (text[at] == '\\') ++at;
    }
    return std::string_view::npos;
  }

  /// Turns the text of a `-re` directive into one regular expression. As in MLIR, what is inside `{{ }}` is a regular
  /// expression already, and the rest is plain text.
  static std::string ExpressionOf(std::string_view text) {
    std::string expression;
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (text.substr(at, 2) == "{{") {
        const std::size_t close = EndOfExpression(text, at);
        expression += StrCat('(', text.substr(at + 2, close - at - 2), ')');
        at = close + 1;
      } else {
        (expression += IsAsciiWordChar(text[at]) ? "" : "\\") += text[at];
      }
    }
    return expression;
  }

  /// Applies an offset such as `@+1` or `@above` to `line`. Returns false if the offset is malformed.
  [[nodiscard]] bool Move(std::string_view where, std::int64_t& line) const {
    if (where == "@above") {
      const auto* own = code_lines_.begin() + CountBefore(code_lines_, [&](std::int64_t code) { return code < line; });
      line = own != code_lines_.begin() ? own[-1] : -1;
      return true;
    }
    if (where == "@below") {
      const auto* next =
          code_lines_.begin() + CountBefore(code_lines_, [&](std::int64_t code) { return code <= line; });
      line = next != code_lines_.end() ? *next : std::ssize(part_->lines);
      return true;
    }
    if (!where.starts_with("@+") && !where.starts_with("@-")) return where.empty();
    std::uint32_t distance = 0;
    const auto [end, error] = std::from_chars(where.data() + 2, where.data() + where.size(), distance);
    line += (where[1] == '+' ? 1 : -1) * std::int64_t{distance};
    return error == std::errc{} && end == where.data() + where.size();
  }

  /// Matches one real diagnostic with a comment, preferably one that is not met yet. A diagnostic without a line may
  /// meet a comment on any line. One comment covers any number of like diagnostics.
  void Meet(Severity severity, const std::string& message, const Span& span) {
    Expected* best = nullptr;
    const bool has_line = span.defined() && span->line > 0;
    auto* one =
        all_.begin() + CountBefore(all_, [&](const Expected& own) { return has_line && own.line < span->line; });
    for (; one != all_.end() && (!has_line || one->line == span->line); ++one) {
      if (one->severity != severity || (best != nullptr && one->is_met) || !one->IsIn(message)) continue;
      best = &*one;
      if (!best->is_met) break;
    }
    if (best != nullptr) {
      best->is_met = true;
    } else if (!allows_others_) {
      Fault(span, "unexpected ", NameOf(severity), ": ", message);
    }
  }

  const FilePart* part_;
  String source_;
  bool allows_others_;
  LeanVector<std::int64_t> code_lines_;  ///< The positions of the lines that are neither blank nor comments.
  LeanVector<Expected> all_;             ///< Sorted by line.
  LateVector<Diagnostic, Late> faults_;
};

}  // namespace reflir::detail
