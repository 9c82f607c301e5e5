// The parser's stacks, and its part for the generic form, values and labels. form_reader.hpp is the main file.
//
// This is recursive descent with an explicit stack, in one pass. Each frame reads one construct, such as a list. When
// the frame needs a part, it calls a Begin function and returns. The part leaves its term on the stack of captures, at
// once or when its own frame ends, and the frame is then resumed. For `[1, [2]]`:
//
//     Text read  Frames       Captures
//     [1         list         1
//     [1, [2     list, list   1, 2
//     [1, [2]    list         1, [2]
//     [1, [2]]                [1, [2]]
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/explain.hpp>
#include <reflir/impl/text/parse_job.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail::text {

template <class Late>
class Recovery;

/// Reads the generic form, values and labels. Its subclass FormReader adds the declared forms.
class Reader {
 public:
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  [[nodiscard]] std::size_t capture_count() const { return captures_.size(); }

 protected:
  template <class Late>
  friend class Recovery;

  explicit Reader(ParseJob& job) : job_(job), lexer_(job.lexer), language_(&job.grammar.no_language()) {
    captures_.MakeRoom(job.expected_terms / 6);  // Most of a long text is the items of one list.
  }
  ~Reader() = default;

  /// One construct that is being read.
  struct Frame {
    /// kFields is `a=1, b=2`, for a node or a struct. kEnclosed is the single value inside `#as( )`, `#some( )` or
    /// `#case( )`. kDefinitions is a series of `$label = ...;`.
    enum Kind : std::uint8_t { kTerm, kList, kMap, kFields, kEnclosed, kDefinitions };
    /// Where a frame resumes. A term is at its start, is between the tokens of a form, has just been given an operand,
    /// has just been given a value or a rest, or has been given the whole term. Other frames use only kStart and
    /// kValue.
    enum Phase : std::uint8_t { kStart, kForm, kOperand, kValue, kComplete };

    Kind kind;
    Phase phase = kStart;
    /// The bracket that ends the items or fields. A space means that they end before a `)`, which is not consumed.
    char closer = 0;
    /// For kTerm: the term may have any type, because the caller checks it. For kFields: the fields are a whole node in
    /// the generic form. For kEnclosed: the value is a case. For kDefinitions: the current label is a name, not a
    /// number.
    bool flag = false;
    std::uint32_t first = 0;    ///< The index of the frame's first capture.
    std::uint32_t nesting = 0;  ///< The depth of containers within one field, for LoadOptions::max_nesting.
    std::uint32_t index = 0;    ///< The index of a case, or the number of the label that is being defined.
    Position at{};
    Context context{};
    State* state = nullptr;           ///< For kTerm: the automaton's current state.
    const FieldType* type = nullptr;  ///< The type of a container, a struct or an enclosed value.
    const TypeText* node = nullptr;   ///< For kFields: the node's type, or null for a struct.
    const Language* outer = nullptr;  ///< The language to switch back to when the frame ends, or null.
  };

  REFLIR_INLINE Frame& Push(Frame::Kind kind) {
    return frames_.push_back({.kind = kind, .first = static_cast<std::uint32_t>(captures_.size()), .at = token().at});
  }

  REFLIR_INLINE void BeginTerm(const Context& context, bool of_any_type = false) {
    Frame& frame = Push(Frame::kTerm);
    frame.context = context;
    frame.flag = of_any_type;
  }

  /// Starts to read a value of the type `declared`. `precedence` matters only if that is a term.
  void BeginValue(const FieldType& declared, std::uint32_t nesting, Precedence precedence = kLowestPrecedence) {
    const FieldType& type = Plain(declared);
    if (token().text == "#some" || token().text == "#case") return BeginCase(declared, nesting);
    if (IsTerm(type)) return BeginTerm({&job_.grammar.SlotFor(*type.node_type), precedence});
    if (BeginUniversal(nesting)) return;
    const TokenId id = token().id;
    const bool is_free = type.kind == FieldKind::kAny || type.kind == FieldKind::kVariant ||
                         (type.kind == FieldKind::kRef && !IsTensor(type));
    if (id == kOpenBracket && (is_free || IsList(type))) return BeginContainer(Frame::kList, type, nesting);
    if (id == kOpenBrace && (is_free || IsMap(type) || type.kind == FieldKind::kStruct)) {
      return BeginContainer(Frame::kMap, type, nesting);
    }
    if (id == kOpenParen && type.kind == FieldKind::kStruct) return BeginContainer(Frame::kFields, type, nesting);
    const Position at = token().at;
    Give(job_.terms.Value(ReadLeaf(type), at));
  }

