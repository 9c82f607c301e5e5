// Choosing a node's form. One is taken only after the automaton has shown that it reads back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/writer.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// It only adds pieces. FormWriter writes them.
class FormChooser : protected Writer {
 protected:
  FormChooser(Flattener& flat, Grammar& grammar, const TextOptions& options) : Writer(flat, grammar, options) {}
  ~FormChooser() = default;

  /// The left operand of the form that was chosen, which the caller writes.
  struct Left {
    const Term* operand = nullptr;
    const Element* element = nullptr;
    bool may_wrap = false;
    bool in_brackets = false;
  };

  [[nodiscard]] std::int64_t Here() const { return static_cast<std::int64_t>(out_.size()); }

  void AddLoose(const Context& context, State& after) {
    if (!after.goes_on) return;
    pieces_.push_back({.kind = Piece::kLoose,
                       .number = context.precedence,
                       .detail = context.slot,
                       .state = &after,
                       .enclosing = context.enclosing});
  }

  /// Whatever it starts with, a term can then be written so that it is read as one.
  bool TakesTerm(State& state) {
    return grammar_.Step(state, kGeneric).action == Edge::kTerm && grammar_.Step(state, kLabel).action == Edge::kTerm;
  }

  /// `gate` is the state after the `(` that the node will stand in, if there is one.
  REFLIR_INLINE bool AddInForm(const Subject& node, const Context& context, Precedence least, State* gate, Left& left) {
    const std::size_t first = pieces_.size();
    for (const Form& form : node.type->forms) {
      // A form that ends in a token of its own cannot bind less tightly than all others.
      const Precedence needed = form.is_infix ? least : std::min<Precedence>(least, SyntaxOptions().precedence);
      if (form.syntax.options.precedence < needed || !Holds(form, node)) continue;
      for (const bool is_careful : {false, true}) {
        Attempt attempt{node, form, context, is_careful};
        if (AddElements(attempt) && MayStart(attempt, gate, left, least) && AddEnding(attempt, left)) {
          Turn(first);
          left.operand = attempt.left_operand;
          left.element = attempt.left;
          return true;
        }
        pieces_.PopTo(first);
      }
    }
    return false;
  }

  /// Whether the node's text in this form has no token.
  [[nodiscard]] bool IsEmptyIn(const Form& form, const Subject& node) const {
    const auto is_empty = [&](const Element& element) {
      if (element.field == kNoField || element.group != 0)
        return element.field == kNoField || !node.Shows(element.field);
      const Term& list = terms_.Through(node.fields[element.field]);
      return list.kind == Term::kList && list.count == 0;
    };
    return form.type == node.type && Holds(form, node) && AllOf(form.steps(), is_empty) &&
           !AnyOf(form.unmentioned, [&](std::uint32_t field) { return node.Shows(field); });
  }

  /// kOther if the element cannot spell it.
  REFLIR_INLINE TokenId TokenFor(const Element& element, const Term& leaf, bool is_careful, bool is_first,
                                 bool& is_quoted) const {
    const Vocabulary& vocabulary = out_.language().vocabulary;
    if (element.kind >= Element::kVariableName && element.kind <= Element::kQuotedText) {
      if (leaf.kind != Term::kText) return kOther;
      const std::string_view text = terms_.TextOf(leaf);
      if (vocabulary.lexicon() != nullptr) return DeclaredToken(element, text, is_quoted);
      const bool is_name = element.kind == Element::kVariableName;
      if (!is_careful && element.kind != Element::kQuotedText) {
        if (IsNumeral(text)) {
          if (is_name && !is_first) return vocabulary.Find(text, kInteger);
        } else if (IsWord(text) && vocabulary.Find(text) == kName) {
          return kName;
        }
      }
      is_quoted = true;
      return is_name ? kName : kString;
    }
    if (element.kind == Element::kEnum) {
      const Literal* literal = SpellingOf(element, leaf);
      return literal != nullptr ? literal->id : kOther;
    }
    if (leaf.kind != Term::kScalar || leaf.is_null()) return kOther;
    if (element.kind == Element::kDataType && vocabulary.lexicon() == nullptr)
      return vocabulary.Find(Brief(leaf.scalar()));
    return TokenOfScalar(leaf);
  }

