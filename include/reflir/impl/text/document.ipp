// Defines what <reflir/text/document.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/text/completion.hpp>
#include <reflir/impl/text/positions.hpp>
#include <reflir/impl/text/text_index.hpp>
#include <reflir/text/document.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {
namespace detail::text {

/// The data of a Document. The constructor parses the text. The TextIndex (text_index.hpp), from which most answers
/// come, is built on first use. completion.hpp describes completion.
REFLIR_LAZY
class DocumentState {
 public:
  using Index = TextIndex<Late>;
  using Entry = typename Index::Entry;

  DocumentState(std::string whole, const TypeInfo& type, DocumentOptions given)
      : bytes(std::move(whole)), type(&type), options(std::move(given)), positions(bytes, options.columns) {
    try {
      text = TextSource(bytes).text();
      if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) throw ValueError("a document must be UTF-8");
      parsed = ParseWithRecovery(text, type, options.parse);
    } catch (const ValueError& error) {  // The bytes are not valid text, or exceed a limit.
      const std::string_view message = error.what();
      text = std::string_view(bytes).substr(0, 0);
      parsed.errors.push_back({Severity::kError, std::string(message.substr(0, message.find('\n')))});
    }
  }

  static DocumentState& Of(const Owned& state) { return *state.get<DocumentState>(); }

  Index& index() {
    if (!index_) Grammar::Guarded([&] { index_.emplace(text, *type, options.parse); });
    return *index_;  // NOLINT(bugprone-unchecked-optional-access)
  }

  /// Returns the token of the variable or label at `place`, or null.
  const Entry* NameAt(TextPosition place) {
    const Entry* token = index().TokenAt(positions.At(place));
    return token != nullptr && token->meaning != kNoField ? token : nullptr;
  }

  /// Converts a span. One that has no end covers the word or the character at its start.
  TextRange RangeOf(const Span& span) {
    if (!IsPlace(span)) return {};
    const char* const start = positions.At(span->line - options.parse.first_line + 1, span->column);
    const TextPosition first = positions.Of(start);
    if (span->end_line > 0)
      return {first, positions.Of(positions.At(span->end_line - options.parse.first_line + 1, span->end_column))};
    const std::string_view rest(start, bytes.data() + bytes.size());
    const std::size_t length =
        rest.empty() || rest[0] == '\n' || rest[0] == '\r' ? 0 : std::max<std::size_t>(Utf8Length(rest), 1);
    return {first, positions.Of(start + std::max(length, WordLength(rest)))};
  }

  /// Whether the span is a position in this text. A span that is written in the text may name another file.
  [[nodiscard]] bool IsPlace(const Span& span) const {
    return span.defined() && span->line > 0 && span->source == options.parse.source;
  }

  /// Returns the syntax errors, or else what Diagnose finds. If a diagnostic has no position here, Diagnose runs again
  /// on the index's graph, for which the start of each node is known.
  std::vector<Diagnostic> Diagnosed() {
    if (!parsed.errors.empty() || !parsed.root.defined()) return parsed.errors;
    std::vector<Diagnostic> found = Diagnose(parsed.root, options.diagnose);
    if (AllOf(found, [&](const Diagnostic& one) { return IsPlace(one.span); }) || !index().root.defined()) return found;
    found = Diagnose(index().root, options.diagnose);
    for (Diagnostic& one : found) {
      const Position* at = one.node.defined() && !IsPlace(one.span) ? index().places.Find(one.node.get()) : nullptr;
      if (at != nullptr)
        one.span =
            MakeSpan(options.parse.source, static_cast<std::int32_t>(at->line), static_cast<std::int32_t>(at->column));
    }
    return found;
  }

  std::vector<TextRange> References(const Entry* name) {
    std::vector<TextRange> ranges;
    for (const Entry& token : index().tokens) {
      if (name != nullptr && token.meaning == name->meaning) ranges.push_back(positions.Of(token.name()));
    }
    return ranges;
  }

