// Writing declared forms, each only after the automaton has shown that it reads back, and a whole text.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <reflir/text/detail/writer.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail::text {

class FormWriter : Writer {
 public:
  FormWriter(Flattener& flat, Grammar& grammar, const TextOptions& options) : Writer(flat, grammar, options) {}

  /// `type` is null for text that has to name the root's type itself.
  std::string Run(const TypeInfo* type, bool has_comments) {
    has_comments_ = has_comments;
    out_.Expect(8 * terms_.all.size() + 2 * terms_.pool.size());
    Slot* slot = type != nullptr ? &grammar_.WidestSlotFor(*type) : nullptr;
    if (options_.header) PutHeader(slot != nullptr ? slot->types[0]->key : "Object");
    if (slot != nullptr) out_.SetLanguage(grammar_.LanguageFor(*type, out_.language()));
    AddDefinitions(0, slot);
    Finish();
    slot != nullptr ? PutOperand(&flat_.root, {slot}, kLowestPrecedence, false, false)
                    : void(pieces_.Push(Piece::Value(AnyType(), flat_.root, false)));
    Finish();
    std::string text = out_.Take();
    if (options_.header) text += '\n';
    return text;
  }

 private:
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
    std::uint64_t groups = 1;  ///< Those that have had a token.
  };

  /// See PutAtom.
  struct Trial {
    const Slot* slot;
    TokenId token;
    TokenId first_token;
    State* end = nullptr;  ///< Null if it does not read back.
    std::vector<const Element*> elements{};
  };

  /// The TextPrinter of one node.
  class Hatch final : public TextPrinter {
   public:
    Hatch(FormWriter& writer, const Subject& node, const Form& form)
        : writer_(&writer), node_(&node), covered_(form.mentions) {}

    [[nodiscard]] bool is_whole() const {
      for (std::uint32_t i = 0; i < node_->count && !has_failed_; ++i) {
        if (node_->Shows(i) && !covered_[i]) return false;
      }
      return !has_failed_;
    }

    void Text(std::string_view text) override {
      for (std::string_view rest = writer_->texts_.emplace_back(text); !rest.empty();) {
        const bool is_blank = rest[0] == ' ' || rest[0] == '\n';
        std::string_view run = rest.substr(0, is_blank ? 1 : rest.find('\n'));
        run = run.substr(0, is_blank ? 1 : run.find_last_not_of(' ') + 1);
        rest.remove_prefix(run.size());
        Add(is_blank ? Piece{.kind = run == " " ? Piece::kIndent : Piece::kLine, .space_before = true}
                     : Piece::Token(run, Lexer(run, {}, writer_->out_.language().lexicon).token().id));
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
      if ((has_failed_ = list.kind != Term::kList)) return;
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
      writer_->pieces_.Push(Piece::Token(writer_->texts_.emplace_back(token), kOther)).kind = Piece::kLoose;
    }

    void Rest() override {
      if (!writer_->AddRest(*node_, covered_)) Absent("#{");
      covered_.assign(covered_.size(), true);
    }

   private:
    void Add(const Piece& piece) { writer_->pieces_.Push(piece); }

    std::uint32_t Take(std::string_view name) {
      const std::uint32_t field = node_->type->PositionOf(name);
      covered_[field] = true;
      has_failed_ = has_failed_ || field >= node_->count;
      return field;
    }

    void AddValue(const FieldType& type, const Term& term, std::uint32_t field, int precedence) {
      Add(Piece::Value(type, term, node_->Defines(field), precedence));
      const TypeText* held = IsTerm(Plain(type)) ? writer_->TypeOf(term) : nullptr;
      if (held == nullptr) return;
      Slot& slot = writer_->grammar_.SlotFor(*Plain(type).node_type);
      writer_->AddLoose({&slot, precedence}, writer_->grammar_.AfterOperand(slot, *held));
    }

    FormWriter* writer_;
    const Subject* node_;
    std::vector<bool> covered_;
    bool has_failed_ = false;
  };

  void PutHeader(std::string_view root) {
    std::string header = StrCat("#reflir(", kVersion, ", ", Enquoted(root, '"'));
    for (const auto& [key, version] : flat_.versions) header += StrCat(", ", Enquoted(key, '"'), " = ", version);
    out_.Put(header + ')', kGeneric);
    out_.Line();
  }

  void Finish() {
    while (!pieces_.empty()) {
      const Piece piece = pieces_.Pop();
      if (piece.space_before) out_.Space();
      if (piece.line_before) out_.Line();
      switch (piece.kind) {
        case Piece::kToken: out_.Put(piece.text(), piece.id); break;
        case Piece::kLeaf: PutLeaf(piece); break;
        case Piece::kOperand: BeginOperand(piece); break;
        case Piece::kValue: PutAny(piece, IsLabelled(*piece.term)); break;
        case Piece::kEndNode: EndNode(piece); break;
        case Piece::kLoose: Leave(piece); break;
        case Piece::kDefinition: PutDefinition(piece); break;
        default: PutPlain(piece);
      }
    }
  }

  [[gnu::always_inline]] void BeginOperand(const Piece& piece) {
    const Context& context = piece.state->term;
    const TypeText* type = piece.flag ? TypeOf(*piece.term) : nullptr;
    if (type != nullptr) AddLoose(context, grammar_.AfterOperand(*context.slot, *type));
    out_.ExpectTerm(*piece.state, piece.enclosing);
    PutOperand(piece.term, context, piece.number, piece.defines, false);
  }

  void AddLoose(const Context& context, State& after) {
    if (!after.goes_on) return;
    pieces_.Push({.kind = Piece::kLoose,
                  .number = context.precedence,
                  .detail = context.slot,
                  .state = &after,
                  .enclosing = context.enclosing});
  }

  void Leave(const Piece& piece) {
    if (piece.state == nullptr) return out_.Leave({.token = piece.text()});
    out_.Leave({.state = piece.state, .context = {&piece.as<Slot>(), piece.number, piece.enclosing}});
  }

  void EndNode(const Piece& piece) {
    if (piece.state != nullptr) out_.Leave({.state = piece.state});
    out_.EndNode(piece.number);
  }

  void PutAny(const Piece& piece, bool as_label) {
    if (as_label) return PutLabel(*piece.term);
    const FieldType& type = Plain(piece.as<const FieldType>());
    const TypeText* node = TypeOf(*piece.term);
    if (IsTerm(type) && (node != nullptr || piece.term->is_null())) {
      const Context context{&grammar_.SlotFor(*type.node_type), piece.number};
      return PutOperand(piece.term, context, piece.number, piece.defines, piece.flag);
    }
    if (node == nullptr) return PutValue(piece);
    if (node->forms.empty()) return PutGeneric(Occurrence(*piece.term, piece.defines), piece.flag);
    Slot& slot = grammar_.WidestSlotFor(*node->info);
    out_.Put(StrCat("#as(", Enquoted(slot.types[0]->key, '"'), ','), kGeneric);
    out_.Space();
    const std::size_t first = pieces_.size();
    pieces_.Push(Piece::Token(")", kCloseParen));
    SwitchLanguage(*node->info);
    Turn(first);
    PutNode(piece.term, {&slot}, kLowestPrecedence, piece.defines, piece.flag);
  }

  void PutDefinition(const Piece& piece) {
    const Term& reference = references_.emplace_back(BeginDefinition(static_cast<std::uint32_t>(piece.number)));
    const TypeText* type = TypeOf(reference);
    const bool defines = reference.kind == Term::kName;
    if (piece.detail != nullptr && type != nullptr && piece.as<Slot>().Accepts(*type->info)) {
      return PutNode(&reference, {.slot = &piece.as<Slot>(), .wraps = false}, kLowestPrecedence, defines, false);
    }
    if (piece.detail != nullptr && type == nullptr) {
      out_.Put(R"(#as("Object",)", kGeneric);
      out_.Space();
      pieces_.Push(Piece::Token(")", kCloseParen));
    }
    PutAny(Piece::Value(AnyType(), reference, defines), false);
  }

  [[gnu::always_inline]] void PutOperand(const Term* term, const Context& context, Precedence least, bool defines,
                                         bool is_flat) {
    if (IsLabelled(*term)) return PutLabel(*term);
    if (!term->is_null()) return PutNode(term, context, least, defines, is_flat);
    const bool is_taken = out_.Blocks(kNull) || grammar_.Step(*context.slot->start, kNull).action != Edge::kNone;
    is_taken ? out_.Put("#null()", kGeneric) : out_.Put("null", kNull);
  }

  /// A variable has all its fields where it is defined, or first met free, or where its syntax always has them.
  [[gnu::always_inline]] Subject Occurrence(const Term& reference, bool defines) {
    Subject node = SubjectOf(reference, defines);
    if (!node.type->is_variable || defines) return node;
    Facts& facts = flat_.facts[node.entry];
    node.only_name = node.type->repeats_fields ? !Naming::IsPlain(flat_, node.entry)
                                               : !facts.is_free || std::exchange(facts.is_shown, true);
    return node;
  }

  /// Writes the left operands in a loop, since each has the same context as the form that it begins.
  void PutNode(const Term* term, Context context, Precedence least, bool defines, bool is_flat) {
    for (bool is_left = false;; is_left = true) {
      const Subject node = Occurrence(*term, defines);
      if (PutAtom(node, context, least)) return;
      Left left{.may_wrap = !is_left};
      const bool has_forms = !node.type->forms.empty() && !(node.only_name && node.type->repeats_fields);
      if (!has_forms || (!AddForm(node, context, least, nullptr, left) && !AddInBrackets(node, context, left))) {
        return PutGeneric(node, is_flat);
      }
      if (left.operand == nullptr) return;
      term = left.operand;
      if (IsLabelled(*term)) return PutLabel(*term);
      least = left.element->precedence;
      defines = node.Defines(left.element->field);
    }
  }

  /// The quick way for a name or a number. Whether its form reads back depends only on the slot and on the class of its
  /// token, so that is tried once. False if it needs more care.
  [[gnu::always_inline]] bool PutAtom(const Subject& node, const Context& context, Precedence least) {
    if (node.type->forms.empty() || node.type->repeats_fields) return false;
    const Form& form = node.type->forms[0];
    if (form.atom == kNoField || form.syntax.options.precedence < std::min<Precedence>(least, INT32_MAX)) return false;
    const Element& atom = form.elements[form.atom];
    for (std::uint32_t i = 0; i < node.count; ++i) {
      if (i != atom.field && node.Shows(i)) return false;
    }
    if (atom.field >= node.count) return false;
    Piece leaf{.term = &terms_.Through(node.fields[atom.field]), .detail = &atom};
    leaf.id = TokenFor(atom, *leaf.term, false, form.atom == 0, leaf.flag);
    const Trial& trial = TrialOf(node, context, leaf.id);
    if (trial.end == nullptr || out_.Blocks(trial.first_token)) return false;
    const std::size_t start = out_.size();
    for (const Element* element : trial.elements) {
      if (element->space_before) out_.Space();
      element == &atom ? PutLeaf(leaf) : out_.Put(element->literals[0].text, element->literals[0].id);
    }
    if (trial.end->goes_on) out_.Leave({.state = trial.end, .start = start});
    return true;
  }

  [[gnu::always_inline]] const Trial& TrialOf(const Subject& node, const Context& context, TokenId token) {
    if (node.type->index >= trials_.size()) trials_.resize(node.type->index + 1);
    for (const Trial& trial : trials_[node.type->index]) {
      if (trial.slot == context.slot && trial.token == token) return trial;
    }
    return AddTrial(node, context, token);
  }

  [[gnu::noinline]] const Trial& AddTrial(const Subject& node, const Context& context, TokenId token) {
    const std::size_t first = pieces_.size();
    Attempt attempt{node, node.type->forms[0], context, false};
    bool reads_back = AddElements(attempt);
    Trial trial{context.slot, token, attempt.first_token};
    for (const Element& element : attempt.form.steps()) {
      if (element.group == 0 && element.kind != Element::kRest) trial.elements.push_back(&element);
    }
    reads_back = reads_back && pieces_.size() - first == trial.elements.size();
    for (; pieces_.size() > first; pieces_.Drop(1)) {
      reads_back = reads_back && (pieces_.back().kind != Piece::kLeaf || pieces_.back().id == token);
    }
    trial.end = reads_back ? attempt.state : nullptr;
    return trials_[node.type->index].emplace_back(std::move(trial));
  }

  /// The left operand of the form that was chosen, which the caller writes.
  struct Left {
    const Term* operand = nullptr;
    const Element* element = nullptr;
    bool may_wrap = false;
    bool in_brackets = false;
  };

  /// In `( )` if the language leaves those for grouping here, or else in `#( )`. The context becomes that inside.
  bool AddInBrackets(const Subject& node, Context& context, Left& left) {
    const Form& parentheses = Automaton::ParenthesesOf(*context.slot);
    const Edge open = grammar_.Step(*context.slot->start, kOpenParen);
    const std::size_t first = pieces_.size();
    left.in_brackets = true;
    if (!out_.Blocks(kOpenParen) && open.next->Find(parentheses) != nullptr && TakesTerm(*open.next)) {
      const Edge close = grammar_.Step(grammar_.AfterTerm(*open.next, node.type), kCloseParen);
      if (close.action == Edge::kShift && close.next->complete != nullptr && close.next->complete->type == nullptr) {
        if (close.next->goes_on) pieces_.Push({.kind = Piece::kEndNode, .number = Here(), .state = close.next});
        pieces_.Push(Piece::Token(")", kCloseParen));
        if (AddForm(node, open.next->term, kLowestPrecedence, open.next, left)) {
          out_.Put("(", kOpenParen);
          out_.ExpectTerm(*open.next, nullptr);
          context = open.next->term;
          return true;
        }
        pieces_.PopTo(first);
      }
    }
    pieces_.Push(Piece::Token(")", kCloseParen));
    context = grammar_.GroupIn(*context.slot);
    if (AddForm(node, context, kLowestPrecedence, nullptr, left)) return out_.Put("#(", kGroup), true;
    pieces_.PopTo(first);
    return false;
  }

  [[nodiscard]] std::int64_t Here() const { return static_cast<std::int64_t>(out_.size()); }

  /// Whatever it starts with, a term can then be written so that it is read as one.
  bool TakesTerm(State& state) {
    return grammar_.Step(state, kGeneric).action == Edge::kTerm && grammar_.Step(state, kLabel).action == Edge::kTerm;
  }

  /// `gate` is the state after the `(` that the node will stand in, if there is one.
  [[gnu::always_inline]] bool AddForm(const Subject& node, const Context& context, Precedence least, State* gate,
                                      Left& left) {
    const std::size_t first = pieces_.size();
    for (const Form& form : node.type->forms) {
      // A form that ends in a token of its own cannot bind less tightly than all others.
      const Precedence needed = form.is_infix ? least : std::min<Precedence>(least, SyntaxOptions().precedence);
      if (form.syntax.options.precedence < needed || !Holds(form, node)) continue;
      for (const bool is_careful : {false, true}) {
        Attempt attempt{node, form, context, is_careful};
        if (AddElements(attempt) && MayStart(attempt, gate, left) && AddEnding(attempt, left)) {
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

  [[gnu::always_inline]] bool MayStart(const Attempt& attempt, State* gate, const Left& left) {
    if (attempt.left != nullptr) return true;
    if (gate != nullptr) return grammar_.Step(*gate, attempt.first_token).action == Edge::kTerm;
    return left.in_brackets || !out_.Blocks(attempt.first_token);
  }

  /// Whether the form has a place for all that the node holds.
  [[nodiscard, gnu::always_inline]] bool Holds(const Form& form, const Subject& node) const {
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

  [[gnu::always_inline]] bool AddElements(Attempt& attempt) {
    const Subject& node = attempt.node;
    const std::span<const Element> steps = attempt.form.steps();
    std::uint64_t shown = 1;
    for (const Element* element = steps.data(); element != steps.data() + steps.size(); ++element) {
      if (element->group != 0 && !ShowsGroup(attempt, *element)) continue;
      shown |= element->group_bit();
      if (element->field != kNoField && element->field >= node.count) return false;
      if (element->is_item) {
        if (!AddItems(attempt, *element)) return false;
        element += element->has_comma() ? 1 : 0;
      } else if (!Add(attempt, *element, element->field != kNoField ? &node.fields[element->field] : nullptr,
                      element->space_before)) {
        return false;
      }
    }
    // A group that is only an empty list would read as absent.
    return shown == attempt.groups && attempt.state != nullptr && attempt.state->complete == &attempt.form &&
           attempt.state->rival == nullptr;
  }

  static bool ShowsGroup(const Attempt& attempt, const Element& member) {
    const Subject& node = attempt.node;
    const auto shows = [&](std::uint32_t field) { return node.Shows(field); };
    const std::vector<std::uint32_t>& fields = attempt.form.groups[member.group - 1];
    return std::any_of(fields.begin(), fields.end(), shows);
  }

  bool AddItems(Attempt& attempt, const Element& element) {
    const Term& list = terms_.Through(attempt.node.fields[element.field]);
    if (list.kind != Term::kList) return false;
    const Element& comma = (&element)[1];
    for (std::uint32_t i = 0; i < list.count; ++i) {
      if (i != 0 && element.has_comma() && !Add(attempt, comma, nullptr, false)) return false;
      if (!Add(attempt, element, &terms_.all[list.first + i], i != 0 || element.space_before)) return false;
      const bool is_left = attempt.left_operand == &terms_.all[list.first + i];  // That has no piece.
      if (element.on_lines && !is_left) pieces_.back().line_before = true;
    }
    const bool trails =
        attempt.is_careful && list.count == 1 && element.has_comma() && comma.next.size() > 1 &&
        attempt.state->Find(attempt.form) != attempt.state->items.data() + attempt.state->items.size() - 1;
    return !trails || Add(attempt, comma, nullptr, false);
  }

  /// Takes the automaton's step for a token, and sees that it is this element's.
  [[gnu::always_inline]] bool Step(Attempt& attempt, const Element& element, TokenId token, Edge::Action action) {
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

  [[gnu::always_inline]] static bool Reach(Attempt& attempt, const Element& element, State& state) {
    const Item* item = state.Find(attempt.form);
    attempt.state = &state;
    attempt.groups |= element.group_bit();
    return item != nullptr && &item->element() == &element;
  }

  [[gnu::always_inline]] bool Add(Attempt& attempt, const Element& element, const Term* term, bool space) {
    switch (element.kind) {
      case Element::kLiteral: return AddLiteral(attempt, element, space);
      case Element::kLine: return pieces_.Push({.kind = Piece::kLine}), true;
      case Element::kTerm: return AddOperand(attempt, element, *term, space);
      case Element::kRest:
        return !AddRest(attempt.node, attempt.form.mentions) || Step(attempt, element, kRest, Edge::kRest);
      case Element::kValue: {
        pieces_.Push(Piece::Value(*element.type, *term, attempt.node.Defines(element.field))).space_before = space;
        const bool is_engaged =
            term->kind == Term::kCase && term->detail == static_cast<std::uint32_t>(CaseNode::kEngaged);
        return !is_engaged && Step(attempt, element, FirstTokenOf(*element.type, *term), Edge::kValue);
      }
      default: {
        const Term& leaf = terms_.Through(*term);
        Piece& piece = pieces_.Push({.kind = Piece::kLeaf, .space_before = space, .term = &leaf, .detail = &element});
        piece.id = TokenFor(element, leaf, attempt.is_careful, attempt.state == nullptr, piece.flag);
        return Step(attempt, element, piece.id, Edge::kShift);
      }
    }
  }

  [[gnu::always_inline]] bool AddLiteral(Attempt& attempt, const Element& element, bool space) {
    const Literal& literal = element.literals[0];
    if (element.closes_block) pieces_.Push({.kind = Piece::kDedent});
    pieces_.Push(Piece::Token(literal.text, literal.id, space && !element.closes_block));
    if (!Step(attempt, element, literal.id, Edge::kShift)) return false;
    if (element.opens_block) pieces_.Push({.kind = Piece::kIndent, .number = 1});
    if (attempt.state->opens_block_of == nullptr) return true;
    const std::uint32_t first = element.opens_block ? flat_.facts[attempt.node.entry].first_block : 0;
    AddDefinitions(first != 0 ? first + element.block - 1 : kNoField,
                   &grammar_.WidestSlotFor(*attempt.state->opens_block_of->info));
    return true;
  }

  [[gnu::always_inline]] bool AddOperand(Attempt& attempt, const Element& element, const Term& term, bool space) {
    const TypeText* type = TypeOf(term);
    if (type == nullptr && (!term.is_null() || attempt.state == nullptr)) return false;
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
    pieces_.Push({.kind = Piece::kOperand,
                  .space_before = space,
                  .defines = attempt.node.Defines(element.field),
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

  [[gnu::always_inline]] bool AddEnding(const Attempt& attempt, const Left& left) {
    State& state = *attempt.state;
    if (state.is_after_operand) return AddWrapper(attempt, left);
    if (attempt.before_operand != nullptr) pieces_[attempt.last_operand].flag = true;
    if (attempt.form.hatch != nullptr && !AddHatch(attempt)) return false;
    const bool is_open = state.goes_on && attempt.form.hatch == nullptr;
    if (is_open || attempt.before_operand != nullptr || attempt.form.hatch != nullptr) {
      pieces_.Push({.kind = Piece::kEndNode, .number = Here(), .state = is_open ? &state : nullptr});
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
    if (context.enclosing != nullptr && grammar_.Continues(context, state, kGeneric)) return false;
    AddLoose(context, state);
    return true;
  }

  [[gnu::noinline]] bool AddHatch(const Attempt& attempt) {
    const std::size_t first = pieces_.size();
    Hatch hatch(*this, attempt.node, attempt.form);
    attempt.form.hatch->print(*flat_.facts[attempt.node.entry].object, hatch);
    if (!attempt.state->goes_on) return hatch.is_whole();
    // Other forms begin in the same way, so the first token must not be one of theirs.
    const auto is_text = [](const Piece& piece) { return piece.kind <= Piece::kKey; };
    const Piece* next = std::find_if(pieces_.begin() + first, pieces_.end(), is_text);
    return hatch.is_whole() && next != pieces_.end() && next->kind == Piece::kToken &&
           grammar_.Step(*attempt.state, next->id).action == Edge::kNone;
  }

  void AddKeywords(const Subject& node) {
    const Language& outer = out_.language();
    pieces_.Push({.kind = Piece::kLanguage, .detail = &grammar_.LanguageFor(*node.type->info, outer)});
    // Without any, there would be no node at all.
    if (!AddFields(node, Layout::kFlat, [](std::uint32_t /*field*/) { return true; })) {
      pieces_.Push(Piece::Token(node.type->fields[0]->name, kName)).kind = Piece::kKey;
      pieces_.Push(Piece::Value(node.type->TypeOf(0), node.fields[0], false));
    }
    pieces_.Push({.kind = Piece::kLanguage, .detail = &outer});
  }

  /// `#{a=1}`. False if there is nothing to write.
  bool AddRest(const Subject& node, const std::vector<bool>& covered) {
    const std::size_t first = pieces_.size();
    pieces_.Push(Piece::Token("#{", kRest, true));
    const bool has_any = AddFields(node, node.type->always_labelled ? Layout::kFlat : Layout::kOneLine,
                                   [&](std::uint32_t field) { return !covered[field]; });
    has_any ? void(pieces_.Push(Piece::Token("}", kCloseBrace))) : pieces_.PopTo(first);
    return has_any;
  }

  /// kOther if the element cannot spell it.
  [[gnu::always_inline]] TokenId TokenFor(const Element& element, const Term& leaf, bool is_careful, bool is_first,
                                          bool& is_quoted) const {
    const Lexicon& lexicon = out_.language().lexicon;
    if (element.kind >= Element::kVariableName && element.kind <= Element::kQuotedText) {
      if (leaf.kind != Term::kText) return kOther;
      const std::string_view text = terms_.TextOf(leaf);
      const bool is_name = element.kind == Element::kVariableName;
      if (!is_careful && element.kind != Element::kQuotedText) {
        if (IsWord(text) && lexicon.Find(text) == kName) return kName;
        if (is_name && !is_first && IsNumeral(text)) return kInteger;
      }
      is_quoted = true;
      return is_name ? kName : kString;
    }
    if (leaf.kind != Term::kScalar || leaf.is_null()) return kOther;
    if (element.kind == Element::kDataType) return lexicon.Find(Brief(leaf.scalar()));
    if (element.kind != Element::kEnum) return TokenOf(leaf.scalar());
    for (std::size_t i = 0; i < element.literals.size(); ++i) {
      if (element.type->enumerators[i].value == static_cast<std::int64_t>(leaf.scalar().bits()))
        return element.literals[i].id;
    }
    return kOther;
  }

  [[gnu::always_inline]] void PutLeaf(const Piece& piece) {
    const Term& leaf = *piece.term;
    if (leaf.kind == Term::kText) {
      const std::string_view text = terms_.TextOf(leaf);
      return piece.flag ? out_.Put(Enquoted(text, piece.id == kName ? '`' : '"'), piece.id) : out_.Put(text, piece.id);
    }
    const Any value = leaf.scalar();
    const auto number = static_cast<std::int64_t>(value.bits());
    const Element& element = piece.as<const Element>();
    if (element.kind == Element::kEnum) return out_.Put(NameAmong(element.type->enumerators, number), piece.id);
    if (value.kind() != Any::Kind::kInt) return out_.Put(SpellScalar(value, leaf.is_single), piece.id);
    out_.Put(TextPiece(number).view(), piece.id);
  }

  static inline const std::vector<std::uint32_t> kNoFields;
  std::vector<std::vector<Trial>> trials_;  ///< By type.
  std::deque<std::string> texts_;
  std::deque<Term> references_;
};

inline std::string Print(const ObjectRef& given, const TypeInfo& declared, const TextOptions& options) {
  ObjectRef root = given;
  const bool is_node = root.defined() && BuiltinOf(root.get()) == Builtin::kNone;
  bool has_comments = false;
  for (const TypeInfo* type = is_node ? &root->GetTypeInfo() : nullptr; type != nullptr; type = type->parent) {
    const std::shared_ptr<const CustomText> custom = Grammar::Current()->Describe(*type).custom;
    if (custom == nullptr || !custom->remarks.prepare) continue;
    if (ObjectRef prepared = custom->remarks.prepare(root); (has_comments = prepared.defined())) root = prepared;
    break;
  }
  const bool is_typed = declared.depth != 0 && declared.builtin == Builtin::kNone;
  const TypeInfo* type = is_typed ? &declared : (is_node && options.header ? &root->GetTypeInfo() : nullptr);
  std::optional<Flattener> flat;
  const std::shared_ptr<Grammar> grammar = Grammar::Prepared([&](Grammar& fresh) {
    flat.emplace(root.get(), fresh, options);
    if (type != nullptr) fresh.LanguageFor(*type, fresh.no_language());
  });
  return FormWriter(*flat, *grammar, options).Run(type, has_comments);
}

}  // namespace reflir::detail::text