  /// Null if the form has no spelling for this enumerator. An Array has its enumerators by name.
  [[nodiscard]] const Literal* SpellingOf(const Element& element, const Term& leaf) const {
    const auto* found = FindIf(element.enumerators, [&](const Enumerator* one) {
      if (leaf.kind == Term::kText) return one->name == terms_.TextOf(leaf);
      return leaf.kind == Term::kScalar && !leaf.is_null() &&
             one->value == static_cast<std::int64_t>(leaf.scalar().bits());
    });
    return found != nullptr ? &element.literals[found - element.enumerators.data()] : nullptr;
  }

 private:
  REFLIR_NOINLINE TokenId DeclaredToken(const Element& element, std::string_view text, bool& is_quoted) const {
    const Vocabulary& vocabulary = out_.language().vocabulary;
    const bool is_character = element.token == kCharacter;
    if (!is_character && element.kind != Element::kQuotedText) {
      const TokenId id = vocabulary.Classify(text);
      return id == element.token || grammar_.literals().PlainOf(id) == element.token ? id : kOther;
    }
    is_quoted = true;
    const TokenId id = is_character ? kCharacter : kString;
    return InQuotes(text, id, *vocabulary.lexicon()).empty() ? kOther : id;
  }

  /// One try at writing a node in one of its forms. It only adds pieces, so a failure costs nothing.
  struct Attempt {
    const Subject& node;
    const Form& form;
    const Context& context;
    /// Strings are quoted, and lists end with a comma.
    bool is_careful;
    State* state = nullptr;  ///< Null before the first token.
    TokenId first_token = kEnd;
    const Element* left = nullptr;
    const Term* left_operand = nullptr;
    /// If the last piece is an operand: the state before it, and its place among the pieces.
    State* before_operand = nullptr;
    std::size_t last_operand = 0;
    std::uint64_t groups = 1;                                   ///< Those that have had a token.
    LeanVector<std::pair<const State*, std::uint32_t>> path{};  ///< For a form that forks: each state, and its element.
  };

  /// The TextPrinter of one node.
  class Hatch final : public TextPrinter {
   public:
    Hatch(FormChooser& writer, const Subject& node, const Form& form)
        : writer_(&writer), node_(&node), covered_(form.mentions) {}

    [[nodiscard]] bool is_whole() const {
      for (std::uint32_t i = 0; i < node_->count && !has_failed_; ++i) {
        if (node_->Shows(i) && !covered_[i]) return false;
      }
      return !has_failed_;
    }

    void Text(std::string_view text) override {
      for (std::string_view rest = *writer_->texts_.push_back(Box(new std::string(text))); !rest.empty();) {
        const bool is_blank = rest[0] == ' ' || rest[0] == '\n';
        std::string_view run = rest.substr(0, is_blank ? 1 : rest.find('\n'));
        run = run.substr(0, is_blank ? 1 : run.find_last_not_of(' ') + 1);
        rest.remove_prefix(run.size());
        Add(is_blank ? Piece{.kind = run == " " ? Piece::kIndent : Piece::kLine, .space_before = true}
                     : Piece::Token(run, Lexer(run, {}, writer_->out_.language().vocabulary).token().id));
      }
    }

    void Indent(int levels) override { Add({.kind = Piece::kIndent, .number = levels}); }

    void Field(std::string_view name, int precedence) override {
      const std::uint32_t field = Take(name);
      if (field < node_->count) AddValue(node_->type->TypeOf(field), node_->fields[field], field, precedence);
    }

    void Item(std::string_view name, std::size_t index, int precedence) override {
      const std::uint32_t field = Take(name);
      if (has_failed_) return;
      const Term& list = writer_->terms_.Through(node_->fields[field]);
      has_failed_ = list.kind != Term::kList;
      if (has_failed_) return;
      CheckIndex(index, list.count, "a list");
      AddValue(ItemType(Plain(node_->type->TypeOf(field))), writer_->terms_.all[list.first + index], field, precedence);
    }