  /// Throws a ValueError unless the variable can be renamed. The renamed text is parsed, and must have the same tokens
  /// with the same meanings.
  void CheckRename(const Entry& old, std::string_view name) {
    const LeanVector<Entry>& tokens = index().tokens;
    if (index().has_errors)
      throw ValueError("the text has a syntax error, which could hide a use of ", Quoted(old.name()));
    if (!tokens[old.meaning].defines) throw ValueError(Quoted(old.name()), " is not defined in this text");
    std::string renamed;
    const char* done = text.data();
    for (const Entry& token : tokens) {
      if (token.meaning != old.meaning) continue;
      if (!token.is_name) throw ValueError("line ", token.at.line, " has ", Quoted(old.name()), " in the generic form");
      renamed.append(done, token.name().data()).append(name);
      done = token.text.data() + token.text.size();
    }
    const Index after(renamed.append(done, text.data() + text.size()), *type, options.parse);
    const auto is_spelt = [&](const Entry& a, const Entry& b) {
      return a.meaning == old.meaning ? b.is_name && b.name() == name : a.text == b.text;
    };
    if (!SameItems(tokens, after.tokens, is_spelt)) throw ValueError(Quoted(name), " cannot be a name here");
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (tokens[i].meaning == after.tokens[i].meaning) continue;
      throw ValueError("the name ", Quoted(name), " is taken: ", Quoted(tokens[i].name()), " in line ",
                       tokens[i].at.line, " would change its meaning");
    }
    if (after.has_errors) throw ValueError(Quoted(name), " cannot be a name here");
  }

  /// Returns the word that contains `place` or ends there, which may be empty. Returns nothing within a comment or a
  /// string.
  std::optional<std::string_view> WordAt(const char* place) {
    const Lexicon* lexicon = Dialect::Of(*type).lexicon();
    const std::size_t after = CountBefore(index().comments, [&](std::string_view one) { return one.data() < place; });
    if (const std::string_view comment = after != 0 ? index().comments[after - 1] : ""; !comment.empty()) {
      const bool is_block = lexicon != nullptr && Vocabulary::Starts(comment, lexicon->comment_start);
      if (place + (is_block ? 1 : 0) <= comment.data() + comment.size()) return std::nullopt;
    }
    const std::size_t next = CountBefore(index().tokens, [&](const Entry& one) { return one.text.data() < place; });
    const Entry* token = next != 0 ? &index().tokens[next - 1] : nullptr;
    const char* const end = token != nullptr ? token->text.data() + token->text.size() : nullptr;
    if (token == nullptr || end < place) return std::string_view(place, 0);
    if (token->kind == TokenClass::kString && end > place) return std::nullopt;
    const bool is_word =
        IsWordChar(token->text.back()) || token->is_name || token->kind == TokenClass::kName || token->text == "$";
    return is_word ? token->text : std::string_view(place, 0);
  }

  const std::string bytes;
  std::string_view text;  ///< The part of `bytes` that the parser reads, without a byte-order mark.
  const TypeInfo* type;
  DocumentOptions options;
  Positions positions;
  Recovered<Object> parsed;

 private:
  std::optional<Index> index_;
};

}  // namespace detail::text

REFLIR_ENGINE Document::Document(std::string text, const TypeInfo& type, DocumentOptions options)
    : state_(new detail::text::DocumentState<Late>(std::move(text), type, std::move(options))) {}

REFLIR_ENGINE ObjectRef Document::root() { return detail::text::DocumentState<Late>::Of(state_).parsed.root; }

REFLIR_ENGINE TextRange Document::range() {
  auto& state = detail::text::DocumentState<Late>::Of(state_);
  return state.positions.Of(state.bytes);
}

REFLIR_ENGINE std::vector<Document::Problem> Document::Problems() {
  auto& state = detail::text::DocumentState<Late>::Of(state_);
  detail::LateVector<Problem, Late> problems;
  for (Diagnostic& one : state.Diagnosed()) {
    Problem problem{{}, state.RangeOf(one.span), {}};
    for (const DiagnosticNote& note : one.notes)
      problem.notes.push_back(state.IsPlace(note.span) ? state.RangeOf(note.span) : problem.range);
    problem.diagnostic = std::move(one);
    problems.push_back(std::move(problem));
  }
  return problems;
}

REFLIR_ENGINE std::optional<TextRange> Document::DefinitionAt(TextPosition place) {
  auto& state = detail::text::DocumentState<Late>::Of(state_);
  const auto* name = state.NameAt(place);
  if (name == nullptr || !state.index().tokens[name->meaning].defines) return std::nullopt;
  return state.positions.Of(state.index().tokens[name->meaning].name());
}

REFLIR_ENGINE std::vector<TextRange> Document::ReferencesAt(TextPosition place) {
  auto& state = detail::text::DocumentState<Late>::Of(state_);
  return state.References(state.NameAt(place));
}

