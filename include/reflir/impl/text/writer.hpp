// Writing terms, with an explicit stack: each step writes a token, or replaces a term by its pieces.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/literals.hpp>
#include <reflir/impl/text/naming.hpp>
#include <reflir/impl/text/token_writer.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail::text {

/// Something that is yet to be written. Which members count depends on the kind.
struct Piece {
  enum Kind : std::uint8_t {
    kToken,
    kLeaf,  ///< The one token of a field in a form.
    kOperand,
    kValue,
    kKey,  ///< `name=`
    kLine,
    kIndent,
    kDedent,
    kEndNode,
    kLoose,
    kLanguage,
    kDefinitions,
    kDefinition,
    kComment,
  };

  Kind kind = kToken;
  bool space_before = false;
  /// The term is in a pattern, so its variables are defined here.
  bool defines = false;
  /// A leaf is in quotes; a value fits in one line; the place after an operand is loose.
  bool flag = false;
  bool needs_node = false;  ///< See Element.
  bool line_before = false;
  TokenId id : 24 = kOther;
  std::int64_t number = 0;  ///< A precedence, a number of levels, a position in the text, a block or an entry.
  const Term* term = nullptr;
  /// The text, whose length is `number`; or an Element, a FieldType, a Language, a Slot, or the last term of a run.
  const void* detail = nullptr;
  State* state = nullptr;
  State* enclosing = nullptr;

  static Piece Token(std::string_view text, TokenId id, bool space_before = false) {
    return {.space_before = space_before, .id = id, .number = std::ssize(text), .detail = text.data()};
  }
  static Piece Value(const FieldType& type, const Term& term, bool defines, Precedence precedence = kLowestPrecedence) {
    return {.kind = kValue, .defines = defines, .number = precedence, .term = &term, .detail = &type};
  }

  template <class T>
  [[nodiscard]] T& as() const {
    return *static_cast<T*>(const_cast<void*>(detail));
  }
  [[nodiscard]] std::string_view text() const { return {&as<const char>(), static_cast<std::size_t>(number)}; }
};

/// A node that is about to be written.
struct Subject {
  const TypeText* type;
  const Term* fields;
  std::uint32_t count;
  std::uint32_t entry;
  bool defines;
  /// A use of a variable, whose other fields stand at its definition.
  bool only_name = false;

  [[nodiscard]] bool Shows(std::uint32_t field) const {
    return field < count && !fields[field].is_default && (!only_name || field == type->name);
  }
  [[nodiscard]] REFLIR_INLINE bool Defines(std::uint32_t field) const {
    return type->fields[field]->options.definition || (defines && !type->binds && !type->is_variable);
  }
};

/// The writer of the generic form, of values and of labels. FormWriter adds the declared forms.
class Writer {
 public:
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

 protected:
  Writer(Flattener& flat, Grammar& grammar, const TextOptions& options)
      : flat_(flat),
        terms_(flat.terms),
        grammar_(grammar),
        options_(options),
        out_(grammar),
        blocks_(Naming(flat, grammar, options).Run()) {}
  ~Writer() = default;

  /// Pieces are added in the order of the text, and then turned round.
  void Turn(std::size_t first) { Reverse(pieces_.begin() + first, pieces_.end()); }

  [[nodiscard]] bool IsLabelled(const Term& term) const {
    return (term.kind == Term::kEntry || term.kind == Term::kName) && terms_.entries[term.first].is_labelled;
  }

  /// Null unless it is a node.
  [[nodiscard]] REFLIR_INLINE const TypeText* TypeOf(const Term& term) const {
    const bool is_node =
        term.kind == Term::kName || (term.kind == Term::kEntry && terms_.entries[term.first].term.kind == Term::kNode);
    return is_node ? &grammar_[term.detail] : nullptr;
  }

  [[nodiscard]] Subject SubjectOf(const Term& reference, bool defines) const {
    const Term& node = terms_.entries[reference.first].term;
    return {&grammar_[node.detail], terms_.all.begin() + node.first, node.count, reference.first, defines};
  }