  /// Starts to read what may appear in the place of any value or term: the generic form, a directive, a hole, a label
  /// or `null`. Returns false if the next token is none of those.
  bool BeginUniversal(std::uint32_t nesting) {
    if (token().id == kGeneric) {
      BeginGeneric(nesting);
      return true;
    }
    if (token().id == kHole) {
      Give(job_.Hole(token()));
      lexer_.Advance();
      return true;
    }
    if (token().id != kLabel && token().id != kNull) return false;
    Give(token().id == kLabel ? UseLabel() : Term::Scalar({}, token().at));
    lexer_.Advance();
    return true;
  }

  /// Starts to read any number of `$label = ...;`. With a null `slot`, the labels stand for values of unknown type.
  void BeginDefinitions(Slot* slot) { Push(Frame::kDefinitions).context = {.slot = slot, .wraps = false}; }

  /// Starts to read the fields of a node, in the language of its type.
  void BeginFields(const TypeText& node, char closer, Position at) {
    Frame& frame = Push(Frame::kFields);
    frame.node = &node;
    frame.closer = closer;
    frame.at = at;
    frame.outer = language_;
    SetLanguage(job_.grammar.LanguageFor(*node.info, *language_));
  }

  /// Takes one step in any frame but a term's.
  void Resume(Frame& frame) {
    switch (frame.kind) {
      case Frame::kFields: return Fields(frame);
      case Frame::kEnclosed: return Enclosed(frame);
      case Frame::kDefinitions: return Definitions(frame);
      default: return Items(frame);
    }
  }

  void SetLanguage(const Language& language) { lexer_.SetVocabulary((language_ = &language)->vocabulary); }

  const TypeText& TypeByKey(std::string_view key, Position at) {
    return *lexer_.At(at, [&] { return &job_.grammar.Describe(GetTypeInfo(key)); });
  }

  /// Reads a type's key in double quotes.
  const TypeText& QuotedType() {
    const Token key = token();
    if (key.id != kString) lexer_.Expected("a type's key in double quotes");
    lexer_.Advance();
    return TypeByKey(TokenText(lexer_, key.text, key.at, job_.buffer), key.at);
  }

  /// Abandons the definition that this frame is reading, after an error. Uses of its label are then read as nulls, and
  /// cause no further errors.
  void DropDefinition(Frame& frame) {
    if (Exchange(frame.phase, Frame::kStart) == Frame::kValue && frame.index < uses_.size())
      uses_[frame.index].is_broken = true;
  }

  void CheckLabelsUsed() const {
    for (std::uint32_t i = 0; i < uses_.size() && !has_recovered_; ++i) {
      if (!uses_[i].is_used) lexer_.Fail(uses_[i].at, "this label is never used, so what it stands for would be lost");
    }
  }

  [[nodiscard]] const Token& token() const { return lexer_.token(); }
  /// Pushes a finished term, for the top frame to take when it is resumed.
  REFLIR_INLINE void Give(const Term& term) { captures_.push_back({nullptr, term}); }
  [[nodiscard]] LeanSpan<Capture> CapturesOf(const Frame& frame) const {
    return {captures_.begin() + frame.first, captures_.end()};
  }

  ParseJob& job_;
  Lexer& lexer_;
  const Language* language_;  ///< The language whose vocabulary the lexer uses now.
  Stack<Frame> frames_;
  Stack<Capture> captures_;
  bool has_recovered_ = false;  ///< After a syntax error, labels that are unknown or unused are not reported.

 private:
  struct Label {
    Position at;                     ///< Where the label is defined.
    std::uint32_t entry = kNoField;  ///< Its index in Terms::entries, or kNoField until its definition is complete.
    bool is_used = false;
    bool is_broken = false;  ///< Its definition had a syntax error.
  };

  /// Pops the top frame, and replaces its captures by `result`.
  void End(const Frame& frame, const Term& result) {
    if (frame.outer != nullptr) SetLanguage(*frame.outer);
    captures_.PopTo(frame.first);
    frames_.Drop(1);
    Give(result);
  }

