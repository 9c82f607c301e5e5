// What comments mean in a test file: where it is split, and which diagnostics it expects.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail {

/// Lines of a file, without their endings.
struct FilePart {
  std::int32_t first_line = 1;
  std::vector<std::string_view> lines{};

  /// After blank lines, so that places in it are those of the file.
  [[nodiscard]] std::string Text() const {
    std::string text(static_cast<std::size_t>(first_line - 1), '\n');
    for (const std::string_view& line : lines) (text += &line == lines.data() ? "" : "\n") += line;
    return text;
  }
};

inline std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\xC2\xA0";  // With the bytes of a no-break space.
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

inline constexpr std::string_view kSplitMarker = "// -----";

inline std::vector<FilePart> PartsOf(std::string_view text, bool splits) {
  std::vector<FilePart> parts(1);
  for (std::int32_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(line.size() + (text.substr(line.size(), 2) == "\r\n" ? 2 : 1), text.size()));
    if (splits && Trimmed(line) == kSplitMarker) {
      parts.push_back({number + 1});
    } else {
      parts.back().lines.push_back(line);
    }
  }
  return parts;
}

inline bool HasCode(std::string_view line) { return !Trimmed(line).empty() && !Trimmed(line).starts_with("//"); }

/// The comments `expected-error {{text}}` of one part, and the same for warnings and notes. After the severity may
/// come `@+1`, `@-2`, `@above` or `@below`.
class ExpectedDiagnostics {
 public:
  ExpectedDiagnostics(const FilePart& part, String source) : part_(&part), source_(std::move(source)) {
    for (std::size_t i = 0; i < part.lines.size(); ++i) {
      const std::string_view line = part.lines[i];
      for (std::size_t at = CommentIn(line); (at = line.find(kWord, at)) != std::string_view::npos;
           at += kWord.size()) {
        Read(i, at);
      }
    }
  }

  /// An error for each diagnostic that was not expected, each that did not come, and each faulty comment. Notes count
  /// only where one is expected.
  [[nodiscard]] std::vector<Diagnostic> Compare(const std::vector<Diagnostic>& found) {
    const bool checks_notes = std::ranges::find(all_, Severity::kNote, &Expected::severity) != all_.end();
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
    bool is_met = false;
  };

  static std::string_view NameOf(Severity severity) { return kNames[static_cast<std::size_t>(severity)]; }

  /// Past any strings.
  static std::size_t CommentIn(std::string_view line) {
    char quote = 0;
    for (std::size_t i = 0; i < line.size(); ++i) {
      if (quote == 0 && line.substr(i, 2) == "//") return i;
      if (quote != 0 && line[i] == '\\') {
        ++i;
      } else if (quote == 0 ? line[i] == '"' || line[i] == '`' : line[i] == quote) {
        quote = quote == 0 ? line[i] : '\0';
      }
    }
    return quote != 0 ? line.rfind("//") : std::string_view::npos;
  }

  template <class... Pieces>
  void Fault(const Span& span, const Pieces&... pieces) {
    faults_.push_back({Severity::kError, StrCat(pieces...), span});
  }

  void Read(std::size_t index, std::size_t column) {
    std::string_view rest = part_->lines[index].substr(column + kWord.size());
    const auto name = std::ranges::find_if(kNames, [&](std::string_view one) { return rest.starts_with(one); });
    auto line = static_cast<std::int64_t>(index);
    const Span comment = MakeSpan(source_, static_cast<std::int32_t>(part_->first_line + line), 0);
    if (name == kNames.end()) {
      // Braces tell a check, such as MLIR's expected-remark, from prose.
      if (rest.find("{{") != std::string_view::npos)
        Fault(comment, "only an error, a warning or a note can be expected");
      return;
    }
    rest = Trimmed(rest.substr(name->size()));
    const std::size_t open = rest.find("{{");
    std::size_t close = rest.find("}}", open);
    while (close != std::string_view::npos && rest.substr(close + 2, 1) == "}") ++close;
    if (close == std::string_view::npos || !Move(Trimmed(rest.substr(0, open)), line)) {
      return Fault(comment, "write this as expected-", *name,
                   " {{text}}, perhaps with @+1, @-1, @above or @below first");
    }
    const auto severity = static_cast<Severity>(name - kNames.begin());
    all_.push_back({severity, part_->first_line + line, rest.substr(open + 2, close - open - 2), comment});
  }

  [[nodiscard]] bool Move(std::string_view where, std::int64_t& line) const {
    if (where == "@above" || where == "@below") {
      const auto is_inside = [&] { return line >= 0 && line < std::ssize(part_->lines); };
      for (line += where == "@above" ? -1 : 1; is_inside() && !HasCode(part_->lines[line]);) {
        line += where == "@above" ? -1 : 1;
      }
      return true;
    }
    if (!where.starts_with("@+") && !where.starts_with("@-")) return where.empty();
    std::uint32_t distance = 0;
    const auto [end, error] = std::from_chars(where.data() + 2, where.data() + where.size(), distance);
    line += (where[1] == '+' ? 1 : -1) * std::int64_t{distance};
    return error == std::errc{} && end == where.data() + where.size();
  }

  /// A diagnostic that has no line may meet a comment on any. One comment covers any number of like diagnostics.
  void Meet(Severity severity, const std::string& message, const Span& span) {
    Expected* best = nullptr;
    for (Expected& expected : all_) {
      const bool is_here = !span.defined() || span->line <= 0 || span->line == expected.line;
      if (!is_here || expected.severity != severity || message.find(expected.text) == std::string::npos) continue;
      if (best == nullptr || (best->is_met && !expected.is_met)) best = &expected;
    }
    if (best == nullptr) return Fault(span, "unexpected ", NameOf(severity), ": ", message);
    best->is_met = true;
  }

  const FilePart* part_;
  String source_;
  std::vector<Expected> all_;
  std::vector<Diagnostic> faults_;
};

}  // namespace reflir::detail