REFLIR_ENGINE std::vector<TextRange> Document::Rename(TextPosition place, std::string_view name) {
  auto& state = detail::text::DocumentState<Late>::Of(state_);
  const auto* old = state.NameAt(place);
  if (old == nullptr) throw ValueError("there is no variable here to rename");
  state.CheckRename(*old, name);
  return state.References(old);
}

REFLIR_ENGINE std::vector<Document::Completion> Document::Complete(TextPosition place) {
  auto& state = detail::text::DocumentState<Late>::Of(state_);
  const char* const cursor =
      std::clamp(state.positions.At(place), state.text.data(), state.text.data() + state.text.size());
  detail::LateVector<Completion, Late> all;
  const std::optional<std::string_view> word = state.WordAt(cursor);
  if (!word) return all;
  const TextRange range = state.positions.Of(*word);
  detail::text::Grammar::Guarded([&] {
    detail::text::Completer<Late>(state.text, *state.type, state.options.parse, cursor)
        .Run(state.index(), *word, [&](const std::string& label, TokenClass kind) {
          all.push_back({label, kind, range});
        });
  });
  return all;
}

REFLIR_ENGINE std::optional<Document::Hover> Document::HoverAt(TextPosition place) {
  constexpr std::size_t kMostShown = 200;
  auto& state = detail::text::DocumentState<Late>::Of(state_);
  const auto* token = state.index().TokenAt(state.positions.At(place));
  if (token == nullptr || (token->type == nullptr && token->meaning == detail::text::kNoField)) return std::nullopt;
  Hover hover{state.positions.Of(token->text), "", token->type != nullptr ? std::string(token->type->key) : "a label"};
  if (token->field != nullptr) {
    hover.text += token->owner == token->type ? StrCat('.', token->field->name)
                                              : StrCat(", in ", token->owner->key, '.', token->field->name);
    if (!token->field->options.doc.empty()) hover.text += StrCat(": ", token->field->options.doc);
  }
  if (token->meaning == detail::text::kNoField || !state.index().tokens[token->meaning].defines) return hover;
  const char* const definition = state.index().tokens[token->meaning].text.data();
  std::string_view line = state.positions.LineAt(definition);
  const std::size_t column = definition - line.data();
  line = line.substr(column > kMostShown / 2 ? column : line.find_first_not_of(" \t"));
  std::size_t length = std::min(line.size(), kMostShown);
  while (length < line.size() && (line[length] & 0xC0) == 0x80) ++length;
  hover.code = StrCat(line.substr(0, length), length < line.size() ? "..." : "");
  return hover;
}

REFLIR_ENGINE std::vector<Document::Symbol> Document::Outline() {
  auto& state = detail::text::DocumentState<Late>::Of(state_);
  const auto& tokens = state.index().tokens;
  const auto text_of = [&](std::uint32_t first, std::uint32_t end) {
    return std::string_view(tokens[first].text.data(), tokens[end - 1].text.data() + tokens[end - 1].text.size());
  };
  detail::LateVector<Symbol, Late> symbols;
  detail::LeanVector<std::uint32_t> ends;
  for (const auto& one : state.index().declarations) {
    while (!ends.empty() && ends.back() < one.end) ends.pop_back();
    const std::string_view name = text_of(one.name, one.name_end);
    symbols.push_back({std::string(name), one.type_key, state.positions.Of(text_of(one.first, one.end)),
                       state.positions.Of(name), ends.size(), one.has_body});
    ends.push_back(one.end);
  }
  return symbols;
}

REFLIR_ENGINE std::vector<Document::Token> Document::Tokens() {
  auto& state = detail::text::DocumentState<Late>::Of(state_);
  detail::LateVector<Token, Late> all;
  const auto add = [&](std::string_view text, TokenClass kind, bool is_definition) {
    while (!text.empty()) {
      const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
      if (!line.empty()) all.push_back({state.positions.Of(line), kind, is_definition});
      text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
  };
  const std::string_view* comment = state.index().comments.begin();
  const auto add_comments = [&](const char* end) {
    for (; comment != state.index().comments.end() && comment->data() < end; ++comment)
      add(*comment, TokenClass::kComment, false);
  };
  for (const auto& token : state.index().tokens) {
    add_comments(token.text.data());
    if (token.kind) add(token.text, *token.kind, token.defines);
  }
  add_comments(state.text.data() + state.text.size());
  return all;
}

}  // namespace reflir
