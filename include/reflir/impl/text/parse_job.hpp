// The state of one parse, and the assembly of terms from the tokens and operands that were read.
//
// form_reader.hpp describes the parser.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/io/load_limits.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/text/grammar.hpp>
#include <reflir/impl/text/header.hpp>
#include <reflir/impl/text/listener.hpp>
#include <reflir/impl/text/literals.hpp>
#include <reflir/impl/text/terms.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// An item of the parser's value stack: a token or a term that belongs to an unfinished form, list or set of fields.
struct Capture {
  /// In a form, the state that this capture led to. Which element took the capture is known only when the form is
  /// complete, and is then looked up in this state.
  const State* state = nullptr;
  Term term{};
  /// A token is kept as it is spelt, since its meaning depends on the form. `term.detail` then has its TokenId.
  std::string_view token{};
};

REFLIR_INLINE inline bool IsAnyOpen(LeanSpan<const Capture> captures) {
  return AnyOf(captures, [](const Capture& capture) { return capture.term.is_open; });
}

/// Iterates over the elements of a complete form, each with its captures. Lists that have no items come last.
class Parts {
 public:
  /// Iterating changes `captures`: the items of a list are moved together, over their separators.
  Parts(const Form& form, LeanSpan<Capture> captures)
      : form_(form), next_(captures.begin()), end_(captures.end()), first_(next_), last_(next_) {}

  /// Returns the next element, or null at the end. If some list of the form was absent, the lists that had items also
  /// come a second time, without any.
  REFLIR_INLINE const Element* Next() {
    if (next_ == end_) return lists_ != form_.lists ? NextList() : nullptr;
    const Element& element = ElementOf(*next_);
    groups_ |= element.group_bit();
    first_ = next_;
    last_ = ++next_;
    lists_ += element.is_item ? 1 : 0;
    for (; element.is_item && next_ != end_; ++next_) {
      const Element* own = &ElementOf(*next_);
      if (own != &element && (own != &element + 1 || !element.has_separator)) break;
      if (own == &element && last_++ != next_) last_[-1] = *next_;
    }
    return &element;
  }

  /// Returns the captures of the element that Next returned: one capture, or the items of a list.
  [[nodiscard]] LeanSpan<const Capture> captures() const { return {first_, last_}; }

 private:
  [[nodiscard]] REFLIR_INLINE const Element& ElementOf(const Capture& capture) const {
    const Item* item = capture.state->items.begin();
    while (item->form != &form_) ++item;
    return form_.elements[item->at];
  }

  /// Returns the next list that lies outside any group, or in a group that the text has.
  REFLIR_INLINE const Element* NextList() {
    for (first_ = last_; step_ < form_.start();) {
      const Element& element = form_.elements[step_++];
      if (element.is_item && (groups_ & element.group_bit()) != 0) return &element;
    }
    return nullptr;
  }

  const Form& form_;
  Capture* next_;
  Capture* end_;
  Capture* first_;  ///< With last_, the captures of the current element.
  Capture* last_;
  std::uint64_t groups_ = 1;  ///< A mask of the groups that have had a token.
  std::uint32_t lists_ = 0;   ///< The number of lists that have had an item.
  std::uint32_t step_ = 0;    ///< The next element for NextList to look at.
};

/// The state of one parse, which the readers and the Builder share.
///
/// Here a Term::kName has its symbol in `first`. If the text gives more fields of the variable than its name, then
/// `all[count - 1]` is a kNode with those fields. Otherwise `count` is 0.
struct ParseJob {
  ParseJob(Grammar& grammar, std::string_view text, const ParseOptions& options, Lexer::Observer* observer = nullptr,
           Listener* listener = nullptr)
      : grammar(grammar),
        options(options),
        lexer(text, options.source, grammar.no_language().vocabulary, options.first_line, observer),
        listener(listener) {
    constexpr std::size_t kUsualBytesPerTerm = 5;
    terms.all.MakeRoom(expected_terms = Min<std::size_t>(text.size() / kUsualBytesPerTerm, 1 << 24));
  }

  /// Returns the type of the node that a term stands for, or null if it is no node.
  [[nodiscard]] REFLIR_INLINE const TypeText* TypeOf(const Term& held) const {
    const Term& term = held.kind == Term::kEntry ? terms.entries[held.first].term : held;
    return term.kind == Term::kNode || term.kind == Term::kName || term.kind == Term::kMade ? &grammar[term.detail]
                                                                                            : nullptr;
  }