    void Keywords(std::string_view name, std::string_view before) override {
      const std::uint32_t field = node_->type->PositionOf(name);
      if (field >= node_->count) return;
      const Term& held = node_->fields[field];
      if (held.kind != Term::kEntry || writer_->IsLabelled(held) || writer_->TypeOf(held) == nullptr) return;
      const Subject inner = writer_->SubjectOf(held, node_->Defines(field));
      if (inner.count == 0 || writer_->flat_.facts[inner.entry].first_block != 0) return;
      Cover(name);
      Text(before);
      writer_->AddKeywords(inner);
    }

    void Cover(std::string_view name) override { covered_[node_->type->PositionOf(name)] = true; }

    void Absent(std::string_view token) override {
      writer_->pieces_.push_back(Piece::Token(*writer_->texts_.push_back(Box(new std::string(token))), kOther)).kind =
          Piece::kLoose;
    }

    void Rest() override {
      const bool has_any = writer_->AddRest(*node_, covered_);
      has_failed_ = has_failed_ || (has_any && writer_->grammar_.lexicon() != nullptr);
      if (!has_any) Absent("#{");
      covered_.assign(covered_.size(), true);
    }

   private:
    void Add(const Piece& piece) { writer_->pieces_.push_back(piece); }

    std::uint32_t Take(std::string_view name) {
      const std::uint32_t field = node_->type->PositionOf(name);
      covered_[field] = true;
      has_failed_ = has_failed_ || field >= node_->count;
      return field;
    }

    void AddValue(const FieldType& type, const Term& term, std::uint32_t field, int precedence) {
      Add(Piece::Value(type, term, node_->Defines(field), precedence));
      const TypeText* held = IsTerm(Plain(type)) ? writer_->TypeOf(term) : nullptr;
      has_failed_ = has_failed_ || (held == nullptr && writer_->grammar_.lexicon() != nullptr);
      if (held == nullptr) return;
      Slot& slot = writer_->grammar_.SlotFor(*Plain(type).node_type);
      writer_->AddLoose({&slot, precedence}, writer_->grammar_.AfterOperand(slot, *held));
    }

    FormChooser* writer_;
    const Subject* node_;
    LeanVector<bool> covered_;
    bool has_failed_ = false;
  };

  REFLIR_INLINE bool MayStart(const Attempt& attempt, State* gate, const Left& left, Precedence least) {
    if (attempt.left != nullptr) return true;
    if (!left.may_wrap && attempt.first_token != kName) {
      const Edge first = grammar_.Step(*attempt.context.slot->start, attempt.first_token);
      if (first.is_signed && least >= first.precedence) return false;  // As in `(-2) ** 2`.
    }
    if (gate != nullptr) return grammar_.Step(*gate, attempt.first_token).action == Edge::kTerm;
    return left.in_brackets || !out_.Blocks(attempt.first_token);
  }

  /// Whether the form has a place for all that the node holds.
  [[nodiscard]] REFLIR_INLINE bool Holds(const Form& form, const Subject& node) const {
    for (const auto& [field, value] : form.fixed) {
      const Term* own = field < node.count ? &node.fields[field] : nullptr;
      if (own == nullptr || (own->kind != Term::kScalar && own->kind != Term::kText)) return false;
      if (value != (own->kind == Term::kText ? Any(terms_.TextOf(*own)) : own->scalar())) return false;
    }
    for (const std::uint32_t field : form.has_rest || form.hatch != nullptr ? kNoFields : form.unmentioned) {
      if (node.Shows(field)) return false;
    }
    return true;
  }