  void PutLabel(const Term& term) {
    const std::size_t start = out_.size();
    out_.Put(labels_[term.first], kLabel);
    if (start == after_definitions_) out_.Leave({.token = "=", .start = start});
  }

  /// For anything but a node.
  void PutValue(const Piece& piece) {
    const FieldType& declared = piece.as<const FieldType>();
    const FieldType& type = Plain(declared);
    const Term& term = piece.term->kind == Term::kEntry ? terms_.entries[piece.term->first].term : *piece.term;
    switch (term.kind) {
      case Term::kScalar: return PutScalar(type, term);
      case Term::kText: {
        const std::string_view text = terms_.TextOf(term);
        return IsEnumerator(type, text) ? out_.Put(text, FirstTokenOf(type, term))
                                        : out_.Put(Enquoted(text, '"'), kString);
      }
      case Term::kObject: {
        const std::string text = SpellTensor(*terms_.objects[term.first].as<NDArrayNode>(), options_.max_elements);
        return IsTensor(type) ? out_.Put(text, kName) : out_.Put(StrCat("#NDArray(", text, ')'), kGeneric);
      }
      case Term::kCase: return PutCase(declared, term, piece);
      default: return PutContainer(type, term, piece);
    }
  }

  [[nodiscard]] REFLIR_INLINE TokenId TokenOfScalar(const Term& term) const {
    const Vocabulary& vocabulary = out_.language().vocabulary;
    if (vocabulary.lexicon() != nullptr)
      return vocabulary.Classify(SpellNumber(term.scalar(), term.is_single, vocabulary));
    const TokenId id = TokenOf(term.scalar());
    return id == kInteger && vocabulary.has_numerals() ? vocabulary.Find(Brief(term.scalar()), id) : id;
  }

  /// The first token that PutValue would write.
  [[nodiscard]] TokenId FirstTokenOf(const FieldType& declared, const Term& held) const {
    const FieldType& type = Plain(declared);
    const Term& term = terms_.Through(held);
    if (IsLabelled(held)) return kLabel;
    switch (term.kind) {
      case Term::kScalar: {
        const std::string word = WordFor(type, term.scalar());
        if (word.empty()) return TokenOfScalar(term);
        if (word[0] == '"') return kString;
        return word[0] == '#' ? kGeneric : out_.language().vocabulary.Find(word);
      }
      case Term::kText:
        if (!IsEnumerator(type, terms_.TextOf(term))) return kString;
        return out_.language().vocabulary.Find(terms_.TextOf(term));
      case Term::kObject:
        if (!IsTensor(type)) return kGeneric;
        return out_.language().vocabulary.Find(terms_.objects[term.first].as<NDArrayNode>()->dtype().name());
      case Term::kList: return kOpenBracket;
      case Term::kMap: return kOpenBrace;
      case Term::kStruct: return kOpenParen;
      case Term::kCase: return IsBare(type, term) ? FirstTokenOf(AnyType(), terms_.all[term.first]) : kGeneric;
      default: return kGeneric;
    }
  }

  void PutGeneric(const Subject& node, bool is_flat) {
    const TypeInfo& info = *node.type->info;
    if (grammar_.lexicon() != nullptr) ThrowUnspellable(node);
    const bool is_bare =
        KeyLength(info.key) == info.key.size() && !info.key.empty() && !Contains(kDirectives, info.key) &&
        out_.language().vocabulary.Find(StrCat('#', info.key.substr(0, WordLength(info.key)))) == kName;
    out_.Put(is_bare ? StrCat('#', info.key, '(') : StrCat('#', Enquoted(info.key, '"'), '('), kGeneric);
    const std::size_t first = pieces_.size();
    const std::uint32_t first_block = flat_.facts[node.entry].first_block;
    const std::uint32_t blocks = first_block != 0 ? node.type->forms[0].blocks : 0;
    is_flat = blocks == 0 && (is_flat || node.only_name || Fits(terms_.entries[node.entry].term));
    if (!is_flat) pieces_.push_back({.kind = Piece::kIndent, .number = 1});
    for (std::uint32_t i = 0; i < blocks; ++i) AddDefinitions(first_block + i, &grammar_.WidestSlotFor(info));
    AddFields(node, is_flat ? Layout::kFlat : Layout::kLines, [](std::uint32_t /*field*/) { return true; });
    AddEnd(Piece::Token(")", kCloseParen), is_flat);
    SwitchLanguage(info);
    Turn(first);
  }

