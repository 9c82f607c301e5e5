// Writing the generic form, `#key(a=1)`, and values that are not nodes. term_printer.hpp is the main file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/text/label_writer.hpp>
#include <reflir/impl/text/leaves.hpp>
#include <reflir/impl/text/print_job.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// A Put function writes the first token of its subject, and pushes pieces for the rest. An Add function only appends
/// pieces, in the order of the text, and its caller reverses them.
class GenericWriter {
 public:
  GenericWriter(PrintJob& job, LabelWriter& labels) : job_(job), terms_(job.terms), out_(job.out), labels_(labels) {}

  /// Writes a node in the generic form. It takes one line if it is short or `is_flat` is set, unless it has blocks for
  /// labels. Otherwise each field has a line.
  void PutNode(const NodeView& node, bool is_flat) {
    const TypeInfo& info = *node.type->info;
    if (job_.grammar.lexicon() != nullptr) ThrowUnspellable(node);
    const bool is_bare = KeyLength(info.key) == info.key.size() && !info.key.empty() &&
                         !Contains(kDirectives, info.key) &&
                         job_.vocabulary().Find(StrCat('#', info.key.substr(0, WordLength(info.key)))) == kName;
    SwitchLanguage(info, is_bare ? StrCat('#', info.key, '(') : StrCat('#', Enquoted(info.key, '"'), '('));
    const std::size_t first = job_.pieces.size();
    const std::uint32_t first_block = job_.flat.facts[node.entry].first_block;
    const std::uint32_t blocks = first_block != 0 ? node.type->forms[0].blocks : 0;
    is_flat = blocks == 0 && (is_flat || node.only_name || Fits(terms_.entries[node.entry].term));
    if (!is_flat) out_.Indent(1);
    for (std::uint32_t i = 0; i < blocks; ++i)
      labels_.AddDefinitions(first_block + i, &job_.grammar.WidestSlotFor(info));
    AddFields(node, is_flat ? Layout::kFlat : Layout::kLines, {});
    AddEnd({")", kCloseParen}, is_flat);
    job_.ReverseFrom(first);
  }

  /// Writes the token that opens a node of this type, and switches to the type's language. The old language returns
  /// after the pieces that the caller pushes next have been written.
  void SwitchLanguage(const TypeInfo& type, std::string_view opener) {
    out_.Put(opener, kGeneric);
    const Language& language = job_.grammar.LanguageFor(type, out_.language());
    if (&language != &out_.language()) job_.Add(&out_.language());
    out_.SetLanguage(language);
  }

  void PutKey(std::string_view name) {
    if (IsWord(name)) {
      out_.Put(name, job_.vocabulary().Find(name));
    } else {
      out_.Put(Enquoted(name, '`'), kName);
    }
    out_.Put("=", kOther);
  }

  /// Adds `a=1, b=2`, in the node's own language, for TextPrinter::Keywords.
  void AddKeywords(const NodeView& node) {
    const Language& outer = out_.language();
    job_.Add(&job_.grammar.LanguageFor(*node.type->info, outer));
    // If all fields have their defaults, the first is written anyway. Without any, the parser would make no node.
    if (!AddFields(node, Layout::kFlat, {})) {
      job_.Add(piece::Key{node.type->fields[0]->name});
      job_.Add(piece::Value{&node.type->TypeOf(0), node.fields});
    }
    job_.Add(&outer);
  }

  /// Adds `#{a=1}` with the fields that are not `covered`. Returns false if there is nothing to write.
  bool AddRest(const NodeView& node, const LeanVector<bool>& covered) {
    const std::size_t first = job_.pieces.size();
    job_.Add(piece::Gap::kSpace);
    job_.Add(Literal{"#{", kRest});
    const bool has_any = AddFields(node, node.type->always_labelled ? Layout::kFlat : Layout::kOneLine, covered);
    job_.Add(Literal{"}", kCloseBrace});
    if (!has_any) job_.pieces.PopTo(first);
    return has_any;
  }

  /// Writes any value but a node.
  void PutValue(const piece::Value& value) {
    const FieldType& type = Plain(*value.type);
    const Term& term = value.term->kind == Term::kEntry ? terms_.entries[value.term->first].term : *value.term;
    switch (term.kind) {
      case Term::kScalar: return PutScalar(type, term);
      case Term::kText: {
        const std::string_view text = terms_.TextOf(term);
        return IsEnumerator(type, text) ? out_.Put(text, FirstTokenOf(type, term))
                                        : out_.Put(Enquoted(text, '"'), kString);
      }
      case Term::kObject: {
        const std::string text = SpellTensor(*terms_.objects[term.first].as<NDArrayNode>(), job_.options.max_elements);
        return IsTensor(type) ? out_.Put(text, kName) : out_.Put(StrCat("#NDArray(", text, ')'), kGeneric);
      }
      case Term::kCase: return PutCase(term, value);
      default: return PutContainer(type, term, value);
    }
  }

