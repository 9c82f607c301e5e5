// Writing nodes in the forms that were chosen for them, and a whole text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/text/fill.hpp>
#include <reflir/impl/text/form_chooser.hpp>
#include <reflir/impl/text/scripts.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail::text {

class FormWriter : FormChooser {
 public:
  FormWriter(Flattener& flat, Grammar& grammar, const TextOptions& options) : FormChooser(flat, grammar, options) {}

  /// `type` is null for text that has to name the root's type itself.
  std::string Run(const TypeInfo* type, bool has_comments) {
    has_comments_ = has_comments;
    out_.Expect(8 * terms_.all.size() + 2 * terms_.pool.size());
    Slot* slot = type != nullptr ? &grammar_.RootSlotFor(*type) : nullptr;
    if (options_.header) PutHeader(slot != nullptr ? slot->types[0]->key : "Object");
    if (slot != nullptr) out_.SetLanguage(grammar_.LanguageFor(*type, out_.language()));
    AddDefinitions(0, type != nullptr ? &grammar_.WidestSlotFor(*slot->types[0]) : nullptr);
    Finish();
    if (slot != nullptr) {
      const Form* empty =
          TypeOf(flat_.root) != nullptr && !IsLabelled(flat_.root) ? Grammar::EmptyFormIn(*slot) : nullptr;
      if (empty == nullptr || !IsEmptyIn(*empty, SubjectOf(flat_.root, false))) {
        PutOperand(&flat_.root, grammar_.RootIn(*slot), kLowestPrecedence, false, false);
      }
    } else {
      pieces_.push_back(Piece::Value(AnyType(), flat_.root, false));
    }
    Finish();
    std::string text = out_.Take();
    if (options_.width != 0) text = Filled(text, out_.language().vocabulary, options_.width);
    if (options_.header) text += '\n';
    return text;
  }

 private:
  void PutHeader(std::string_view root) {
    out_.Put(flat_.header.Spell(root), kGeneric);
    out_.Line();
  }

  void Finish(std::size_t depth = 0) {
    while (pieces_.size() > depth) {
      const Piece piece = pieces_.back();
      if (piece.kind == Piece::kOperand && piece.detail != nullptr && piece.detail != piece.term) {
        ++pieces_.back().term;
      } else {
        pieces_.Drop(1);
      }
      if (piece.space_before) out_.Space();
      if (piece.line_before) out_.Line();
      switch (piece.kind) {
        case Piece::kToken: out_.Put(piece.text(), piece.id); break;
        case Piece::kLeaf: PutLeaf({piece.term, &piece.as<const Element>(), piece.id, piece.flag}); break;
        case Piece::kOperand: BeginOperand(piece); break;
        case Piece::kValue: PutAny(piece, IsLabelled(*piece.term)); break;
        case Piece::kEndNode: EndNode(piece); break;
        case Piece::kLoose: Leave(piece); break;
        case Piece::kDefinition: PutDefinition(piece); break;
        default: PutPlain(piece);
      }
    }
  }

  REFLIR_INLINE void BeginOperand(const Piece& piece) {
    const Context& context = piece.state->term;
    const TypeText* type = piece.flag ? TypeOf(*piece.term) : nullptr;
    if (type != nullptr) AddLoose(context, grammar_.AfterOperand(*context.slot, *type));
    out_.ExpectTerm(*piece.state, piece.enclosing);
    if (piece.needs_node && piece.term->is_null()) return out_.Put("#null()", kGeneric);
    PutOperand(piece.term, context, piece.number, piece.defines, false);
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
    pieces_.push_back(Piece::Token(")", kCloseParen));
    SwitchLanguage(*node->info);
    Turn(first);
    PutNode(piece.term, {&slot}, kLowestPrecedence, piece.defines, piece.flag);
  }

  void PutDefinition(const Piece& piece) {
    const Term& reference =
        *references_.push_back(Box(new Term(BeginDefinition(static_cast<std::uint32_t>(piece.number)))));
    const TypeText* type = TypeOf(reference);
    const bool defines = reference.kind == Term::kName;
    if (piece.detail != nullptr && type != nullptr && piece.as<Slot>().Accepts(*type->info)) {
      return PutNode(&reference, {.slot = &piece.as<Slot>(), .wraps = false}, kLowestPrecedence, defines, false);
    }
    if (piece.detail != nullptr && type == nullptr) {
      out_.Put(R"(#as("Object",)", kGeneric);
      out_.Space();
      pieces_.push_back(Piece::Token(")", kCloseParen));
    }
    PutAny(Piece::Value(AnyType(), reference, defines), false);
  }