  /// From now until the pieces so far have been written.
  void SwitchLanguage(const TypeInfo& type) {
    const Language& language = grammar_.LanguageFor(type, out_.language());
    if (&language != &out_.language()) pieces_.push_back({.kind = Piece::kLanguage, .detail = &out_.language()});
    out_.SetLanguage(language);
  }

  enum class Layout : std::uint8_t {
    kFlat,
    kOneLine,  ///< But each value may break its own lines.
    kLines,
  };

  /// `a=1, b=2`. False if there is none.
  template <class Wanted>
  bool AddFields(const Subject& node, Layout layout, Wanted wanted) {
    bool has_any = false;
    for (std::uint32_t i = 0; i < node.count; ++i) {
      if (!node.Shows(i) || !wanted(i)) continue;
      AddSeparator(Exchange(has_any, true), layout != Layout::kLines);
      pieces_.push_back(Piece::Token(node.type->fields[i]->name, kName)).kind = Piece::kKey;
      pieces_.push_back(Piece::Value(node.type->TypeOf(i), node.fields[i], node.Defines(i))).flag =
          layout == Layout::kFlat;
    }
    return has_any;
  }

  void AddDefinitions(std::uint32_t block, Slot* slot) {
    pieces_.push_back({.kind = Piece::kDefinitions, .number = block, .detail = slot});
  }

  /// The pieces that need no knowledge of forms.
  void PutPlain(const Piece& piece) {
    switch (piece.kind) {
      case Piece::kKey: {
        const std::string_view name = piece.text();
        if (IsWord(name)) {
          out_.Put(name, out_.language().vocabulary.Find(name));
        } else {
          out_.Put(Enquoted(name, '`'), kName);
        }
        return out_.Put("=", kOther);
      }
      case Piece::kLine: return out_.Line();
      case Piece::kIndent: return out_.Indent(static_cast<int>(piece.number));
      case Piece::kDedent: return out_.Dedent();
      case Piece::kLanguage: return out_.SetLanguage(piece.as<const Language>());
      case Piece::kDefinitions: return Definitions(piece);
      case Piece::kComment: return EndDefinition(static_cast<std::uint32_t>(piece.number));
      default: return;
    }
  }

  /// Writes `$label =`, and returns a reference to what it stands for.
  Term BeginDefinition(std::uint32_t id) {
    const Term& term = terms_.entries[id].term;
    const TypeText* type = term.kind == Term::kNode ? &grammar_[term.detail] : nullptr;
    Term* field = type != nullptr && type->name != kNoField ? &terms_.all[term.first + type->name] : nullptr;
    const std::string_view name = field != nullptr ? terms_.TextOf(*field) : "";
    const std::size_t known = label_names_.size();
    labels_.resize(terms_.entries.size());
    if (!name.empty() && label_names_.Intern(0, name) == known) {
      labels_[id] =
          StrCat('$', WordLength(name) == name.size() && !IsNumeral(name) ? std::string(name) : Enquoted(name, '`'));
      field->is_default = type->always_labelled;
    } else {
      labels_[id] = StrCat('$', ++label_count_);
    }
    out_.Line();
    out_.Put(labels_[id], kLabel);
    out_.Space();
    out_.Put("=", kOther);
    out_.Space();
    pieces_.push_back({.kind = Piece::kComment, .number = id});
    return {
        .kind = type != nullptr && type->is_variable ? Term::kName : Term::kEntry, .detail = term.detail, .first = id};
  }

  Flattener& flat_;
  Terms& terms_;
  Grammar& grammar_;
  const TextOptions& options_;
  TokenWriter out_;
  Stack<Piece> pieces_;
  bool has_comments_ = false;

 private:
  static constexpr std::int64_t kWidth = 80;