  REFLIR_INLINE bool AddElements(Attempt& attempt) {
    const Subject& node = attempt.node;
    const LeanSpan<const Element> steps = attempt.form.steps();
    std::uint64_t shown = 1;
    for (const Element* element = steps.data(); element != steps.data() + steps.size(); ++element) {
      if (element->group != 0 && !ShowsGroup(attempt, *element)) continue;
      shown |= element->group_bit();
      if (element->field != kNoField && element->field >= node.count) return false;
      if (element->is_item) {
        if (!AddItems(attempt, *element)) return false;
        element += element->has_separator ? 1 : 0;
      } else if (!Add(attempt, *element, element->field != kNoField ? &node.fields[element->field] : nullptr,
                      element->space_before)) {
        return false;
      }
    }
    // A group that is only an empty list would read as absent.
    return shown == attempt.groups && attempt.state != nullptr && attempt.state->complete == &attempt.form &&
           attempt.state->rival == nullptr && IsResolvedAlike(attempt);
  }

  static bool IsResolvedAlike(const Attempt& attempt) {
    std::uint32_t next = kNoField;
    for (std::size_t i = attempt.path.size(); i-- > 0;) {
      next = attempt.path[i].first->Before(attempt.form, next).at;
      if (next != attempt.path[i].second) return false;
    }
    return true;
  }

  static bool ShowsGroup(const Attempt& attempt, const Element& member) {
    const Subject& node = attempt.node;
    const auto shows = [&](std::uint32_t field) { return node.Shows(field); };
    const LeanVector<std::uint32_t>& fields = attempt.form.groups[member.group - 1];
    return AnyOf(fields, shows);
  }

  bool AddItems(Attempt& attempt, const Element& element) {
    const Term& list = terms_.Through(attempt.node.fields[element.field]);
    if (list.kind != Term::kList || list.count < element.least_items) return false;
    const Element& comma = (&element)[1];
    for (std::uint32_t i = 0; i < list.count; ++i) {
      if (i != 0 && element.has_separator && !AddLiteral(attempt, comma, comma.space_before)) return false;
      if (!Add(attempt, element, &terms_.all[list.first + i], i != 0 ? element.space_between : element.space_before))
        return false;
      const bool is_left = attempt.left_operand == &terms_.all[list.first + i];  // That has no piece.
      if (element.on_lines && !is_left && (i != 0 || element.starts_line)) pieces_.back().line_before = true;
      if (element.on_lines && !element.has_separator && element.kind == Element::kTerm && i >= 3 && !attempt.form.forks)
        i += JoinItems(attempt, list.count - 1 - i);
    }
    const bool trails =
        attempt.is_careful && list.count == 1 && element.has_separator && comma.next.size() > 1 &&
        attempt.state->Find(attempt.form) != attempt.state->items.data() + attempt.state->items.size() - 1;
    return !trails || AddLiteral(attempt, comma, false);
  }

  /// One piece stands for a run of items that are written alike, but for the last, whose piece may yet change. Returns
  /// how many of the `more` items it has taken in, since a type that left the state as it was will do so again.
  std::uint32_t JoinItems(Attempt& attempt, std::uint32_t more) {
    Piece* const last = &pieces_.back();
    if (last[-2].state != last[-1].state || last[-1].state != last->state) return 0;
    const TypeText* type = last->state == attempt.state ? TypeOf(last->term[-1]) : nullptr;
    std::uint32_t taken = 0;
    while (taken < more && type != nullptr && TypeOf(last->term[taken]) == type &&
           TypeOf(last->term[taken + 1]) == type)
      ++taken;
    last->term += taken;
    last[-2].detail = last->term - 1;
    last[-1] = *last;
    pieces_.Drop(1);
    --attempt.last_operand;
    return taken;
  }

  /// Takes the automaton's step for a token, and sees that it is this element's.
  REFLIR_INLINE bool Step(Attempt& attempt, const Element& element, TokenId token, Edge::Action action) {
    if (attempt.state == nullptr) {
      if (token == kLabel || token == kGeneric) return false;
      attempt.state = attempt.context.slot->start;
      attempt.first_token = token;
    }
    State& state = *attempt.state;
    if (state.is_after_operand && !grammar_.Continues(attempt.context, state, token)) return false;
    const Edge edge = grammar_.Step(state, token);
    attempt.before_operand = nullptr;
    return edge.action == action && Reach(attempt, element, *edge.next);
  }