  REFLIR_INLINE void PutOperand(const Term* term, const Context& context, Precedence least, bool defines,
                                bool is_flat) {
    if (IsLabelled(*term)) return PutLabel(*term);
    if (!term->is_null()) return PutNode(term, context, least, defines, is_flat);
    if (grammar_.lexicon() != nullptr) throw Unspellable(context.slot->types[0]->key, "it is null");
    const bool is_taken = out_.Blocks(kNull) || grammar_.Step(*context.slot->start, kNull).action != Edge::kNone;
    if (is_taken) {
      out_.Put("#null()", kGeneric);
    } else {
      out_.Put("null", kNull);
    }
  }

  /// A variable has all its fields where it is defined, or first met free, or where its syntax always has them.
  REFLIR_INLINE Subject Occurrence(const Term& reference, bool defines) {
    Subject node = SubjectOf(reference, defines);
    if (!node.type->is_variable || defines) return node;
    Facts& facts = flat_.facts[node.entry];
    node.only_name = node.type->repeats_fields ? !Naming::IsPlain(flat_, node.entry)
                                               : !facts.is_free || Exchange(facts.is_shown, true);
    return node;
  }

  REFLIR_INLINE void PutNode(const Term* term, const Context& context, Precedence least, bool defines, bool is_flat) {
    if (!PutShallow(term, context, least, defines, is_flat, false))
      PutForms(term, context, least, defines, is_flat, false);
  }

  /// Writes the left operands in a loop, since each has the same context as the form that it begins.
  REFLIR_NOINLINE void PutForms(const Term* term, Context context, Precedence least, bool defines, bool is_flat,
                                bool is_left) {
    for (;; is_left = true) {
      const Subject node = Occurrence(*term, defines);
      Left left{.may_wrap = !is_left};
      const bool has_forms = !node.type->forms.empty() && !(node.only_name && node.type->repeats_fields);
      if (!has_forms || (!AddInForm(node, context, least, nullptr, left) && !AddInBrackets(node, context, left))) {
        scripts_.Spoil();
        return PutGeneric(node, is_flat);
      }
      if (left.operand == nullptr) return;
      term = left.operand;
      if (IsLabelled(*term)) return PutLabel(*term);
      least = left.element->precedence;
      defines = node.Defines(left.element->field);
      if (PutShallow(term, context, least, defines, is_flat, true)) return;
    }
  }

  /// For a node in a simple form, whose operands have simple forms and no operands. False for any other.
  bool PutShallow(const Term* term, const Context& context, Precedence least, bool defines, bool is_flat,
                  bool is_left) {
    if (scripts_.is_recording() || grammar_[term->detail].simple_form == nullptr) return false;
    scripts_.shape.Begin(context, least, is_left, out_.language());
    if (!AddToShape<true>(*term, defines)) return false;
    if (scripts_.Replay([&](const Leaf& leaf) { return Spell(leaf); })) return true;
    const std::size_t depth = pieces_.size();
    scripts_.BeginRecording();
    PutForms(term, context, least, defines, is_flat, is_left);
    Finish(depth);
    scripts_.EndRecording();
    return true;
  }

  template <bool kTakesOperands>
  REFLIR_INLINE bool AddToShape(const Term& reference, bool defines) {
    Subject node = SubjectOf(reference, defines);
    const Form* form = node.type->simple_form;
    Shape& shape = scripts_.shape;
    if (form == nullptr) return false;
    for (const std::uint32_t field : form->hidden) {
      if (!node.Shows(field)) continue;
      const Facts& facts = flat_.facts[node.entry];
      node.only_name = node.type->is_variable && !defines && (!facts.is_free || facts.is_shown);
      if (node.Shows(field)) return false;
    }
    shape.Add(node.type->index);
    for (const std::uint32_t hole : form->holes) {
      const Element& element = form->elements[hole];
      if (element.field >= node.count || shape.is_full()) return false;
      const Term& held = node.fields[element.field];
      if (element.kind == Element::kTerm) {
        if constexpr (kTakesOperands) {
          if (TypeOf(held) != nullptr && !IsLabelled(held) && AddToShape<false>(held, node.Defines(element.field)))
            continue;
        }
        return false;
      }
      Leaf leaf{&terms_.Through(held), &element, kOther, false};
      if (element.kind == Element::kEnum) {
        if (leaf.term->kind != Term::kScalar || leaf.term->is_null()) return false;
        shape.Add(leaf.term->scalar().bits());
      } else {
        leaf.id = TokenFor(element, *leaf.term, false, hole == 0, leaf.is_quoted);
        shape.Add(leaf);
      }
    }
    return true;
  }

