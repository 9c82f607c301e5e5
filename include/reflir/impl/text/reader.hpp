// Reading tokens into terms, in one pass and with an explicit stack.
//
// Each frame reads one construct. When it needs a part, it starts that and returns; the part leaves its term on the
// stack of captures, and the frame is resumed.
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

/// The reader of the generic form, of values and of labels. FormReader adds the declared forms.
class Reader {
 public:
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  [[nodiscard]] std::size_t capture_count() const { return captures_.size(); }

 protected:
  template <class Late>
  friend class Recovery;

  explicit Reader(ParseJob& job) : job_(job), lexer_(job.lexer), language_(&job.grammar.no_language()) {}
  ~Reader() = default;

  struct Frame {
    enum Kind : std::uint8_t { kTerm, kList, kMap, kFields, kEnclosed, kDefinitions };
    /// What a term is waiting for.
    enum Phase : std::uint8_t { kStart, kForm, kOperand, kValue, kComplete };

    Kind kind;
    Phase phase = kStart;
    /// Of fields. With a space they end before a `)`.
    char closer = 0;
    /// Whether a term may be of any type; whether what is enclosed is a case.
    bool flag = false;
    std::uint32_t first = 0;  ///< Of its captures.
    std::uint32_t nesting = 0;
    std::uint32_t index = 0;  ///< Of a case, or of the label being defined.
    Position at{};
    Context context{};
    State* state = nullptr;
    const FieldType* type = nullptr;
    const TypeText* node = nullptr;
    const Language* outer = nullptr;  ///< To return to.
  };

  REFLIR_INLINE Frame& Push(Frame::Kind kind) {
    return frames_.push_back({.kind = kind, .first = static_cast<std::uint32_t>(captures_.size()), .at = token().at});
  }

  REFLIR_INLINE void BeginTerm(const Context& context, bool of_any_type = false) {
    Frame& frame = Push(Frame::kTerm);
    frame.context = context;
    frame.flag = of_any_type;
  }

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

  /// What may stand wherever a value or a term may. False if there is none.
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

  /// With a null slot, the labels stand for values of unknown type.
  void BeginDefinitions(Slot* slot) { Push(Frame::kDefinitions).context = {.slot = slot, .wraps = false}; }

  void BeginFields(const TypeText& node, char closer, Position at) {
    Frame& frame = Push(Frame::kFields);
    frame.node = &node;
    frame.closer = closer;
    frame.at = at;
    frame.outer = language_;
    SetLanguage(job_.grammar.LanguageFor(*node.info, *language_));
  }

  /// For any frame but a term's.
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

  const TypeText& QuotedType() {
    const Token key = token();
    if (key.id != kString) lexer_.Expected("a type's key in double quotes");
    lexer_.Advance();
    return TypeByKey(lexer_.TextOf(key.text, key.at, job_.buffer), key.at);
  }

  /// After an error in the definition that this frame is reading. The label's uses are then nulls, and no errors.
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
  REFLIR_INLINE void Give(const Term& term) { captures_.push_back({nullptr, term}); }
  [[nodiscard]] LeanSpan<Capture> CapturesOf(const Frame& frame) const {
    return {captures_.begin() + frame.first, captures_.end()};
  }

  ParseJob& job_;
  Lexer& lexer_;
  const Language* language_;
  Stack<Frame> frames_;
  Stack<Capture> captures_;
  bool has_recovered_ = false;

 private:
  struct Label {
    Position at;
    std::uint32_t entry = kNoField;  ///< Until its definition is complete.
    bool is_used = false;
    bool is_broken = false;
  };

  void End(const Frame& frame, const Term& result) {
    if (frame.outer != nullptr) SetLanguage(*frame.outer);
    captures_.PopTo(frame.first);
    frames_.Drop(1);
    Give(result);
  }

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
        return ParseJob::ValueOf(type, enumerator);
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
      const std::uint64_t index = token().is_numeral() ? lexer_.NumberOf(token(), false).bits() : UINT64_MAX;
      if (index >= type->parts.size()) lexer_.Expected(StrCat("an alternative below ", type->parts.size()));
      frame.index = static_cast<std::uint32_t>(index);
      lexer_.Advance();
      lexer_.Expect(",");
    }
    frame.type = type->parts[is_some ? 0 : frame.index];
  }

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
    const TypeText& type = TypeByKey(lexer_.TextOf(spelt, key.at, job_.buffer), key.at);
    lexer_.Expect("(");
    BeginFields(type, ')', key.at);
    frames_.back().flag = true;
    if (!type.blocks.empty()) BeginDefinitions(&job_.grammar.WidestSlotFor(*type.info));
  }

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

  /// Whether the items have ended. A comma may trail.
  bool AtCloser(const Frame& frame) {
    const std::string_view closer = frame.closer == ' ' ? ")" : std::string_view(&frame.closer, 1);
    const bool is_due = frame.phase == Frame::kStart || lexer_.Accept(",");
    if (token().text == closer) return frame.closer == ' ' || lexer_.Accept(closer);
    if (!is_due) lexer_.Expected(StrCat("',' or ", Quoted(closer)));
    return false;
  }

  void Items(Frame& frame) {
    const std::size_t count = CapturesOf(frame).size();
    const bool is_map = frame.kind == Frame::kMap;
    if (is_map && count % 2 == 1) {
      lexer_.Expect(":");
    } else if (AtCloser(frame)) {
      return End(frame, job_.Gather(is_map ? Term::kMap : Term::kList, 0, frame.at, CapturesOf(frame)));
    }
    frame.phase = Frame::kValue;
    // A key takes no operator, since the colon might be one.
    BeginValue(is_map ? EntryType(*frame.type, count) : ItemType(*frame.type), frame.nesting,
               is_map && count % 2 == 0 ? INT64_MAX : kLowestPrecedence);
  }

  /// Each value follows a capture with its field's position in `detail`, or with its name as text.
  void Fields(Frame& frame) {
    if (frame.phase == Frame::kValue && captures_.end()[-2].term.is_null()) captures_.Drop(2);
    if (AtCloser(frame)) {
      return End(frame, frame.node != nullptr ? NodeOfFields(frame)
                                              : job_.Gather(Term::kStruct, 0, frame.at, CapturesOf(frame)));
    }
    frame.phase = Frame::kValue;
    const Token key = token();
    if (!key.is_word() && key.id != kName) lexer_.Expected("the name of a field");
    const std::string_view name = lexer_.TextOf(key.text, key.at, job_.buffer);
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

  /// Numbers and names are apart, since only a name goes into the node.
  std::pair<std::uint32_t, std::string_view> LabelOf(const Token& label) {
    const std::string_view spelt = label.text.substr(1);
    return {IsNumeral(spelt) ? 0 : 1, lexer_.TextOf(spelt, label.at, job_.buffer)};
  }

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

  /// A variable that has a label is that one object, and no name refers to it.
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
  LeanVector<Label> uses_;  ///< By symbol.
};

}  // namespace reflir::detail::text