  /// Reads a value that needs no frame: a tensor, a dtype, an enumerator, a number, a bool or a string.
  Any ReadLeaf(const FieldType& type) {
    if (IsTensor(type)) return ReadTensor(lexer_);
    if (type.kind == FieldKind::kDataType && token().id != kString) return ReadDataType(lexer_);
    if (type.enumerators.empty() || !token().is_word()) {
      const bool is_known = type.kind != FieldKind::kAny;
      const std::string expected =
          token().id > kString ? StrCat("a value", is_known ? " of the type " : "", is_known ? FieldTypeName(type) : "")
                               : "a value";
      return ReadLiteral(lexer_, type.kind == FieldKind::kFloat, expected);
    }
    LeanVector<std::string_view> names;
    for (const Enumerator& enumerator : type.enumerators) {
      if (enumerator.name == token().text) {
        lexer_.Advance();
        return detail::ValueOf(type, enumerator);
      }
      names.push_back(enumerator.name);
    }
    lexer_.Expected(StrCat("a ", type.enum_name, " (", StrJoin(names), ')'), Suggestion(token().text, names));
  }

  Frame& PushNested(Frame::Kind kind, std::uint32_t nesting) {
    const std::size_t limit = job_.options.load.max_nesting;
    if (nesting >= limit) lexer_.At(token().at, [&] { ThrowTooDeep(limit); });
    Frame& frame = Push(kind);
    frame.nesting = nesting + 1;
    return frame;
  }

  void BeginContainer(Frame::Kind kind, const FieldType& type, std::uint32_t nesting) {
    Frame& frame = PushNested(kind, nesting);
    frame.type = &type;
    frame.closer = kind == Frame::kList ? ']' : (kind == Frame::kMap ? '}' : ')');
    lexer_.Advance();
  }

  /// Starts to read `#some(value)` or `#case(1, value)`.
  void BeginCase(const FieldType& declared, std::uint32_t nesting) {
    const bool is_some = token().text == "#some";
    const FieldType* type = is_some ? &declared : &Plain(declared);
    while (type->kind == FieldKind::kCustom) type = type->parts[0];
    if (type->kind != (is_some ? FieldKind::kOptional : FieldKind::kVariant)) {
      lexer_.Expected(StrCat("a value of the type ", FieldTypeName(declared)));
    }
    Frame& frame = PushNested(Frame::kEnclosed, nesting);
    frame.flag = true;
    frame.index = static_cast<std::uint32_t>(CaseNode::kEngaged);
    lexer_.Advance();
    lexer_.Expect("(");
    if (!is_some) {
      const std::uint64_t index = token().is_numeral() ? NumberOf(lexer_, token(), false).bits() : UINT64_MAX;
      if (index >= type->parts.size()) lexer_.Expected(StrCat("an alternative below ", type->parts.size()));
      frame.index = static_cast<std::uint32_t>(index);
      lexer_.Advance();
      lexer_.Expect(",");
    }
    frame.type = type->parts[is_some ? 0 : frame.index];
  }

  /// Starts to read `#key(...)`, which is a node in the generic form or a directive.
  void BeginGeneric(std::uint32_t nesting) {
    const Token key = token();
    const std::string_view spelt = key.text.substr(1);
    if (spelt == "case" || spelt == "some" || spelt == "reflir") lexer_.Expected("a value");
    lexer_.Advance();
    if (spelt == "as") return BeginAs(key.at, nesting);
    if (spelt == "null" || spelt == "DataType" || spelt == "NDArray") {
      lexer_.Expect("(");
      const Any value =
          spelt == "null" ? Any() : (spelt == "DataType" ? ReadDataType(lexer_) : Any(ReadTensor(lexer_)));
      lexer_.Expect(")");
      return Give(value.defined() ? job_.terms.Value(value, key.at)
                                  : Term{.kind = Term::kScalar, .at = key.at, .first = 1});
    }
    const TypeText& type = TypeByKey(TokenText(lexer_, spelt, key.at, job_.buffer), key.at);
    lexer_.Expect("(");
    BeginFields(type, ')', key.at);
    frames_.back().flag = true;
    if (!type.blocks.empty()) BeginDefinitions(&job_.grammar.WidestSlotFor(*type.info));
  }

