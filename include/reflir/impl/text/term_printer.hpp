// The last stage of printing from terms, which can write any graph. printer.hpp describes the whole printer.
//
// The work that remains is a stack of pieces (print_job.hpp). Each step pops a piece, and either writes it or replaces
// it by smaller pieces, so the depth of the graph does not matter. For a list of integers:
//
//     Text so far  Stack, from the top
//                  Value([1, 2])
//     [            Value(1), `,`, space, Value(2), `]`
//     [1           `,`, space, Value(2), `]`
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/text/custom_printer.hpp>
#include <reflir/impl/text/form_writer.hpp>
#include <reflir/impl/text/generic_writer.hpp>
#include <reflir/impl/text/label_writer.hpp>
#include <string>

namespace reflir::detail::text {

/// Passes each piece to the writer for its kind: the FormWriter, the GenericWriter or the LabelWriter. It is also the
/// `Graph` of its FormWriter.
class TermPrinter {
 public:
  using Held = const Term*;
  using Node = NodeView;
  struct List {
    const Term* first;
    std::size_t size;

    Held operator[](std::size_t i) const { return first + i; }
  };

  /// `bracketed` says for each entry whether it must be in parentheses. It is empty if none must.
  TermPrinter(Flattener& flat, Grammar& grammar, const TextOptions& options, TokenWriter& out,
              const LeanVector<bool>& bracketed, bool has_comments)
      : job_{flat, grammar, options, out}, out_(out), bracketed_(bracketed), labels_(job_, has_comments) {}

  /// `type` is null for text that has to name the root's type itself.
  void Run(const TypeInfo* type) {
    Grammar& grammar = job_.grammar;
    out_.Expect(8 * job_.terms.all.size() + 2 * job_.terms.pool.size());
    Slot* slot = type != nullptr ? &grammar.RootSlotFor(*type) : nullptr;
    if (job_.options.header) {
      out_.Put(job_.flat.header.Spell(slot != nullptr ? slot->types[0]->key : "Object"), kGeneric);
      out_.Line();
    }
    if (slot != nullptr) out_.SetLanguage(grammar.LanguageFor(*type, out_.language()));
    labels_.AddDefinitions(0, slot != nullptr ? &grammar.WidestSlotFor(*slot->types[0]) : nullptr);
    job_.ReverseFrom(0);
    Finish();
    if (slot != nullptr) {
      forms_.PutRoot(&job_.flat.root, *slot);
    } else {
      PutValue(AnyType(), &job_.flat.root, false);
    }
    Finish();
  }

  // The remaining public members are the interface for the FormWriter, which NodeGraph documents.

  static Owned& ShapesIn(Grammar& grammar) { return grammar.shapes_of_terms; }
  static bool has_given_up() { return false; }
  [[nodiscard]] REFLIR_INLINE const TypeText* TypeOf(Held term) const { return job_.TypeOf(*term); }
  [[nodiscard]] REFLIR_INLINE bool HoldsNode(Held term) const { return TypeOf(term) != nullptr; }
  [[nodiscard]] bool IsLabelled(Held term) const { return job_.IsLabelled(*term); }
  [[nodiscard]] NodeView Peek(Held term) const { return job_.ViewOf(*term, false); }

  [[nodiscard]] REFLIR_INLINE bool IsOrdinary(Held term, const TypeText& type, bool defines) const {
    if (IsLabelled(term)) return false;
    return !type.is_variable || defines || !job_.flat.facts[term->first].is_free ||
           job_.flat.facts[term->first].is_shown;
  }
  static bool IsOrdinary(Held /*list*/) { return true; }

  /// A variable is written with all its fields where it is defined, at its first use if it is free, and wherever its
  /// syntax always has them. Elsewhere only its name is written.
  REFLIR_INLINE NodeView Open(Held term, const TypeText& type, bool defines) {
    NodeView node = job_.ViewOf(*term, defines);
    if (!type.is_variable || defines) return node;
    Facts& facts = job_.flat.facts[node.entry];
    node.only_name = type.repeats_fields ? !Naming::IsPlain(job_.flat, node.entry)
                                         : !facts.is_free || Exchange(facts.is_shown, true);
    return node;
  }

  static const Form* OpenQuickly(Held /*term*/, NodeView& /*node*/) { return nullptr; }
  static bool OpenAs(const auto&... /*anything*/) { return false; }