  REFLIR_INLINE static bool Reach(Attempt& attempt, const Element& element, State& state) {
    const auto at = static_cast<std::uint32_t>(&element - attempt.form.elements.data());
    attempt.state = &state;
    attempt.groups |= element.group_bit();
    if (attempt.form.forks) attempt.path.push_back({&state, at});
    return AnyOf(state.items, [&](const Item& item) { return item.form == &attempt.form && item.at == at; });
  }

  REFLIR_INLINE bool Add(Attempt& attempt, const Element& element, const Term* term, bool space) {
    switch (element.kind) {
      case Element::kLiteral: return AddLiteral(attempt, element, space);
      case Element::kLine: return pieces_.push_back({.kind = Piece::kLine}), true;
      case Element::kTerm: return AddOperand(attempt, element, *term, space);
      case Element::kRest:
        return !AddRest(attempt.node, attempt.form.mentions) ||
               (grammar_.lexicon() == nullptr && Step(attempt, element, kRest, Edge::kRest));
      case Element::kValue: {
        if (grammar_.lexicon() != nullptr) return false;
        pieces_.push_back(Piece::Value(*element.type, *term, attempt.node.Defines(element.field))).space_before = space;
        const bool is_engaged =
            term->kind == Term::kCase && term->detail == static_cast<std::uint32_t>(CaseNode::kEngaged);
        return !is_engaged && Step(attempt, element, FirstTokenOf(*element.type, *term), Edge::kValue);
      }
      default: {
        const Term& leaf = terms_.Through(*term);
        Piece& piece =
            pieces_.push_back({.kind = Piece::kLeaf, .space_before = space, .term = &leaf, .detail = &element});
        piece.id = TokenFor(element, leaf, attempt.is_careful, attempt.state == nullptr, piece.flag);
        return Step(attempt, element, piece.id, Edge::kShift);
      }
    }
  }

  REFLIR_INLINE bool AddLiteral(Attempt& attempt, const Element& element, bool space) {
    const Literal& literal = element.literals[0];
    if (element.closes_block) pieces_.push_back({.kind = Piece::kDedent});
    pieces_.push_back(Piece::Token(literal.text, literal.id, space && !element.closes_block));
    if (!Step(attempt, element, literal.id, Edge::kShift)) return false;
    if (element.opens_block) pieces_.push_back({.kind = Piece::kIndent, .number = 1});
    if (attempt.state->opens_block_of == nullptr) return true;
    const std::uint32_t first = element.opens_block ? flat_.facts[attempt.node.entry].first_block : 0;
    AddDefinitions(first != 0 ? first + element.block - 1 : kNoField,
                   &grammar_.WidestSlotFor(*attempt.state->opens_block_of->info));
    return true;
  }

  REFLIR_INLINE bool AddOperand(Attempt& attempt, const Element& element, const Term& term, bool space) {
    const TypeText* type = TypeOf(term);
    if (type == nullptr && (!term.is_null() || attempt.state == nullptr || grammar_.lexicon() != nullptr)) return false;
    if (attempt.state == nullptr) {
      attempt.left = &element;
      attempt.left_operand = &term;
      return Reach(attempt, element, grammar_.AfterOperand(*attempt.context.slot, *type));
    }
    State& state = *attempt.state;
    if (!TakesTerm(state) || (state.is_after_operand && !grammar_.Continues(attempt.context, state, kGeneric)))
      return false;
    if (attempt.before_operand != nullptr && !MayFollowOperand(attempt)) return false;
    attempt.before_operand = &state;
    attempt.last_operand = pieces_.size();
    pieces_.push_back({.kind = Piece::kOperand,
                       .space_before = space,
                       .defines = attempt.node.Defines(element.field),
                       .needs_node = element.needs_node,
                       .number = element.precedence,
                       .term = &term,
                       .state = &state,
                       .enclosing = attempt.context.enclosing});
    return Reach(attempt, element, grammar_.AfterTerm(state, type));
  }

