// A concrete syntax tree: all tokens and comments of a text, and the forms that they belong to.
//
// Error recovery, the formatter and Document all start here. The constructor runs the ordinary parser, with a TokenLog
// on its lexer and with this class as its Listener. The tree is flat: a construct is one use of a form, and has a part
// for each of its tokens and operands. Both refer to tokens by their index in the log. For `x + 1`:
//
//     Construct  Parts, each with its first token  End
//     Var        $name at 0                        1
//     Int        $value at 2                       3
//     Add        $a at 0, `+` at 1, $b at 2        3
//
// The generic form and the tokens that a parse function reads are logged, but have no constructs of their own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/text/recovery.hpp>
#include <string_view>

namespace reflir::detail::text {

/// Parses a text, and records what the parser reports.
REFLIR_LAZY
class SyntaxTree final : Listener {
 public:
  enum Purpose : std::uint8_t {
    kLayout,  ///< For the formatter. Only the constructs are wanted, and the first error is thrown.
    kErrors,  ///< For ParseWithRecovery. The graph is wanted, without the items that have errors.
    kNames,   ///< For a Document. The constructs and the names are wanted, also those in broken items.
  };

  /// The tokens that one element took, from `first` up to the next part or the end of the construct.
  struct Part {
    const Element* element;
    std::uint32_t first;
  };
  /// A node in one of its forms, or a term in parentheses. A construct is listed after the constructs inside it.
  struct Construct {
    const Form* form;
    std::uint32_t first_part;
    std::uint32_t part_count;
    std::uint32_t end;  ///< The index of the token after it.
  };
  /// A definition or a use of a variable or a label.
  struct Occurrence {
    Position at;
    std::uint32_t number;  ///< Identifies the variable or the label. The two are numbered separately.
    const TypeText* type;  ///< Null for a label.
    bool defines;
  };
  /// A state in which the parser looked at the token at the cursor. What such a state takes may be typed there.
  struct Question {
    State* state;
    Context context{};  ///< It has a slot if `state` is the state after a left operand.
  };

  /// `text` must come from a TextSource. `cursor` is null, or points into the text at the position to complete.
  SyntaxTree(std::string_view text, const TypeInfo& type, const ParseOptions& options, Purpose purpose,
             const char* cursor = nullptr)
      : grammar(GrammarFor(type, DialectOf(text, type))),
        type_(&type),
        purpose_(purpose),
        job_(*grammar, text, options, LogWithCursor(cursor), this),
        builder_(job_, text.size()),
        reader_(job_, builder_, purpose != kErrors),
        recovery_(reader_, log, purpose == kNames) {
    if (cursor != nullptr)
      marker_ = (recovery_.marker = job_.Name(grammar->Describe(TypeInfoOf<Object>()), "", {}))->first;
    std::optional<Term> term;
    try {
      term = reader_.Run(type);
    } catch (const ParseError& error) {
      if (purpose == kLayout) throw;
      recovery_.Recover(error, SIZE_MAX);
      term = recovery_.Remains();
    }
    if (term && purpose != kLayout) Build(*term, type, purpose == kErrors || (errors().empty() && cursor == nullptr));
  }

  [[nodiscard]] LateVector<Diagnostic, Late>& errors() { return recovery_.errors; }
  [[nodiscard]] const Vocabulary& vocabulary() const { return job_.lexer.vocabulary(); }
  [[nodiscard]] Lexer& lexer() { return job_.lexer; }
  /// If the cursor lies in text that recovery skipped, returns the state of the list around it. Otherwise null.
  [[nodiscard]] State* list_at_cursor() const { return recovery_.list_at_cursor; }
  [[nodiscard]] LeanSpan<const Part> PartsOf(const Construct& construct) const {
    return {parts.data() + construct.first_part, construct.part_count};
  }

  std::shared_ptr<Grammar> grammar;
  TokenLog<Late> log;
  ObjectRef root;
  Stack<Construct> constructs;
  Stack<Part> parts;
  // The remaining members are filled only for kNames.
  LeanVector<Occurrence> occurrences;
  Lazily<PointerMap<Position>, Late> places;  ///< Where each node of `root` begins.
  /// For the cursor: the states that say what the parser could take there.
  LeanVector<Question> questions;
  /// For the cursor: the variables in scope, each as the index of its type and its name.
  LeanVector<Pair<std::uint32_t, std::string_view>> visible;
  const Vocabulary* words = nullptr;  ///< The vocabulary at the cursor.