  static Held FieldOf(const NodeView& node, std::uint32_t field) { return node.fields + field; }
  static Held FieldOf(const NodeView& node, const ShapeTree::Step& step) { return node.fields + step.element->field; }
  static bool Shows(const NodeView& node, std::uint32_t field) { return node.Shows(field); }
  static bool Defines(const NodeView& node, std::uint32_t field) { return node.Defines(field); }
  static bool MayTakeForm(const NodeView& node) { return !node.only_name || !node.type->repeats_fields; }
  [[nodiscard]] bool NeedsBrackets(const NodeView& node) const { return !bracketed_.empty() && bracketed_[node.entry]; }

  [[nodiscard]] REFLIR_INLINE Leaf LeafOf(Held held) const {
    const Term& term = job_.terms.Through(*held);
    if (term.kind == Term::kText) return Leaf::Text(job_.terms.TextOf(term));
    return term.kind == Term::kScalar ? Leaf::Scalar(term.scalar(), term.is_single) : Leaf();
  }

  REFLIR_INLINE bool TextOf(Held held, std::string_view& text) const {
    const Term& term = job_.terms.Through(*held);
    if (term.kind == Term::kText) text = job_.terms.TextOf(term);
    return term.kind == Term::kText;
  }

  [[nodiscard]] REFLIR_INLINE static std::uint64_t NumberOf(Held held) {
    return held->kind == Term::kScalar && !held->is_null() && held->count == 0 ? held->first : UINT64_MAX;
  }

  bool ListOf(Held held, List& list) const {
    const Term& term = job_.terms.Through(*held);
    if (term.kind == Term::kList) list = {job_.terms.all.begin() + term.first, term.count};
    return term.kind == Term::kList;
  }
  static void NoteList(Held /*list*/) {}
  static void Prefetch(Held /*item*/) {}

  /// Returns the first token of a value in the generic form, for a trial. It is kOther for an optional that holds null,
  /// which cannot appear in a declared form.
  [[nodiscard]] TokenId FirstTokenOf(const FieldType& type, Held term) const {
    const bool is_engaged = term->kind == Term::kCase && term->detail == static_cast<std::uint32_t>(CaseNode::kEngaged);
    return is_engaged ? kOther : generic_.FirstTokenOf(type, *term);
  }

  void ResumeLater(std::size_t floor) { job_.Add(piece::Forms{floor}); }
  void PutLabel(Held term) { labels_.PutLabel(*term); }
  void PutGeneric(const NodeView& node, bool is_flat) { generic_.PutNode(node, is_flat); }
  void PutValue(const FieldType& type, Held term, bool defines) { job_.Add(piece::Value{&type, term, defines}); }

  void PutRest(const NodeView& node, const Form& form) {
    const std::size_t first = job_.pieces.size();
    generic_.AddRest(node, form.mentions);
    job_.ReverseFrom(first);
  }

  void NoteRoomForLabels() { labels_.NoteRoom(); }
  [[nodiscard]] bool HasBlocks(const NodeView& node) const { return job_.flat.facts[node.entry].first_block != 0; }

  /// Schedules the definitions of the labels in one of the node's blocks, which are numbered from 1.
  void PutDefinitions(const NodeView& node, std::uint32_t block, Slot& slot) {
    const std::size_t first = job_.pieces.size();
    labels_.AddDefinitions(job_.flat.facts[node.entry].first_block + block - 1, &slot);
    job_.ReverseFrom(first);
  }

  /// Runs the form's print function as part of a trial. If its output holds the whole node and will read back, this
  /// keeps the pieces for PutCustomPieces and returns true. `state` is the parser's state at the end of the form's
  /// format.
  REFLIR_NOINLINE bool TryPrintFunction(const NodeView& node, const Form& form, State& state) {
    const std::size_t first = job_.pieces.size();
    CustomPrinter printer(job_, generic_, texts_, node, form);
    form.callbacks->print(*job_.flat.facts[node.entry].object, printer);
    const LeanSpan<Piece> added = LeanSpan<Piece>(job_.pieces).From(first);
    // If other forms begin in the same way, the function's first token must not continue one of those.
    const auto is_text = [](const Piece& piece) {
      return piece.as<Literal>() != nullptr || piece.as<piece::Key>() != nullptr || piece.as<piece::Value>() != nullptr;
    };
    const Piece* text = FindIf(added, is_text);
    const Literal* next = text != nullptr ? text->as<Literal>() : nullptr;
    const bool fits = printer.is_whole() &&
                      (!state.goes_on || (next != nullptr && job_.grammar.Step(state, next->id).action == Edge::kNone));
    if (fits) {
      custom_pieces_.Append(added.begin(), added.end());
      custom_piece_counts_.push_back(added.size());
    }
    job_.pieces.PopTo(first);
    return fits;
  }