  /// Returns the first token that PutValue would write.
  [[nodiscard]] TokenId FirstTokenOf(const FieldType& declared, const Term& held) const {
    const FieldType& type = Plain(declared);
    const Term& term = terms_.Through(held);
    if (job_.IsLabelled(held)) return kLabel;
    switch (term.kind) {
      case Term::kScalar: {
        const std::string word = WordFor(type, term.scalar());
        if (word.empty()) return TokenOfScalar(term.scalar(), job_.vocabulary());
        if (word[0] == '"') return kString;
        return word[0] == '#' ? kGeneric : job_.vocabulary().Find(word);
      }
      case Term::kText:
        if (!IsEnumerator(type, terms_.TextOf(term))) return kString;
        return job_.vocabulary().Find(terms_.TextOf(term));
      case Term::kObject:
        if (!IsTensor(type)) return kGeneric;
        return job_.vocabulary().Find(terms_.objects[term.first].as<NDArrayNode>()->dtype().name());
      case Term::kList: return kOpenBracket;
      case Term::kMap: return kOpenBrace;
      case Term::kStruct: return kOpenParen;
      case Term::kCase: return IsBare(type, term) ? FirstTokenOf(AnyType(), terms_.all[term.first]) : kGeneric;
      default: return kGeneric;
    }
  }

 private:
  static constexpr std::int64_t kWidth = 80;  ///< The estimated length up to which a value stays on one line.

  enum class Layout : std::uint8_t {
    kFlat,     ///< Everything is on one line.
    kOneLine,  ///< The fields follow each other on a line, but each value may break its own lines.
    kLines,    ///< Each field starts a line.
  };

  /// Adds `a=1, b=2`, without the fields that are `covered`, which may be empty. Returns false if no field is left.
  bool AddFields(const NodeView& node, Layout layout, const LeanVector<bool>& covered) {
    bool has_any = false;
    for (std::uint32_t i = 0; i < node.count; ++i) {
      if (!node.Shows(i) || (!covered.empty() && covered[i])) continue;
      AddSeparator(Exchange(has_any, true), layout != Layout::kLines);
      job_.Add(piece::Key{node.type->fields[i]->name});
      job_.Add(piece::Value{&node.type->TypeOf(i), &node.fields[i], node.Defines(i), layout == Layout::kFlat});
    }
    return has_any;
  }

  [[noreturn]] REFLIR_COLD void ThrowUnspellable(const NodeView& node) const {
    std::string why = node.type->forms.empty() ? "it has no syntax" : "no form of it fits here";
    for (std::uint32_t i = 0; i < node.count; ++i) {
      const Term& field = terms_.Through(node.fields[i]);
      if (field.kind != Term::kScalar && field.kind != Term::kText) continue;
      const Any value = field.kind == Term::kText ? Any(terms_.TextOf(field)) : field.scalar();
      const std::string word = WordFor(Plain(node.type->TypeOf(i)), value);
      why += StrCat("; its ", node.type->fields[i]->name, " is ", word.empty() ? Brief(value) : word);
    }
    const Span span = SpanOf(Share(job_.flat.facts[node.entry].object));
    if (span.defined() && span->line > 0)
      why += StrCat("; it is from ", span->source, ':', span->line, ':', span->column);
    throw Unspellable(node.type->info->key, why);
  }

  /// Returns the text of a dtype or an enumerator, and with a header also of a set of flags. It is empty for any other
  /// value.
  [[nodiscard]] std::string WordFor(const FieldType& type, const Any& value) const {
    if (value.kind() == Any::Kind::kDataType) {
      return type.kind == FieldKind::kDataType ? Brief(value) : StrCat("#DataType(", Brief(value), ')');
    }
    if (type.enumerators.empty() || (value.kind() != Any::Kind::kInt && value.kind() != Any::Kind::kUInt)) return {};
    const std::string_view name = NameAmong(type.enumerators, static_cast<std::int64_t>(value.bits()));
    const std::string names = name.empty() && job_.options.header ? FlagNames(type, value.bits()) : std::string(name);
    return names.empty() || IsEnumerator(type, names) ? names : Enquoted(names, '"');
  }

  /// Whether `text` is an enumerator's name that can be written without quotes.
  static bool IsEnumerator(const FieldType& type, std::string_view text) {
    return !type.enumerators.empty() && text != "null" && IsWord(text);
  }

  void PutScalar(const FieldType& type, const Term& term) {
    const std::string word = WordFor(type, term.scalar());
    out_.Put(word.empty() ? SpellScalar(term.scalar(), term.is_single) : word, FirstTokenOf(type, term));
  }