  /// Starts to read `#as("Key", term)`, after its first token.
  void BeginAs(Position at, std::uint32_t nesting) {
    lexer_.Expect("(");
    const TypeInfo& type = *QuotedType().info;
    lexer_.Expect(",");
    Frame& frame = PushNested(Frame::kEnclosed, nesting);
    frame.at = at;
    frame.outer = language_;
    frame.type = &AnyType();
    if (type.depth == 0 || type.builtin != Builtin::kNone) return;
    frame.context.slot = &job_.grammar.WidestSlotFor(type);
    SetLanguage(job_.grammar.LanguageFor(type, *language_));
  }

  void Enclosed(Frame& frame) {
    if (Exchange(frame.phase, Frame::kValue) == Frame::kStart) {
      return frame.context.slot != nullptr ? BeginTerm(Context(frame.context)) : BeginValue(*frame.type, frame.nesting);
    }
    lexer_.Expect(")");
    End(frame,
        frame.flag ? job_.Gather(Term::kCase, frame.index, frame.at, CapturesOf(frame)) : Term(captures_.back().term));
  }

  /// Consumes the comma after an item, and returns whether the items have ended. A comma may trail.
  bool AtCloser(const Frame& frame) {
    const std::string_view closer = frame.closer == ' ' ? ")" : std::string_view(&frame.closer, 1);
    const bool is_due = frame.phase == Frame::kStart || lexer_.Accept(",");
    if (token().text == closer) return frame.closer == ' ' || lexer_.Accept(closer);
    if (!is_due) lexer_.Expected(StrCat("',' or ", Quoted(closer)));
    return false;
  }

  /// Takes one step in a list or a map.
  void Items(Frame& frame) {
    const std::size_t count = CapturesOf(frame).size();
    const bool is_map = frame.kind == Frame::kMap;
    if (is_map && count % 2 == 1) {
      lexer_.Expect(":");
    } else if (AtCloser(frame)) {
      return End(frame, job_.Gather(is_map ? Term::kMap : Term::kList, 0, frame.at, CapturesOf(frame)));
    }
    frame.phase = Frame::kValue;
    // A key is read at the highest precedence, since the colon after it might also be an operator.
    BeginValue(is_map ? EntryType(*frame.type, count) : ItemType(*frame.type), frame.nesting,
               is_map && count % 2 == 0 ? INT64_MAX : kLowestPrecedence);
  }

  /// Takes one step in `a=1, b=2`. Each field leaves two captures: a key, and then the value. The key has the field's
  /// position in `detail`. For a struct's member or a field that the type no longer has, the key is the name as text.
  /// For an unknown field that is skipped it is null, and the pair is dropped.
  void Fields(Frame& frame) {
    if (frame.phase == Frame::kValue && captures_.end()[-2].term.is_null()) captures_.Drop(2);
    if (AtCloser(frame)) {
      return End(frame, frame.node != nullptr ? NodeOfFields(frame)
                                              : job_.Gather(Term::kStruct, 0, frame.at, CapturesOf(frame)));
    }
    frame.phase = Frame::kValue;
    const Token key = token();
    if (!key.is_word() && key.id != kName) lexer_.Expected("the name of a field");
    const std::string_view name = TokenText(lexer_, key.text, key.at, job_.buffer);
    const FieldTable& table = frame.node != nullptr ? *frame.node->table : frame.type->fields();
    const bool is_old = frame.node != nullptr && job_.MayBeOld(*frame.node);
    const FieldInfo* field = table.Find(name);
    lexer_.At(key.at, [&] {
      if (field == nullptr && !is_old && !job_.options.load.skip_unknown_fields) field = &table.Get(name);
      if (field == nullptr) return Give(is_old ? job_.terms.Text(name, key.at) : Term::Scalar({}));
      Give(frame.node != nullptr ? Term{.detail = frame.node->PositionOf(*field)}
                                 : job_.terms.Text(field->name, key.at));
    });
    lexer_.Advance();
    lexer_.Expect("=");
    BeginValue(field != nullptr ? field->declared_type() : AnyType(), frame.nesting);
  }