  /// Schedules the pieces that the latest successful TryPrintFunction has kept.
  void PutCustomPieces(std::size_t start, std::uint32_t entry) {
    job_.Add(piece::EndNode{start, entry});
    for (std::size_t count = custom_piece_counts_.Pop(); count != 0; --count) job_.Add(custom_pieces_.Pop());
  }

 private:
  void Finish() {
    while (!job_.pieces.empty()) job_.pieces.Pop().Visit([this](const auto& piece) { Put(piece); });
  }

  void Put(const Literal& token) { out_.Put(token.text, token.id); }
  void Put(const piece::Key& key) { generic_.PutKey(key.name); }
  void Put(const piece::Indent& indent) { out_.Indent(indent.levels); }
  void Put(const piece::Forms& forms) { forms_.Resume(forms.floor); }
  void Put(const piece::EndNode& end) { out_.EndNode(end.start, end.entry); }
  void Put(const piece::EndDefinition& end) { labels_.EndDefinition(end.entry); }
  void Put(const TokenWriter::DanglingEnd& dangling) { out_.AddDangling(dangling); }
  void Put(const Language* language) { out_.SetLanguage(*language); }

  void Put(piece::Gap gap) {
    if (gap == piece::Gap::kSpace) out_.Space();
    if (gap == piece::Gap::kLine) out_.Line();
    if (gap == piece::Gap::kDedent) out_.Dedent();
  }

  void Put(const piece::Value& value) {
    if (IsLabelled(value.term)) return PutLabel(value.term);
    const FieldType& type = Plain(*value.type);
    if (!IsTerm(type) || (TypeOf(value.term) == nullptr && !value.term->is_null())) return PutUntyped(value);
    const Context context{&job_.grammar.SlotFor(*type.node_type), value.precedence};
    forms_.Put(value.term, {context, value.precedence, value.defines, value.is_flat});
  }

  /// Writes a value in a place whose type does not say which forms may appear there. A node that has a declared form is
  /// put in `#as("Key", ...)`.
  void PutUntyped(const piece::Value& value) {
    const TypeText* type = TypeOf(value.term);
    if (type == nullptr) return generic_.PutValue(value);
    if (type->forms.empty()) return PutGeneric(Open(value.term, *type, value.defines), value.is_flat);
    Slot& slot = job_.grammar.WidestSlotFor(*type->info);
    generic_.SwitchLanguage(*type->info, StrCat("#as(", Enquoted(slot.types[0]->key, '"'), ','));
    out_.Space();
    job_.Add(Literal{")", kCloseParen});
    forms_.Put(value.term, {.context = {&slot}, .defines = value.defines, .is_flat = value.is_flat}, true);
  }

  void Put(const piece::Definition& definition) {
    const Term& reference = labels_.BeginDefinition(definition.entry);
    const TypeText* type = TypeOf(&reference);
    const bool defines = reference.kind == Term::kName;
    if (definition.slot != nullptr && type != nullptr && definition.slot->Accepts(*type->info)) {
      return forms_.Put(&reference, {.context = {.slot = definition.slot, .wraps = false}, .defines = defines}, true);
    }
    if (definition.slot != nullptr && type == nullptr) {
      out_.Put(R"(#as("Object",)", kGeneric);
      out_.Space();
      job_.Add(Literal{")", kCloseParen});
    }
    PutUntyped({&AnyType(), &reference, defines});
  }

  PrintJob job_;
  TokenWriter& out_;
  const LeanVector<bool>& bracketed_;
  LabelWriter labels_;
  GenericWriter generic_{job_, labels_};
  FormWriter<TermPrinter> forms_{*this, out_, job_.grammar};
  /// The pieces from print functions, and how many came from each. They wait here until the format that precedes them
  /// has been written.
  Stack<Piece> custom_pieces_;
  Stack<std::size_t> custom_piece_counts_;
  LeanVector<Box<std::string>> texts_;  ///< The strings that those pieces point to.
};

}  // namespace reflir::detail::text
