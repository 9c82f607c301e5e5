// Putting what the parser has read together into terms.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/io/load_limits.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/text/grammar.hpp>
#include <reflir/impl/text/header.hpp>
#include <reflir/impl/text/literals.hpp>
#include <reflir/impl/text/terms.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// A part of a form, a list or a record that is not complete yet.
struct Capture {
  /// In a form: the state that it led to. Only at the end is it known which form that is.
  const State* state = nullptr;
  Term term{};
  /// A token is kept as it is spelt, since its meaning depends on the form. Its term then has its id in `detail`.
  std::string_view token{};
};

/// One text, on its way to a graph.
///
/// A Term::kName has its symbol in `first`. If the text gives more of the variable than its name, then `count` is one
/// more than the place of a node with those fields.
struct Draft {
  Draft(Grammar& grammar, std::string_view text, const ParseOptions& options)
      : grammar(grammar),
        options(options),
        lexer(text, options.source, grammar.no_language().vocabulary, options.first_line) {
    constexpr std::size_t kUsualBytesPerTerm = 5;
    terms.all.MakeRoom(std::min<std::size_t>(text.size() / kUsualBytesPerTerm, 1 << 24));
  }

  /// Null for anything but a node.
  [[nodiscard]] REFLIR_INLINE const TypeText* TypeOf(const Term& held) const {
    const Term& term = held.kind == Term::kEntry ? terms.entries[held.first].term : held;
    return term.kind == Term::kNode || term.kind == Term::kName ? &grammar[term.detail] : nullptr;
  }

  /// A variable counts once, when its name has been resolved.
  void CountNode(Position at) {
    if (++nodes > options.load.max_nodes) ThrowTooMany(at);
  }

  /// With all its fields absent.
  REFLIR_INLINE Term NewNode(const TypeText& type, Position at, bool with_span, std::size_t extra = 0) {
    if (!type.is_variable) CountNode(at);
    return terms.Parent(Term::kNode, type.index, at,
                        with_span ? type.fields.size() + extra : type.fields_before_span());
  }

  /// A term with room for the span, if it is about to be given one.
  void Give(Term& node, std::uint32_t field, const Term& value) {
    const TypeText& type = grammar[node.detail];
    if (field >= node.count) {
      const Term narrow = Exchange(node, terms.Parent(Term::kNode, type.index, node.at, type.fields.size()));
      for (std::size_t i = 0; i < narrow.count; ++i) terms.Set(node, i, terms.all[narrow.first + i]);
    }
    CheckAbsent(node, field, value.at);
    terms.Set(node, field, value);
  }

  void GiveAll(Term& node, const Term& rest) {
    if (rest.count > grammar[node.detail].fields.size()) lexer.Fail(rest.at, "an old field needs the generic form");
    for (std::uint32_t i = 0; i < rest.count; ++i) {
      if (const Term field = terms.all[rest.first + i]; field.kind != Term::kAbsent) Give(node, i, field);
    }
  }

  /// For a node whose last token has just been read. A variable becomes a name.
  REFLIR_INLINE Term Finished(const Term& node) {
    const TypeText& type = grammar[node.detail];
    if (type.span < node.count && terms.all[node.first + type.span].kind == Term::kAbsent) {
      terms.all[node.first + type.span].at = lexer.last_end();
    }
    return type.is_variable ? NameOf(node) : node;
  }

  /// The node that a name stands for where it is not resolved.
  Term NodeOf(const Term& name, std::uint32_t symbol) {
    if (name.count != 0) return terms.all[name.count - 1];
    const TypeText& type = grammar[name.detail];
    Term node = terms.Parent(Term::kNode, type.index, name.at, type.fields_before_span());
    if (type.name != kNoField) terms.Set(node, type.name, terms.Text(symbols.TextOf(symbol), name.at));
    return node;
  }

  Term Gather(Term::Kind kind, std::uint32_t detail, Position at, LeanSpan<const Capture> children) {
    Term parent = terms.Unfilled(kind, detail, at, children.size());
    for (std::size_t i = 0; i < children.size(); ++i) terms.Set(parent, i, children[i].term);
    return parent;
  }