  /// Whether a variant's value can be written without `#case`, because the loader would choose the same alternative for
  /// it.
  [[nodiscard]] bool IsBare(const FieldType& type, const Term& term) const {
    if (term.detail >= type.parts.size() || type.kind != FieldKind::kVariant) return false;
    const Term& held = terms_.all[term.first];
    if ((held.kind != Term::kScalar && held.kind != Term::kText) || held.is_null() || held.is_single) return false;
    const Any value = held.kind == Term::kText ? Any(terms_.TextOf(held)) : held.scalar();
    const auto* holder = FindIf(type.parts, [&](const FieldType* part) { return part->holds(value); });
    return holder == type.parts.data() + term.detail && (*holder)->enumerators.empty();
  }

  void PutCase(const Term& term, const piece::Value& value) {
    const Term& held = terms_.all[term.first];
    if (IsBare(Plain(*value.type), term)) return job_.Add(piece::Value{&AnyType(), &held});
    const bool is_some = term.detail == static_cast<std::uint32_t>(CaseNode::kEngaged);
    const FieldType* type = is_some ? value.type : &Plain(*value.type);
    while (type->kind == FieldKind::kCustom) type = type->parts[0];
    out_.Put(is_some ? "#some(" : StrCat("#case(", term.detail, ','), kGeneric);
    if (!is_some) out_.Space();
    job_.Add(Literal{")", kCloseParen});
    job_.Add(piece::Value{type->parts[is_some ? 0 : term.detail], &held, value.defines, value.is_flat});
  }

  void PutContainer(const FieldType& type, const Term& term, const piece::Value& whole) {
    const LeanSpan<const Term> children = terms_.ChildrenOf(term);
    const auto is_scalar = [](const Term& child) { return child.kind == Term::kScalar; };
    const bool is_flat = whole.is_flat || Fits(term) || AllOf(children, is_scalar);
    const TokenId opener = FirstTokenOf(type, term);
    out_.Put(kCommonLiterals[opener - kOpenParen], opener);
    const std::size_t first = job_.pieces.size();
    if (!is_flat) out_.Indent(1);
    for (std::size_t i = 0; i < children.size(); ++i) {
      AddSeparator(i != 0, is_flat);
      if (term.kind == Term::kMap) {
        job_.Add(piece::Value{&EntryType(type, 0), &children[i], whole.defines, is_flat, INT64_MAX});
        job_.Add(Literal{":", job_.vocabulary().Punctuation(":").id});
        job_.Add(piece::Gap::kSpace);
        job_.Add(piece::Value{&EntryType(type, 1), &children[++i], whole.defines, is_flat});
      } else if (term.kind == Term::kStruct) {
        const FieldInfo& member = type.fields()[i / 2];
        job_.Add(piece::Key{member.name});
        job_.Add(piece::Value{member.type, &children[++i], whole.defines || member.options.definition, is_flat});
      } else {
        job_.Add(piece::Value{&ItemType(type), &children[i], whole.defines, is_flat});
      }
    }
    AddEnd({kCommonLiterals[opener + 1 - kOpenParen], static_cast<TokenId>(opener + 1)}, is_flat);
    job_.ReverseFrom(first);
  }

  void AddSeparator(bool is_later, bool is_flat) {
    if (is_later) job_.Add(Literal{",", kComma});
    if (is_later || !is_flat) job_.Add(is_flat ? piece::Gap::kSpace : piece::Gap::kLine);
  }

  void AddEnd(Literal closer, bool is_flat) {
    if (!is_flat) job_.Add(piece::Gap::kDedent);
    job_.Add(closer);
  }

  /// Whether the term is likely to fit on one line. The estimate stops after a line's worth, so it takes constant time.
  [[nodiscard]] bool Fits(const Term& term) const {
    std::int64_t room = kWidth;
    Measure(term, room);
    return room >= 0;
  }

  /// Subtracts the estimated length of a term from `room`, and stops once that is negative.
  void Measure(const Term& held, std::int64_t& room) const {
    const Term& term = terms_.Through(held);
    room -= term.kind == Term::kText ? 4 + std::int64_t{term.count} : (term.kind == Term::kObject ? kWidth / 2 : 4);
    const TypeText* type = term.kind == Term::kNode || term.kind == Term::kName ? &job_.grammar[term.detail] : nullptr;
    const bool is_generic = type != nullptr && type->forms.empty();
    if (type != nullptr) room -= is_generic ? std::ssize(type->info->key) : (type->blocks.empty() ? 0 : kWidth);
    for (std::uint32_t i = 0; term.has_children() && i < term.count && room >= 0; ++i) {
      const Term& child = terms_.all[term.first + i];
      if (child.is_default) continue;
      if (is_generic) room -= std::ssize(type->fields[i]->name) - 1;
      Measure(child, room);
    }
  }

  PrintJob& job_;
  Terms& terms_;
  TokenWriter& out_;
  LabelWriter& labels_;
};

}  // namespace reflir::detail::text