  [[noreturn]] REFLIR_COLD void ThrowUnspellable(const Subject& node) const {
    std::string why = node.type->forms.empty() ? "it has no syntax" : "no form of it fits here";
    for (std::uint32_t i = 0; i < node.count; ++i) {
      const Term& field = terms_.Through(node.fields[i]);
      if (field.kind != Term::kScalar && field.kind != Term::kText) continue;
      const Any value = field.kind == Term::kText ? Any(terms_.TextOf(field)) : field.scalar();
      const std::string word = WordFor(Plain(node.type->TypeOf(i)), value);
      why += StrCat("; its ", node.type->fields[i]->name, " is ", word.empty() ? Brief(value) : word);
    }
    const Span span = SpanOf(Share(flat_.facts[node.entry].object));
    if (span.defined() && span->line > 0)
      why += StrCat("; it is from ", span->source, ':', span->line, ':', span->column);
    throw Unspellable(node.type->info->key, why);
  }

  void Definitions(const Piece& piece) {
    if (piece.number != kNoField) {
      for (const std::uint32_t id : blocks_[piece.number].labels) {
        pieces_.push_back({.kind = Piece::kDefinition, .number = id, .detail = piece.detail});
      }
    }
    after_definitions_ = out_.size();
  }

  void EndDefinition(std::uint32_t id) {
    out_.Put(";", kSemicolon);
    const Term& term = terms_.entries[id].term;
    const CustomText* custom = has_comments_ && term.kind == Term::kNode ? grammar_[term.detail].custom.get() : nullptr;
    const std::string comment =
        custom && custom->remarks.comment ? custom->remarks.comment(*flat_.facts[id].object) : "";
    if (comment.empty()) {
      out_.Line();
    } else {
      out_.Comment(comment);
    }
    after_definitions_ = out_.size();
  }

  /// For a dtype or an enumerator, and with a header for a set of flags. Empty for any other value.
  [[nodiscard]] std::string WordFor(const FieldType& type, const Any& value) const {
    if (value.kind() == Any::Kind::kDataType) {
      return type.kind == FieldKind::kDataType ? Brief(value) : StrCat("#DataType(", Brief(value), ')');
    }
    if (type.enumerators.empty() || (value.kind() != Any::Kind::kInt && value.kind() != Any::Kind::kUInt)) return {};
    const std::string_view name = NameAmong(type.enumerators, static_cast<std::int64_t>(value.bits()));
    const std::string names = name.empty() && options_.header ? FlagNames(type, value.bits()) : std::string(name);
    return names.empty() || IsEnumerator(type, names) ? names : Enquoted(names, '"');
  }

  /// Whether the text is an enumerator's name that can stand without quotes.
  static bool IsEnumerator(const FieldType& type, std::string_view text) {
    return !type.enumerators.empty() && text != "null" && IsWord(text);
  }

  void PutScalar(const FieldType& type, const Term& term) {
    const std::string word = WordFor(type, term.scalar());
    out_.Put(word.empty() ? SpellScalar(term.scalar(), term.is_single) : word, FirstTokenOf(type, term));
  }

  /// Whether the value of a variant finds its alternative by itself.
  [[nodiscard]] bool IsBare(const FieldType& type, const Term& term) const {
    if (term.detail >= type.parts.size() || type.kind != FieldKind::kVariant) return false;
    const Term& held = terms_.all[term.first];
    if ((held.kind != Term::kScalar && held.kind != Term::kText) || held.is_null() || held.is_single) return false;
    const Any value = held.kind == Term::kText ? Any(terms_.TextOf(held)) : held.scalar();
    const auto* holder = FindIf(type.parts, [&](const FieldType* part) { return part->holds(value); });
    return holder == type.parts.data() + term.detail && (*holder)->enumerators.empty();
  }