  /// Builds the kNode from the pairs that Fields has captured.
  Term NodeOfFields(const Frame& frame) {
    const LeanSpan<const Capture> pairs = CapturesOf(frame);
    std::size_t extra = 0;
    for (std::size_t i = 0; i < pairs.size(); i += 2) extra += pairs[i].term.kind == Term::kText ? 2 : 0;
    Term node = job_.NewNode(*frame.node, frame.at, extra != 0 || frame.node->span != kNoField, extra);
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      if (pairs[i].term.kind != Term::kText) {
        job_.Give(node, pairs[i].term.detail, pairs[i + 1].term);
        continue;
      }
      job_.terms.Set(node, node.count - extra--, pairs[i].term);
      job_.terms.Set(node, node.count - extra--, pairs[i + 1].term);
    }
    if (!frame.flag) return node;
    job_.CheckNesting(*frame.node, node.at);
    return job_.Finished(node);
  }

  /// Returns the namespace and the text of a label. Numbers are in namespace 0 and names in 1, since only a name is
  /// stored in the node.
  Pair<std::uint32_t, std::string_view> LabelOf(const Token& label) {
    const std::string_view spelt = label.text.substr(1);
    return {IsNumeral(spelt) ? 0U : 1U, TokenText(lexer_, spelt, label.at, job_.buffer)};
  }

  /// Returns a reference to the label that the current token names.
  Term UseLabel() {
    const auto [space, text] = LabelOf(token());
    const std::uint32_t id = labels_.Find(space, text);
    if (job_.listener != nullptr && id != labels_.size()) job_.listener->Label(id, false);
    const bool is_lost = id != labels_.size() ? uses_[id].is_broken && uses_[id].entry == kNoField : has_recovered_;
    if (is_lost) return {.kind = Term::kScalar, .at = token().at, .first = 1};
    if (id == labels_.size() || uses_[id].entry == kNoField) {
      LeanVector<std::string_view> known;
      for (std::size_t i = labels_.size(); space != 0 && i-- > 0 && known.size() < 1000;) {
        if (uses_[i].entry != kNoField) known.push_back(labels_.TextOf(i).substr(0, 200));
      }
      lexer_.Fail(token().at, "the label ", Quoted(token().text), " is not defined before this",
                  Suggestion(text, known));
    }
    uses_[id].is_used = true;
    return {.kind = Term::kEntry, .is_open = true, .at = token().at, .first = uses_[id].entry};
  }

  /// Takes one step in a series of `$label = ...;`: finishes the last definition, and starts the next if there is one.
  void Definitions(Frame& frame) {
    if (frame.phase == Frame::kValue) {
      lexer_.Expect(";");
      uses_[frame.index].entry = Define(captures_.Pop().term, frame.flag ? labels_.TextOf(frame.index) : "");
      frame.phase = Frame::kStart;
    }
    const bool goes_on = token().id == kLabel && lexer_.BeforeEquals();
    if (job_.listener != nullptr) job_.listener->Definitions(goes_on);
    if (!goes_on) return frames_.Drop(1);
    const auto [space, text] = LabelOf(token());
    frame.phase = Frame::kValue;
    frame.flag = space != 0;
    frame.index = labels_.Intern(space, text);
    if (frame.index < uses_.size()) {
      lexer_.Fail(token().at, "the label ", Quoted(token().text), " is defined twice, first in line ",
                  uses_[frame.index].at.line);
    }
    if (job_.listener != nullptr) job_.listener->Label(frame.index, true);
    uses_.push_back({token().at});
    lexer_.Advance();
    lexer_.Expect("=");
    if (frame.context.slot != nullptr) {
      BeginTerm(Context(frame.context), true);
    } else {
      BeginValue(AnyType(), 0);
    }
  }

  /// Makes the entry for a label, and returns its index. A variable that has a label is that one object, and no name
  /// refers to it. A type with SyntaxOptions::label gets the label's name in that field, unless the text gave the
  /// field.
  std::uint32_t Define(Term term, std::string_view name) {
    if (term.kind == Term::kEntry) return term.first;
    if (term.kind == Term::kName) term = job_.NodeOf(term, term.first);
    const TypeText* type = job_.TypeOf(term);
    if (type != nullptr && type->always_labelled && !name.empty() &&
        job_.terms.all[term.first + type->name].kind == Term::kAbsent) {
      job_.terms.Set(term, type->name, job_.terms.Text(name, term.at));
    }
    job_.terms.entries.push_back({term, true});
    return static_cast<std::uint32_t>(job_.terms.entries.size() - 1);
  }

  Symbols labels_;
  LeanVector<Label> uses_;  ///< By the number that labels_ gives a label.
};

}  // namespace reflir::detail::text