  /// Counts a node against LoadOptions::max_nodes. A variable is counted once, when its name has been resolved.
  void CountNode(Position at) {
    if (++nodes > options.load.max_nodes) ThrowTooMany(at);
  }

  /// Returns a kNode with all fields absent. With `with_span` it has room for the span, and for `extra` children more.
  REFLIR_INLINE Term NewNode(const TypeText& type, Position at, bool with_span, std::size_t extra = 0) {
    if (!type.is_variable) CountNode(at);
    return terms.Parent(Term::kNode, type.index, at, with_span ? type.fields.size() + extra : type.fields_before_span);
  }

  /// Sets a field of `node`, which must not have been given yet. If the field is the span and the term has no room for
  /// it, `node` is replaced by a wider copy.
  void Give(Term& node, std::uint32_t field, const Term& value) {
    const TypeText& type = grammar[node.detail];
    if (field >= node.count) {
      const Term narrow = Exchange(node, terms.Parent(Term::kNode, type.index, node.at, type.fields.size()));
      for (std::size_t i = 0; i < narrow.count; ++i) terms.Set(node, i, terms.all[narrow.first + i]);
    }
    CheckAbsent(node, field, value.at);
    terms.Set(node, field, value);
  }

  /// Copies the fields that `#{...}` gave, which were read into the node `rest`, to `node`.
  void GiveAll(Term& node, const Term& rest) {
    if (rest.count > grammar[node.detail].fields.size()) lexer.Fail(rest.at, "an old field needs the generic form");
    for (std::uint32_t i = 0; i < rest.count; ++i) {
      if (const Term field = terms.all[rest.first + i]; field.kind != Term::kAbsent) Give(node, i, field);
    }
  }

  /// Completes a node whose last token has just been read: records where it ends, and turns a variable into a kName.
  REFLIR_INLINE Term Finished(const Term& node) {
    const TypeText& type = grammar[node.detail];
    if (type.span < node.count && terms.all[node.first + type.span].kind == Term::kAbsent) {
      terms.all[node.first + type.span].at = lexer.last_end();
    }
    return type.is_variable ? NameOf(node) : node;
  }

  /// Returns the kNode for a variable's name, for a label's definition or a rule, where the name is not resolved.
  Term NodeOf(const Term& name, std::uint32_t symbol) {
    if (name.count != 0) return terms.all[name.count - 1];
    const TypeText& type = grammar[name.detail];
    Term node = terms.Parent(Term::kNode, type.index, name.at, type.fields_before_span);
    if (type.name != kNoField) terms.Set(node, type.name, terms.Text(symbols.TextOf(symbol), name.at));
    return node;
  }

  /// Returns a new list, map, struct or case whose children are the terms of these captures.
  Term Gather(Term::Kind kind, std::uint32_t detail, Position at, LeanSpan<const Capture> children) {
    Term parent = terms.Unfilled(kind, detail, at, children.size());
    for (std::size_t i = 0; i < children.size(); ++i) terms.Set(parent, i, children[i].term);
    return parent;
  }

  /// Returns the kNode for a complete form, before the form's parse function has run.
  REFLIR_INLINE Term NodeOf(const Form& form, Position at, LeanSpan<Capture> captures) {
    Term node = NewNode(*form.type, at, form.type->span != kNoField);
    // With a listener, recovery may pass the captures of a form that is not complete.
    if (listener == nullptr && form.IsStraight(captures.size())) {
      const Capture* capture = captures.begin();
      Term* const fields = &terms.all[node.first];
      bool is_open = false;
      const Element* const elements = form.elements.data();
      for (const std::uint32_t step : form.straight) {
        const Element& element = elements[step];
        CheckNotNull(element, capture->term);
        is_open |= Put(fields[element.field], element, *capture++);
      }
      node.is_open = is_open;
    } else {
      SetParts(node, form, captures);
    }
    for (const auto& [field, value] : form.fixed) Give(node, field, terms.Value(value, at));
    return node;
  }

  /// Makes the checks that the automaton cannot: that a list has enough items, and that a required operand is not
  /// `null`. The spelling `#null()` is allowed, and so is `null` in a text with a header.
  REFLIR_INLINE void Check(const Element& element, LeanSpan<const Capture> captures) const {
    if (element.least_items > 1 && !captures.empty() && captures.size() < element.least_items) {
      lexer.Fail(captures[0].term.at, "expected at least ", element.least_items, " items but found ", captures.size());
    }
    for (const Capture& capture : captures) CheckNotNull(element, capture.term);
  }