  void PutCase(const FieldType& declared, const Term& term, const Piece& piece) {
    const Term& held = terms_.all[term.first];
    if (IsBare(Plain(declared), term)) return void(pieces_.push_back(Piece::Value(AnyType(), held, false)));
    const bool is_some = term.detail == static_cast<std::uint32_t>(CaseNode::kEngaged);
    const FieldType* type = is_some ? &declared : &Plain(declared);
    while (type->kind == FieldKind::kCustom) type = type->parts[0];
    out_.Put(is_some ? "#some(" : StrCat("#case(", term.detail, ','), kGeneric);
    if (!is_some) out_.Space();
    pieces_.push_back(Piece::Token(")", kCloseParen));
    pieces_.push_back(Piece::Value(*type->parts[is_some ? 0 : term.detail], held, piece.defines)).flag = piece.flag;
  }

  void PutContainer(const FieldType& type, const Term& term, const Piece& piece) {
    const LeanSpan<const Term> children = terms_.ChildrenOf(term);
    const auto is_scalar = [](const Term& child) { return child.kind == Term::kScalar; };
    const bool is_flat = piece.flag || Fits(term) || AllOf(children, is_scalar);
    const TokenId opener = FirstTokenOf(type, term);
    out_.Put(kCommonLiterals[opener - kOpenParen], opener);
    const std::size_t first = pieces_.size();
    if (!is_flat) pieces_.push_back({.kind = Piece::kIndent, .number = 1});
    for (std::size_t i = 0; i < children.size(); ++i) {
      AddSeparator(i != 0, is_flat);
      Piece value = Piece::Value(ItemType(type), children[i], piece.defines);
      if (term.kind == Term::kMap) {
        pieces_.push_back(Piece::Value(EntryType(type, 0), children[i], piece.defines, INT64_MAX)).flag = is_flat;
        pieces_.push_back(Piece::Token(":", out_.language().vocabulary.Punctuation(":").id));
        value = Piece::Value(EntryType(type, 1), children[++i], piece.defines);
        value.space_before = true;
      } else if (term.kind == Term::kStruct) {
        const FieldInfo& member = type.fields()[i / 2];
        pieces_.push_back(Piece::Token(member.name, kName)).kind = Piece::kKey;
        value = Piece::Value(*member.type, children[++i], piece.defines || member.options.definition);
      }
      pieces_.push_back(value).flag = is_flat;
    }
    AddEnd(Piece::Token(kCommonLiterals[opener + 1 - kOpenParen], static_cast<TokenId>(opener + 1)), is_flat);
    Turn(first);
  }

  void AddSeparator(bool is_later, bool is_flat) {
    if (is_later) pieces_.push_back(Piece::Token(",", kComma));
    if (is_later || !is_flat)
      pieces_.push_back({.kind = is_flat ? Piece::kIndent : Piece::kLine, .space_before = true});
  }

  void AddEnd(const Piece& closer, bool is_flat) {
    if (!is_flat) pieces_.push_back({.kind = Piece::kDedent});
    pieces_.push_back(closer);
  }

  /// By an estimate that looks at no more than a line's worth.
  [[nodiscard]] bool Fits(const Term& term) const {
    std::int64_t room = kWidth;
    Measure(term, room);
    return room >= 0;
  }

  void Measure(const Term& held, std::int64_t& room) const {
    const Term& term = terms_.Through(held);
    room -= term.kind == Term::kText ? 4 + std::int64_t{term.count} : (term.kind == Term::kObject ? kWidth / 2 : 4);
    const TypeText* type = term.kind == Term::kNode || term.kind == Term::kName ? &grammar_[term.detail] : nullptr;
    const bool is_generic = type != nullptr && type->forms.empty();
    if (type != nullptr) room -= is_generic ? std::ssize(type->info->key) : (type->blocks.empty() ? 0 : kWidth);
    for (std::uint32_t i = 0; term.has_children() && i < term.count && room >= 0; ++i) {
      const Term& child = terms_.all[term.first + i];
      if (child.is_default) continue;
      if (is_generic) room -= std::ssize(type->fields[i]->name) - 1;
      Measure(child, room);
    }
  }

  LeanVector<Block> blocks_;
  LeanVector<std::string> labels_;  ///< By entry.
  Symbols label_names_;
  std::size_t label_count_ = 0;
  std::size_t after_definitions_ = 0;  ///< Where the text last had a place for one.
};

}  // namespace reflir::detail::text