  /// Two terms in a row are one, whatever their brackets, where the language applies a term to the next.
  bool MayFollowOperand(const Attempt& attempt) {
    Piece& earlier = pieces_[attempt.last_operand];
    earlier.flag = true;
    const Context& context = attempt.before_operand->term;
    const TypeText* type = TypeOf(*earlier.term);
    return type == nullptr || !grammar_.Continues(context, grammar_.AfterOperand(*context.slot, *type), kGeneric);
  }

  REFLIR_INLINE bool AddEnding(const Attempt& attempt, const Left& left) {
    State& state = *attempt.state;
    if (state.is_after_operand) return AddWrapper(attempt, left);
    if (attempt.before_operand != nullptr) pieces_[attempt.last_operand].flag = true;
    if (attempt.form.hatch != nullptr && !AddHatch(attempt)) return false;
    const bool is_open = state.goes_on && attempt.form.hatch == nullptr;
    if (is_open || attempt.before_operand != nullptr || attempt.form.hatch != nullptr) {
      pieces_.push_back({.kind = Piece::kEndNode, .number = Here(), .state = is_open ? &state : nullptr});
    }
    return true;
  }

  /// A form that is only its left operand has no text of its own to put in brackets.
  bool AddWrapper(const Attempt& attempt, const Left& left) {
    const Context& context = attempt.context;
    State& state = *attempt.state;
    if (!left.may_wrap || attempt.form.hatch != nullptr ||
        !Automaton::Wraps(context, state, *TypeOf(*attempt.left_operand))) {
      return false;
    }
    if (grammar_.IsEnclosed(context) && grammar_.Continues(context, state, kGeneric)) return false;
    AddLoose(context, state);
    return true;
  }

  REFLIR_NOINLINE bool AddHatch(const Attempt& attempt) {
    const std::size_t first = pieces_.size();
    Hatch hatch(*this, attempt.node, attempt.form);
    attempt.form.hatch->print(*flat_.facts[attempt.node.entry].object, hatch);
    if (!attempt.state->goes_on) return hatch.is_whole();
    // Other forms begin in the same way, so the first token must not be one of theirs.
    const auto is_text = [](const Piece& piece) { return piece.kind <= Piece::kKey; };
    const Piece* next = FindIf(LeanSpan<Piece>(pieces_).From(first), is_text);
    return hatch.is_whole() && next != nullptr && next->kind == Piece::kToken &&
           grammar_.Step(*attempt.state, next->id).action == Edge::kNone;
  }

  void AddKeywords(const Subject& node) {
    const Language& outer = out_.language();
    pieces_.push_back({.kind = Piece::kLanguage, .detail = &grammar_.LanguageFor(*node.type->info, outer)});
    // Without any, there would be no node at all.
    if (!AddFields(node, Layout::kFlat, [](std::uint32_t /*field*/) { return true; })) {
      pieces_.push_back(Piece::Token(node.type->fields[0]->name, kName)).kind = Piece::kKey;
      pieces_.push_back(Piece::Value(node.type->TypeOf(0), node.fields[0], false));
    }
    pieces_.push_back({.kind = Piece::kLanguage, .detail = &outer});
  }

  /// `#{a=1}`. False if there is nothing to write.
  bool AddRest(const Subject& node, const LeanVector<bool>& covered) {
    const std::size_t first = pieces_.size();
    pieces_.push_back(Piece::Token("#{", kRest, true));
    const bool has_any = AddFields(node, node.type->always_labelled ? Layout::kFlat : Layout::kOneLine,
                                   [&](std::uint32_t field) { return !covered[field]; });
    if (has_any) {
      pieces_.push_back(Piece::Token("}", kCloseBrace));
    } else {
      pieces_.PopTo(first);
    }
    return has_any;
  }

  static inline const LeanVector<std::uint32_t> kNoFields;
  LeanVector<Box<std::string>> texts_;
};

}  // namespace reflir::detail::text