  REFLIR_INLINE void CheckNotNull(const Element& element, const Term& term) const {
    if (term.is_null() && element.needs_node && term.first == 0 && !header) [[unlikely]] {
      lexer.Fail(term.at, "expected a ", element.type->node_type->key, " but found 'null'");
    }
  }

  /// Returns the value of a leaf's token, for any leaf but a free text or a name.
  REFLIR_INLINE Any ScalarOf(const Element& element, const Capture& capture) const {
    const auto id = static_cast<TokenId>(capture.term.detail);
    switch (element.kind) {
      case Element::kBool: return id == kTrue;
      case Element::kEnum: {
        std::size_t i = 0;
        while (element.literals[i].id != id) ++i;
        return detail::ValueOf(*element.type, *element.enumerators[i]);
      }
      case Element::kDataType: return lexer.At(capture.term.at, [&] { return DataType::Parse(capture.token); });
      default: return NumberOf(lexer, {id, capture.term.at, capture.token}, element.kind == Element::kFloat);
    }
  }

  /// Returns the text of a token, without quotes and escapes. The result is valid until the next call.
  REFLIR_INLINE std::string_view TextOf(const Capture& capture) { return TextOf(capture.token, capture.term.at); }

  /// As TokenText. It also notes the width of a name in backquotes, which its text does not tell.
  REFLIR_INLINE std::string_view TextOf(std::string_view spelt, Position at) {
    return IsAsciiWordChar(spelt[0]) && is_word_unquoted_ ? spelt : TextOfAny(spelt, at);
  }

  REFLIR_INLINE static std::uint32_t ColumnsOf(std::string_view text) {
    if (text.size() <= 8 && (ShortWord(text.data(), text.size()) & 0x8080808080808080) == 0)
      return static_cast<std::uint32_t>(text.size());
    std::uint32_t columns = 0;
    for (const char c : text) columns += (c & 0xC0) != 0x80 ? 1 : 0;
    return columns;
  }

  REFLIR_INLINE Term Name(const TypeText& type, std::string_view name, Position at) {
    return {.kind = Term::kName,
            .is_open = true,
            .detail = type.index,
            .at = at,
            .first = symbols.Intern(type.index, name)};
  }

  Term Hole(const Token& token) {
    const bool is_list = token.text.ends_with("...");
    Term hole = terms.Text(token.text.substr(1, token.text.size() - (is_list ? 4 : 1)), token.at);
    hole.kind = Term::kHole;
    hole.is_open = true;
    hole.detail = is_list ? 1 : 0;
    return hole;
  }

  /// Whether an upgrade may run for the type. The text may then give fields that the type no longer has.
  [[nodiscard]] bool MayBeOld(const TypeText& type) const {
    if (!header) return false;
    const TypeInfo& info = *type.info;
    if (header->format != 1) return header->VersionsOf(info) != CurrentVersions(info);
    return header->VersionOf(info) != VersionOf(info) || UnrecordedAncestor(info) != nullptr ||
           (options.load.ancestor_versions != nullptr && !options.load.ancestor_versions->empty());
  }

  /// Enforces ParseOptions::nested_types. Call it for each node as soon as that has been read to its end, so that all
  /// that was read since `at` lies inside the node.
  REFLIR_INLINE void CheckNesting(const TypeText& type, Position at) {
    if (!options.nested_types.empty()) CountLevels(type, at);
  }

  Grammar& grammar;
  const ParseOptions& options;
  Lexer lexer;
  Listener* listener;  ///< Null in a plain parse.
  Terms terms;
  Symbols symbols;  ///< The names of variables.
  /// A text without a header has the current versions and defaults.
  Box<Header> header;
  std::string buffer;                                       ///< Scratch space for TokenText.
  LeanMap<std::uint64_t, std::uint32_t> backquoted_widths;  ///< By the bits of the token's Position.
  std::size_t nodes = 0;
  std::size_t expected_terms;  ///< A guess from the size of the text.

 private:
  /// A node of one of ParseOptions::nested_types, for which no enclosing node of those types has been completed yet.
  struct Nest {
    Position at;
    std::size_t levels;  ///< How many levels of such nodes lie inside it.
  };