 private:
  /// Sets the cursor in the log. That has to happen before job_ is constructed, whose lexer reads the first token at
  /// once.
  TokenLog<Late>* LogWithCursor(const char* cursor) {
    log.cursor = cursor;
    return &log;
  }

  /// Resolves the names, and with `makes_nodes` also makes the graph. An error is reported only if it is the first.
  void Build(const Term& term, const TypeInfo& type, bool makes_nodes) {
    try {
      if (makes_nodes) root = RootOf(job_, builder_, term, type);
      if (!makes_nodes) builder_.Resolve(term);
    } catch (const ParseError& error) {
      if (errors().empty()) errors().push_back({Severity::kError, std::string(error.problem()), error.span()});
    }
  }

  /// Records the question if the parser is at the cursor.
  void Ask(const Question& question) {
    if (!log.IsAtCursor(job_.lexer)) return;
    // The root is read in a wider slot than its type's, but only what begins that type should be offered.
    questions.push_back(log.tokens.empty() ? Question{grammar->SlotFor(*type_).start} : question);
    words = &vocabulary();
  }

  void Step(State& state) override {
    const std::size_t capture = reader_.capture_count();
    if (starts_.size() <= capture) starts_.resize(2 * capture + 16);
    starts_[capture] = static_cast<std::uint32_t>(log.tokens.size());
    if (log.cursor != nullptr) Ask({&state});
    if (purpose_ != kLayout) recovery_.Step(state);
  }

  void Start(Slot& slot) override {
    if (purpose_ != kLayout) recovery_.Start(slot);
    Step(*slot.start);
  }

  void Operand(const Context& context, State& after) override {
    if (log.cursor != nullptr) Ask({&after, context});
    if (purpose_ != kLayout) recovery_.Operand(after);
  }

  void Reduce(const Form& form, LeanSpan<const Capture> captures) override {
    if (purpose_ != kLayout) recovery_.Reduce(form);
    if (purpose_ == kErrors) return;
    const std::size_t first = reader_.capture_count() - captures.size();
    if (starts_.size() < reader_.capture_count()) starts_.resize(reader_.capture_count());
    constructs.Emplace(&form, static_cast<std::uint32_t>(parts.size()), static_cast<std::uint32_t>(captures.size()),
                       static_cast<std::uint32_t>(log.tokens.size()));
    for (std::size_t i = 0; i < captures.size(); ++i)
      parts.Emplace(&captures[i].state->Find(form)->element(), starts_[first + i]);
  }

  void Definitions(bool goes_on) override {
    if (purpose_ != kLayout) recovery_.Definitions(goes_on);
  }

  void Label(std::uint32_t label, bool defines) override {
    if (purpose_ == kNames) occurrences.Emplace(job_.lexer.token().at, label, nullptr, defines);
  }

  void Variable(const Term& name, std::uint32_t variable, bool defines, NameScopes& scopes) override {
    if (purpose_ != kNames) return;
    if (name.first != marker_) return void(occurrences.Emplace(name.at, variable, &(*grammar)[name.detail], defines));
    // This name is the marker for the cursor, so whatever is in scope now is visible there.
    for (std::uint32_t symbol = 0; !defines && symbol < job_.symbols.size(); ++symbol) {
      if (symbol != marker_ && scopes.Peek(KeyFor(symbol)) != nullptr)
        visible.push_back({job_.symbols.TypeOf(symbol), job_.symbols.TextOf(symbol)});
    }
  }

  void Made(const ObjectRef& node, Position at) override {
    if (purpose_ == kNames) places[node.get()] = at;
  }

  bool Recover(const ParseError& error, std::size_t depth) override {
    return purpose_ != kLayout && recovery_.Recover(error, depth);
  }

  const TypeInfo* type_;
  Purpose purpose_;
  ParseJob job_;
  Builder builder_;
  FormReader reader_;
  Recovery<Late> recovery_;
  LeanVector<std::uint32_t> starts_;  ///< By the index of a capture: the index of its first token.
  std::uint32_t marker_ = kNoField;   ///< The symbol of the made-up name that stands for the cursor.
};

}  // namespace reflir::detail::text
