// Splitting a text into rules, and each rule into its name and two sides, which the language's own parser then reads.
//
// The splitting comes first, since `=>` and `name:` may also be part of the language. For `cancel: ?x - ?x => 0`,
// CutRules finds the name `cancel` and one arrow. ReadSide restricts the lexer to `?x - ?x` and then to `0`, and parses
// each side to terms, in which `?x` is a hole. RulePatterns (rule_patterns.hpp) turns those terms into patterns.
#pragma once

#include <cstddef>
#include <memory>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/parser.hpp>
#include <reflir/impl/text/rule_patterns.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail::text {

/// The text of one rule, or at first of one logical line, which goes on until its brackets are closed.
struct RuleText {
  Token first;  ///< The first token after the name.
  const char* end;
  std::string_view name{};
  LeanVector<Token> arrows{};  ///< Each `=>` and `<=>` outside brackets.
};

/// Returns the length of the `name:` that starts `text`, and sets `name`. Returns 0 if there is none.
inline std::size_t LabelLength(std::string_view text, std::string_view& name) {
  std::size_t length = WordLength(text);
  while (length != 0 && length < text.size() && (text[length] == '-' || text[length] == '.')) {
    length += 1 + WordLength(text.substr(length + 1));
  }
  const std::size_t colon = text.find_first_not_of(" \t", length);
  if (length == 0 || colon == std::string_view::npos || text[colon] != ':' || text.substr(colon, 2) == "::") return 0;
  name = text.substr(0, length);
  return colon + 1;
}

/// Consumes one logical line. `end` is the end of the text.
inline RuleText NextLine(Lexer& lexer, const char* end) {
  const auto rest = [&] { return std::string_view(lexer.token().text.data(), end); };
  RuleText line{lexer.token(), nullptr};
  std::uint32_t number = line.first.at.line;
  if (const std::size_t length = LabelLength(rest(), line.name)) lexer.Skip(length);
  line.first = lexer.token();
  line.end = line.first.text.data();
  for (int depth = 0; lexer.token().id != kEnd && (depth > 0 || lexer.token().at.line == number);) {
    Token token = lexer.token();
    const TokenId id = token.id;
    depth += id == kOpenParen || id == kOpenBracket || id == kOpenBrace || id == kGroup || id == kRest ? 1 : 0;
    depth -= id == kCloseParen || id == kCloseBracket || id == kCloseBrace ? 1 : 0;
    if (depth == 0 && (rest().starts_with("=>") || rest().starts_with("<=>"))) {
      token.text = rest().substr(0, token.text[0] == '<' ? 3 : 2);
      line.arrows.push_back(token);
    }
    number = token.at.line;
    line.end = token.text.data() + token.text.size();
    lexer.Skip(token.text.size());
  }
  return line;
}

/// Joins lines into rules. A line starts a new rule if it has a name, or if it has an arrow and the rule before it
/// already has an arrow with something after it. If that arrow begins its line, the new rule starts earlier, at the one
/// line in between that is not indented under the rule before.
inline LeanVector<RuleText> CutRules(Lexer lexer, const char* end) {
  LeanVector<RuleText> rules;
  // The lines at which the last rule could be cut: the first token of each, and where the rule would then end.
  LeanVector<Pair<Token, const char*>> cuts;
  std::uint32_t margin = 0;  // The column at which the last rule starts, with its name.
  while (lexer.token().id != kEnd) {
    std::uint32_t column = lexer.token().at.column;
    RuleText line = NextLine(lexer, end);
    RuleText* last = rules.empty() ? nullptr : &rules.back();
    const bool is_whole =
        last != nullptr && !last->arrows.empty() && std::to_address(last->arrows.back().text.end()) != last->end;
    if (last != nullptr && line.name.empty() && !(is_whole && !line.arrows.empty())) {
      if (is_whole && column <= margin) cuts.push_back({line.first, last->end});
      last->end = line.end;
      last->arrows.Append(line.arrows.begin(), line.arrows.end());
      continue;
    }
    if (is_whole && line.name.empty() && line.arrows[0].text.data() == line.first.text.data()) {
      if (cuts.size() != 1) lexer.Fail(line.first.at, "it is not clear on which line this rule starts; give it a name");
      line.first = cuts[0].first;
      last->end = cuts[0].second;
      column = line.first.at.column;
    }
    margin = column;
    cuts.clear();
    rules.push_back(std::move(line));
  }
  return rules;
}

/// Parses one side of a rule. See Lexer::Restrict for `from`, `skipped` and `end`.
inline Term ReadSide(ParseJob& job, Builder& builder, const TypeInfo& type, const Token& from, std::size_t skipped,
                     const char* end) {
  job.lexer.Restrict(from, skipped, end);
  const Term side = FormReader(job, builder, true).Run(type);
  const TypeText* found = job.TypeOf(side);
  if (side.kind != Term::kHole && (found == nullptr || !found->info->IsSubtypeOf(type))) {
    job.lexer.Fail(side.at, "expected a ", type.key, " but found ",
                   found != nullptr ? StrCat("a ", found->info->key) : "a value that is no node");
  }
  return side;
}

/// Appends the rule to `rules`, and for `<=>` also its reverse. Of several arrows, the rule's own is the first with a
/// valid term on each side. If there is none, the error is that of the attempt which got furthest.
inline void ReadRule(ParseJob& job, Builder& builder, const TypeInfo& type, const RuleText& rule,
                     std::vector<Rule>& rules) {
  const std::string name(!rule.name.empty() ? rule.name : std::string_view(rule.first.text.data(), rule.end));
  // Each arrow costs a parse of the whole rule. A rule with more arrows than this would nest deeper than its two sides
  // may.
  constexpr std::size_t kMostArrows = 400;
  if (rule.arrows.size() > kMostArrows) {
    job.lexer.Fail(rule.arrows[kMostArrows].at, "a rule may have at most ", kMostArrows, " arrows outside brackets");
  }
  Box<ParseError> furthest;
  for (const Token& arrow : rule.arrows) {
    Pair<Term, Term> sides{};
    try {
      const Term left = ReadSide(job, builder, type, rule.first, 0, arrow.text.data());
      sides = {left, ReadSide(job, builder, type, arrow, arrow.text.size(), rule.end)};
    } catch (const ParseError& error) {
      const auto place = [](const ParseError& one) {
        return Pair<std::int64_t, std::int64_t>{one.span()->line, one.span()->column};
      };
      if (furthest == nullptr || place(*furthest) < place(error)) furthest = Box(new ParseError(error));
      continue;
    }
    rules.push_back(RulePatterns<>(job, builder, name).Run(type, sides.first, sides.second));
    if (arrow.text == "=>") return;
    return rules.push_back(RulePatterns<>(job, builder, name + "_reversed").Run(type, sides.second, sides.first));
  }
  if (furthest != nullptr) throw ParseError(*furthest);
  job.lexer.Fail(rule.first.at, "expected a rule such as 'name: left => right', but this has no '=>' outside brackets");
}

REFLIR_LAZY
std::vector<Rule> ReadRules(std::string_view bytes, const TypeInfo& type, const ParseOptions& options) {
  const std::shared_ptr<Grammar> grammar = GrammarFor(type, Dialect::Of(type));
  const TextSource source(bytes);
  ParseJob job(*grammar, source.text(), options);
  Builder builder(job, bytes.size());
  std::vector<Rule> rules;
  for (const RuleText& rule : CutRules(job.lexer, source.text().data() + source.text().size())) {
    ReadRule(job, builder, type, rule, rules);
  }
  return rules;
}

}  // namespace reflir::detail::text