  REFLIR_NOINLINE std::string_view TextOfAny(std::string_view spelt, Position at) {
    if (spelt[0] == '`') backquoted_widths[std::bit_cast<std::uint64_t>(at)] = ColumnsOf(spelt);
    return TokenText(lexer, spelt, at, buffer);
  }

  void CountLevels(const TypeText& type, Position at) {
    const auto is_base = [&](const TypeInfo* base) { return type.info->IsSubtypeOf(*base); };
    if (!AnyOf(options.nested_types, is_base)) return;
    const auto place = [](Position of) { return Pair<std::int64_t, std::int64_t>{of.line, of.column}; };
    std::size_t levels = 0;
    while (!nests_.empty() && !(place(nests_.back().at) < place(at))) levels = Max(levels, nests_.Pop().levels + 1);
    if (levels > options.load.max_nesting) {
      lexer.At(at, [&] {
        ThrowBeyondOption(StrCat("a ", type.info->key, " is nested too deep"), "max_nesting", options.load.max_nesting);
      });
    }
    nests_.push_back({at, levels});
  }

  [[noreturn]] REFLIR_COLD void ThrowTooMany(Position at) const {
    lexer.At(at, [&] { ThrowBeyondOption("the text has too many nodes", "max_nodes", options.load.max_nodes); });
    REFLIR_UNREACHABLE();
  }

  void CheckAbsent(const Term& node, std::uint32_t field, Position at) const {
    if (terms.all[node.first + field].kind == Term::kAbsent) return;
    const TypeText& type = grammar[node.detail];
    lexer.Fail(at, type.info->key, " was given the field ", Quoted(type.fields[field]->name), " twice");
  }

  /// Turns the kNode of a variable into a kName, which keeps the node if that has more fields than the name.
  Term NameOf(const Term& node) {
    const TypeText& type = grammar[node.detail];
    const Term text = type.name != kNoField ? terms.all[node.first + type.name] : Term();
    if (text.kind > Term::kText || text.kind == Term::kScalar)
      lexer.Fail(text.at, "a variable's name must be a string");
    Term name = Name(type, terms.TextOf(text), node.at);
    for (std::uint32_t i = 0; i < node.count && name.count == 0; ++i) {
      if (i == type.name || terms.all[node.first + i].kind == Term::kAbsent) continue;
      Term holder = terms.Parent(Term::kList, 0, node.at, 1);
      terms.Set(holder, 0, node);
      name.count = holder.first + 1;
    }
    return name;
  }

  REFLIR_NOINLINE void SetParts(Term& node, const Form& form, LeanSpan<Capture> captures) {
    for (Parts parts(form, captures); const Element* element = parts.Next();) {
      const LeanSpan<const Capture> own = parts.captures();
      Check(*element, own);
      if (!element->is_item && !own.empty()) {
        if (element->kind == Element::kRest) GiveAll(node, own[0].term);
        if (element->field == kNoField) continue;
        if (form.has_rest) CheckAbsent(node, element->field, own[0].term.at);
        node.is_open |= Put(terms.all[node.first + element->field], *element, own[0]);
      } else if (!own.empty() || terms.all[node.first + element->field].kind == Term::kAbsent) {
        Term list = terms.Unfilled(Term::kList, 0, own.empty() ? node.at : own[0].term.at, own.size());
        Term* item = &terms.all[list.first];
        for (const Capture& capture : own) {
          if (Put(*item++, *element, capture)) list.is_open = true;
        }
        terms.Set(node, element->field, list);
      }
    }
  }

  /// Stores the value of a capture in `child`, and returns whether that is open. A leaf's token is decoded here.
  REFLIR_INLINE bool Put(Term& child, const Element& element, const Capture& capture) {
    if (element.kind < Element::kBool) {
      child = capture.term;
      return capture.term.is_open;
    }
    const Position at = capture.term.at;
    if (capture.term.detail == kHole) [[unlikely]]
      return (child = Hole({kHole, at, capture.token})).is_open;
    ::new (&child)
        Term(element.is_text() ? terms.Text(TextOf(capture), at) : terms.Value(ScalarOf(element, capture), at));
    return false;
  }

  Stack<Nest> nests_;
  /// False only for a Lexicon whose quote is a letter or a digit.
  bool is_word_unquoted_ = grammar.lexicon() == nullptr || (!IsAsciiWordChar(grammar.lexicon()->string_quote) &&
                                                            !IsAsciiWordChar(grammar.lexicon()->character_quote));
};

}  // namespace reflir::detail::text