  /// In `( )` if the language leaves those for grouping here, or else in `#( )`. The context becomes that inside.
  bool AddInBrackets(const Subject& node, Context& context, Left& left) {
    if (context.slot->parentheses == nullptr) return false;
    const Form& parentheses = *context.slot->parentheses;
    const Edge open = grammar_.Step(*context.slot->start, kOpenParen);
    const std::size_t first = pieces_.size();
    left.in_brackets = true;
    if (!out_.Blocks(kOpenParen) && open.next->Find(parentheses) != nullptr && TakesTerm(*open.next)) {
      const Edge close = grammar_.Step(grammar_.AfterTerm(*open.next, node.type), kCloseParen);
      if (close.action == Edge::kShift && close.next->complete != nullptr && close.next->complete->type == nullptr) {
        if (close.next->goes_on) pieces_.push_back({.kind = Piece::kEndNode, .number = Here(), .state = close.next});
        pieces_.push_back(Piece::Token(")", kCloseParen));
        if (AddInForm(node, open.next->term, kLowestPrecedence, open.next, left)) {
          out_.Put("(", kOpenParen);
          out_.ExpectTerm(*open.next, nullptr);
          context = open.next->term;
          return true;
        }
        pieces_.PopTo(first);
      }
    }
    if (grammar_.lexicon() != nullptr) return false;
    pieces_.push_back(Piece::Token(")", kCloseParen));
    context = grammar_.GroupIn(*context.slot);
    if (AddInForm(node, context, kLowestPrecedence, nullptr, left)) return out_.Put("#(", kGroup), true;
    pieces_.PopTo(first);
    return false;
  }

  /// Valid until the next call.
  REFLIR_INLINE std::string_view Spell(const Leaf& leaf) {
    const bool is_bare = leaf.term->kind == Term::kText && !leaf.is_quoted && leaf.element->kind != Element::kEnum;
    return is_bare ? terms_.TextOf(*leaf.term) : SpellValue(leaf);
  }

  std::string_view SpellValue(const Leaf& leaf) {
    const Term& term = *leaf.term;
    const Vocabulary& vocabulary = out_.language().vocabulary;
    if (leaf.element->kind == Element::kEnum) return SpellingOf(*leaf.element, term)->text;
    if (vocabulary.lexicon() != nullptr) {
      return spelt_ = term.kind == Term::kText ? InQuotes(terms_.TextOf(term), leaf.id, *vocabulary.lexicon())
                                               : SpellNumber(term.scalar(), term.is_single, vocabulary);
    }
    if (term.kind == Term::kText) return spelt_ = Enquoted(terms_.TextOf(term), leaf.id == kName ? '`' : '"');
    const Any value = term.scalar();
    if (value.kind() != Any::Kind::kInt) return spelt_ = SpellScalar(value, term.is_single);
    return spelt_ = StrCat(static_cast<std::int64_t>(value.bits()));
  }

  void PutLeaf(const Leaf& leaf) {
    const std::string_view text = Spell(leaf);
    out_.Put(text, leaf.id);
    if (scripts_.is_recording() && leaf.element->kind != Element::kEnum) scripts_.NoteLeaf(leaf, text.size());
  }

  Scripts scripts_{out_};
  std::string spelt_;
  LeanVector<Box<Term>> references_;
};

inline std::string Print(const ObjectRef& given, const TypeInfo& declared, const TextOptions& options) {
  ObjectRef root = given;
  const bool is_node = root.defined() && BuiltinOf(root.get()) == Builtin::kNone;
  bool has_comments = false;
  for (const TypeInfo* type = is_node ? &root->GetTypeInfo() : nullptr; type != nullptr; type = type->parent) {
    const std::shared_ptr<const CustomText> custom = Grammar::Current()->Describe(*type).custom;
    if (custom == nullptr || !custom->remarks.prepare) continue;
    const ObjectRef prepared = custom->remarks.prepare(root);
    has_comments = prepared.defined();
    if (has_comments) root = prepared;
    break;
  }
  const bool is_typed = declared.depth != 0 && declared.builtin == Builtin::kNone;
  const TypeInfo* type = is_typed ? &declared : (is_node && options.header ? &root->GetTypeInfo() : nullptr);
  const auto write = [&](Dialect dialect, const TextOptions& own) {
    std::optional<Flattener> flat;
    const std::shared_ptr<Grammar> grammar = Grammar::Prepared(dialect, [&](Grammar& fresh) {
      flat.emplace(root.get(), fresh, own);
      if (type != nullptr) fresh.LanguageFor(*type, fresh.no_language());
    });
    return FormWriter(*flat, *grammar, own).Run(type, has_comments);
  };
  const Dialect dialect = is_typed && !options.header ? Dialect::Of(declared) : Dialect();
  if (dialect.declared == nullptr) return write(dialect, options);
  TextOptions own = options;
  try {
    if (options.spans == WrittenSpans::kWithoutLine) own.spans = WrittenSpans::kNone;
    return write(dialect, own);
  } catch (const Unspellable&) {
    if (!dialect.lexicon()->generic_forms) throw;
  }
  own = options;
  own.header = true;
  return write({}, own);
}

}  // namespace reflir::detail::text