  /// The node of a complete form, before any function of the form has run.
  REFLIR_INLINE Term NodeOf(const Form& form, Position at, LeanSpan<const Capture> captures) {
    Term node = NewNode(*form.type, at, form.type->span != kNoField);
    std::uint64_t groups = 1;
    for (std::size_t i = 0; i < captures.size();) {
      const Element& element = ElementOf(form, captures[i]);
      groups |= element.group_bit();
      if (element.is_item) {
        terms.Set(node, element.field, ListOf(form, captures, i));
        continue;
      }
      if (element.kind == Element::kRest) GiveAll(node, captures[i].term);
      if (element.field != kNoField && form.has_rest) CheckAbsent(node, element.field, captures[i].term.at);
      if (element.field != kNoField) Set(node, element.field, element, captures[i]);
      ++i;
    }
    for (const auto& [field, value] : form.fixed) Give(node, field, terms.Value(value, at));
    for (const Element& element : form.has_list ? form.steps() : LeanSpan<const Element>()) {
      const bool is_passed = (groups & element.group_bit()) != 0;
      if (element.is_item && is_passed && terms.all[node.first + element.field].kind == Term::kAbsent) {
        terms.Set(node, element.field, {.kind = Term::kList, .at = at});
      }
    }
    return node;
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

  static Any ValueOf(const FieldType& type, const Enumerator& enumerator) {
    return type.kind == FieldKind::kUInt ? Any(static_cast<std::uint64_t>(enumerator.value)) : Any(enumerator.value);
  }

  /// Whether an upgrade may run for the type, so that the text may give it fields that it no longer has.
  [[nodiscard]] bool MayBeOld(const TypeText& type) const {
    if (!header) return false;
    const TypeInfo& info = *type.info;
    if (header->format != 1) return header->VersionsOf(info) != CurrentVersions(info);
    return header->VersionOf(info) != VersionOf(info) || UnrecordedAncestor(info) != nullptr ||
           (options.load.ancestor_versions != nullptr && !options.load.ancestor_versions->empty());
  }

  /// For each node that has been read to its end. All that was read since it began lies inside it.
  REFLIR_INLINE void CheckNesting(const Term& node) {
    if (!options.nested_types.empty()) CountLevels(node);
  }

  Grammar& grammar;
  const ParseOptions& options;
  Lexer lexer;
  Terms terms;
  Symbols symbols;
  /// Text without one has today's versions and defaults.
  std::optional<Header> header;
  std::string buffer;
  std::size_t nodes = 0;

 private:
  /// A node of one of the nested types, which is not yet known to lie inside another.
  struct Nest {
    Position at;
    std::size_t levels;  ///< Of such nodes inside it.
  };

  void CountLevels(const Term& node) {
    const auto is_base = [&](const TypeInfo* base) { return grammar[node.detail].info->IsSubtypeOf(*base); };
    if (!AnyOf(options.nested_types, is_base)) return;
    const auto place = [](Position at) { return std::pair(at.line, at.column); };
    std::size_t levels = 0;
    while (!nests_.empty() && place(nests_.back().at) >= place(node.at))
      levels = std::max(levels, nests_.Pop().levels + 1);
    if (levels > options.load.max_nesting) {
      lexer.At(node.at, [&] {
        ThrowBeyondOption(StrCat("a ", grammar[node.detail].info->key, " is nested too deep"), "max_nesting",
                          options.load.max_nesting);
      });
    }
    nests_.push_back({node.at, levels});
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

  static const Element& ElementOf(const Form& form, const Capture& capture) {
    return capture.state->Find(form)->element();
  }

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

  /// Takes the items from `next` on, and any commas between them.
  Term ListOf(const Form& form, LeanSpan<const Capture> captures, std::size_t& next) {
    const Element& element = ElementOf(form, captures[next]);
    std::size_t count = 0;
    std::size_t end = next;
    for (; end < captures.size(); ++end) {
      const Element* own = &ElementOf(form, captures[end]);
      if (own != &element && (own != &element + 1 || !element.has_separator)) break;
      count += own == &element ? 1 : 0;
    }
    if (count < element.least_items) {
      lexer.Fail(captures[next].term.at, "expected at least ", element.least_items, " items but found ", count);
    }
    Term list = terms.Unfilled(Term::kList, 0, captures[next].term.at, count);
    for (std::size_t i = 0; next < end; ++next) {
      if (&ElementOf(form, captures[next]) == &element) Set(list, i++, element, captures[next]);
    }
    return list;
  }

  REFLIR_INLINE void Set(Term& parent, std::size_t position, const Element& element, const Capture& capture) {
    if (element.kind < Element::kBool) {
      if (capture.term.is_null() && element.needs_node && capture.term.first == 0 && !header) [[unlikely]] {
        lexer.Fail(capture.term.at, "expected a ", element.type->node_type->key, " but found 'null'");
      }
      return terms.Set(parent, position, capture.term);
    }
    ::new (&terms.all[parent.first + position]) Term(TokenValue(element, capture));
    parent.is_open = parent.is_open || capture.term.detail == kHole;
  }

  Term TokenValue(const Element& element, const Capture& capture) {
    const Token token{static_cast<TokenId>(capture.term.detail), capture.term.at, capture.token};
    if (token.id == kHole) return Hole(token);
    switch (element.kind) {
      case Element::kBool: return Term::Scalar(token.id == kTrue, token.at);
      case Element::kInteger:
      case Element::kFloat: return Term::Scalar(lexer.NumberOf(token, element.kind == Element::kFloat), token.at);
      case Element::kEnum: {
        std::size_t i = 0;
        while (element.literals[i].id != token.id) ++i;
        return Term::Scalar(ValueOf(*element.type, *element.enumerators[i]), token.at);
      }
      case Element::kDataType:
        return Term::Scalar(lexer.At(token.at, [&] { return DataType::Parse(token.text); }), token.at);
      default: return terms.Text(lexer.TextOf(token.text, token.at, buffer), token.at);
    }
  }

  Stack<Nest> nests_;
};

}  // namespace reflir::detail::text
