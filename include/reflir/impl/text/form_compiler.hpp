// Compiling the declaration of a type to its TypeText, with an NFA for each format. forms.hpp has an example.
#pragma once

#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/features.hpp>
#include <reflir/impl/text/forms.hpp>
#include <string_view>
#include <utility>

namespace reflir::detail::text {

/// Makes the checks of Syntax::ReflirCheck at run time, and throws a TypeError. A class's fields are known only then.
template <class HasField>
void CheckSyntax(const Syntax& syntax, std::string_view owner, HasField has_field) {
  constexpr LeanArray<std::string_view, 6> kWhy{"",
                                                "names something that is not a field:",
                                                "names a field twice:",
                                                "is empty:",
                                                "has an optional group that is nested, open or without a field, at",
                                                "has a literal that text reserves:"};
  const FormatVerdict verdict = CheckFormat(syntax.format, syntax.options.label, has_field);
  if (verdict.problem == FormatProblem::kNone) return;
  throw TypeError("the syntax of ", owner, ' ', kWhy[static_cast<std::size_t>(verdict.problem)], ' ',
                  Quoted(verdict.culprit));
}

/// Compiles one format to a Form.
class FormCompiler {
 public:
  FormCompiler(TypeText& type, Literals& literals) : type_(&type), literals_(&literals) {}

  /// Adds the form to its type, unless the form needs a Lexicon and the dialect has none.
  void Run(const Syntax& syntax, const TextForm<Object>* custom) {
    CheckSyntax(syntax, type_->info->key, [&](std::string_view name) { return type_->table->Find(name) != nullptr; });
    form_ = {.type = type_, .syntax = syntax, .mentions = LeanVector<bool>(type_->fields.size())};
    if (custom != nullptr) AddCustom(*custom);
    if (!syntax.options.label.empty()) SetLabel(type_->PositionOf(syntax.options.label));
    ReadElements();
    if (!is_readable_) return;
    MarkBlocks();
    Link(form_);
    FindForks();
    SetPrecedences();
    ListFields();
    form_.is_plain = IsPlain();
    ListStraight();
    type_->forms.push_back(std::move(form_));
  }

  /// Returns the form that groups: `(`, any term and `)`.
  static Form Parentheses() {
    Form form{.elements = {{.literals = {{"(", kOpenParen}}}, {Element::kTerm}, {.literals = {{")", kCloseParen}}}}};
    Link(form);
    return form;
  }

 private:
  void AddCustom(const TextForm<Object>& custom) {
    if (!custom.print != !custom.parse) throw TypeError("a form of ", type_->info->key, " needs both print and parse");
    if (custom.print) form_.callbacks = &custom;
    for (const auto& [name, value] : custom.fixed) {
      form_.mentions[form_.fixed.push_back({type_->PositionOf(name), value}).first] = true;
    }
  }

  void SetLabel(std::uint32_t field) {
    if (!IsString(type_->TypeOf(field)) || type_->is_variable) {
      throw TypeError("the label of ", type_->info->key, " must be a string field of a type that is no variable");
    }
    type_->name = field;
    type_->always_labelled = true;
  }

  /// Adds an element for each part of the format, and one for the separator of each list.
  void ReadElements() {
    FormatReader reader(form_.syntax.format);
    std::uint32_t groups = 0;
    std::uint32_t group = 0;
    bool space = false;
    for (FormatPart part = reader.Next(); part.kind != FormatPart::kEnd; part = reader.Next()) {
      space = space || part.space_before;
      if (part.kind == FormatPart::kOpenGroup || part.kind == FormatPart::kCloseGroup) {
        group = part.kind == FormatPart::kOpenGroup ? ++groups : 0;
        if (group > 63) throw TypeError("the syntax of ", type_->info->key, " has more than 63 optional groups");
        continue;
      }
      Element element{.space_before = Exchange(space, false), .group = group};
      if (part.kind == FormatPart::kLiteral) element.literals = {LiteralOf(part.text)};
      if (part.kind == FormatPart::kLine) element.kind = Element::kLine;
      if (part.kind == FormatPart::kRest) element.kind = Element::kRest;
      if (part.is_field()) DescribeField(element, part, FormatReader(reader).Next());
      form_.has_rest = form_.has_rest || element.kind == Element::kRest;
      form_.elements.push_back(element);
      if (!element.has_separator) continue;
      const std::string_view separator = part.has_separator ? WithoutBlanks(part.separator) : ",";
      form_.elements.push_back(
          {.space_before = part.separator.starts_with(' '), .group = group, .literals = {LiteralOf(separator)}});
    }
    CheckSpellings();
  }

  static std::string_view WithoutBlanks(std::string_view text) {
    const std::size_t first = text.find_first_not_of(" \n");
    return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(" \n") + 1 - first);
  }

  /// Interns a literal. One that is no single token of reflir's own, such as `i32.add`, makes the form need a Lexicon.
  Literal LiteralOf(std::string_view text) {
    if (text.empty()) Fail("has a literal that is empty: ", text);
    if (text.find_first_of(" \t\r\n") != std::string_view::npos) Fail("has a literal with a space in it: ", text);
    const FormatPart plain = FormatReader(text).Next();
    const bool is_ours = plain.kind == FormatPart::kLiteral && plain.text.size() == text.size();
    is_readable_ = is_readable_ && (is_ours || literals_->dialect().declared != nullptr);
    return literals_->Intern(text);
  }

  [[noreturn]] REFLIR_COLD void Fail(const char* problem, std::string_view culprit) const {
    throw TypeError("the syntax of ", type_->info->key, ' ', problem, Quoted(culprit));
  }

  /// Sets the separator and the layout of a list. Without a separator in the format, items have commas between them,
  /// unless the list comes after a line break or directly between braces. There each item has a line.
  void DescribeList(Element& element, const FormatPart& part, const FormatPart& following) {
    const Element* before = form_.elements.empty() ? nullptr : &form_.elements.back();
    element.is_item = true;
    ++form_.lists;
    element.starts_line =
        before != nullptr && (before->kind == Element::kLine || (Is(*before, kOpenBrace) && following.text == "}"));
    const std::string_view separator = part.has_separator ? part.separator : (element.starts_line ? "\n" : ", ");
    element.has_separator = !WithoutBlanks(separator).empty();
    element.may_trail = !part.has_separator;
    element.on_lines = separator.ends_with('\n');
    element.space_between = element.on_lines || separator.ends_with(' ');
    element.least_items = part.least;
    element.type = element.type->parts[0];
    if (IsTerm(Plain(*element.type))) element.type = &Plain(*element.type);
  }

  /// Calls `visit(enumerator's name, spelling)` for each pair in SyntaxOptions::spellings.
  template <class Visit>
  void ForEachSpelling(Visit visit) const {
    for (std::string_view rest = form_.syntax.options.spellings; !(rest = WithoutBlanks(rest)).empty();) {
      const std::string_view pair = rest.substr(0, rest.find_first_of(" \n"));
      rest.remove_prefix(pair.size());
      const std::size_t equals = pair.find('=');
      if (equals >= pair.size() - 1) Fail("needs spellings such as kAdd=+, but has ", pair);
      visit(pair.substr(0, equals), pair.substr(equals + 1));
    }
  }

  /// Lists the enumerators that the element accepts: those that have spellings, or if there are none, all by their
  /// names.
  void DescribeEnum(Element& element) {
    const auto add = [&](const Enumerator& one, std::string_view spelling) {
      const Literal literal = LiteralOf(spelling);
      if (AnyOf(element.literals, [&](const Literal& other) { return other.id == literal.id; })) {
        Fail("has two enumerators that are spelt ", spelling);
      }
      element.literals.push_back(literal);
      element.enumerators.push_back(&one);
      constexpr std::int64_t kSmall = 1024;
      if (one.value < 0 || one.value >= kSmall) return;
      const auto value = static_cast<std::size_t>(one.value);
      element.by_value.resize(Max(element.by_value.size(), value + 1), kNoField);
      element.by_value[value] = Min(element.by_value[value], static_cast<std::uint32_t>(element.literals.size() - 1));
    };
    ForEachSpelling([&](std::string_view name, std::string_view spelling) {
      const auto is_it = [&](const Enumerator& one) { return one.name == name; };
      if (const Enumerator* found = FindIf(element.type->enumerators, is_it)) add(*found, spelling);
    });
    if (!element.literals.empty()) return;
    for (const Enumerator& one : element.type->enumerators) add(one, one.name);
  }

  void CheckSpellings() const {
    ForEachSpelling([&](std::string_view name, std::string_view /*spelling*/) {
      const auto is_it = [&](const Enumerator* one) { return one->name == name; };
      if (AnyOf(form_.elements, [&](const Element& element) { return AnyOf(element.enumerators, is_it); })) return;
      Fail("spells something that is no enumerator of its fields: ", name);
    });
  }

  /// Applies SyntaxOptions::token to a name or a text.
  void SetToken(Element& element) {
    const std::string_view kind = form_.syntax.options.token;
    if (kind.empty()) return;
    element.token = literals_->KindOf(kind);
    if (element.kind == Element::kVariableName) type_->name_token = element.token;
    if (element.token != kOther) return;
    if (literals_->dialect().declared != nullptr) Fail("takes a kind of token that the Lexicon lacks: ", kind);
    is_readable_ = false;
  }

  void DescribeField(Element& element, const FormatPart& part, const FormatPart& following) {
    element.field = type_->PositionOf(part.text);
    if (form_.mentions[element.field]) throw TypeError("a form of ", type_->info->key, " has ", part.text, " twice");
    form_.mentions[element.field] = true;
    element.type = &type_->TypeOf(element.field);
    // An optional outside a group must be able to say `null`, so unless it holds a term, it is written as a value.
    const bool may_be_null = element.type->kind == FieldKind::kOptional && element.group == 0;
    if (may_be_null && !IsTerm(Plain(*element.type))) return void(element.kind = Element::kValue);
    element.type = &Plain(*element.type);
    const FieldInfo& field = *type_->fields[element.field];
    element.needs_node = type_->table->IsRequired(field) && IsTerm(type_->TypeOf(element.field));
    if (IsList(*element.type)) {
      element.needs_node = !field.options.optional && !field.options.ignored && IsTerm(*element.type->parts[0]);
      DescribeList(element, part, following);
    } else if (part.has_separator) {
      Fail("has a separator for something that is no list: ", part.text);
    }
    if (field.narrowed != nullptr) element.needs_node = false;  // Python's own conversion knows what may be None.
    element.kind = KindOf(*element.type);
    // If the form has not mentioned a variable's presumed name so far, this string field becomes the name.
    if (element.kind == Element::kText && type_->is_variable && !element.is_item &&
        (type_->name == kNoField || !form_.mentions[type_->name])) {
      type_->name = element.field;
    }
    if (element.kind == Element::kText && type_->is_variable && element.field == type_->name) {
      element.kind = Element::kVariableName;
      const bool has_sigil = form_.elements.size() == 1 && form_.elements[0].kind == Element::kLiteral;
      if (has_sigil) type_->sigil_size = static_cast<std::uint32_t>(form_.elements[0].literals[0].text.size());
    }
    if (part.kind == FormatPart::kQuotedField) {
      if (!IsString(*element.type)) throw TypeError(type_->info->key, '.', part.text, " is quoted, but is no string");
      element.kind = Element::kQuotedText;
    }
    if (element.kind == Element::kText || element.kind == Element::kVariableName) SetToken(element);
    if (element.kind == Element::kEnum) DescribeEnum(element);
  }

  static Element::Kind KindOf(const FieldType& type) {
    if (!type.enumerators.empty()) return Element::kEnum;
    switch (type.kind) {
      case FieldKind::kBool: return Element::kBool;
      case FieldKind::kInt:
      case FieldKind::kUInt: return Element::kInteger;
      case FieldKind::kFloat: return Element::kFloat;
      case FieldKind::kDataType: return Element::kDataType;
      default: return IsString(type) ? Element::kText : (IsTerm(type) ? Element::kTerm : Element::kValue);
    }
  }

  static bool Is(const Element& element, TokenId id) {
    return element.kind == Element::kLiteral && element.literals[0].id == id;
  }

  /// Finds and numbers the blocks. A block is a pair of braces whose contents start on a new line.
  void MarkBlocks() {
    LeanVector<Element>& elements = form_.elements;
    LeanVector<std::size_t> open;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      if (i != 0 && elements[i - 1].has_separator) continue;
      if (Is(elements[i], kOpenBrace)) open.push_back(i);
      if (!Is(elements[i], kCloseBrace) || open.empty()) continue;
      const std::size_t first = open.back();
      open.pop_back();
      const bool on_lines = elements[first + 1].kind == Element::kLine || elements[first + 1].on_lines;
      if (!on_lines || elements[first].group != elements[i].group) continue;
      elements[first].opens_block = elements[i].closes_block = true;
      ++form_.blocks;
      for (std::size_t inner = first; inner < i; ++inner) {
        if (elements[inner].block == 0) elements[inner].block = form_.blocks;
      }
    }
  }

  /// Appends the start state, and fills `next` and `may_end` of each element. The order of `next` is its priority: of
  /// two elements that fit a token equally well, the earlier one wins.
  static void Link(Form& form) {
    LeanVector<Element>& elements = form.elements;
    const std::size_t count = elements.size();
    elements.Emplace();
    // Lets `from` go on to the element `first`, and to each later one that is reached by skipping optional elements.
    const auto reach = [&](Element& from, std::size_t first) {
      LeanVector<bool> reached(count + 1);
      reached[first] = true;
      for (std::size_t i = first; i < count; ++i) {
        if (!reached[i]) continue;
        const Element& element = elements[i];
        if (element.kind != Element::kLine) from.next.push_back(static_cast<std::uint32_t>(i));
        if (element.kind == Element::kLine || element.kind == Element::kRest ||
            (element.is_item && element.least_items == 0)) {
          reached[i + (element.has_separator ? 2 : 1)] = true;
        }
        if (element.group == 0 || (i != 0 && elements[i - 1].group == element.group)) continue;
        std::size_t end = i;
        while (end < count && elements[end].group == element.group) ++end;
        reached[end] = true;
      }
      from.may_end = reached[count];
    };
    reach(elements[count], 0);
    for (std::size_t i = 0; i < count; ++i) {
      Element& element = elements[i];
      element.at = static_cast<std::uint32_t>(i);
      if (element.is_item) element.next = {static_cast<std::uint32_t>(element.has_separator ? i + 1 : i)};
      if (i != 0 && elements[i - 1].has_separator) {
        element.next = {static_cast<std::uint32_t>(i - 1)};
        if (!elements[i - 1].may_trail || i + 1 == count || !IsCloser(elements[i + 1])) continue;
      }
      reach(element, i + (element.has_separator ? 2 : 1));
    }
  }

  /// Sets Form::forks if two elements that may follow the same element could take the same token.
  void FindForks() {
    const auto compete = [](const Element& a, const Element& b) {
      if (!a.literals.empty() || !b.literals.empty()) return ShareLiteral(a, b);
      return a.kind >= Element::kTerm && b.kind >= Element::kTerm &&
             (a.kind == Element::kTerm) == (b.kind == Element::kTerm);
    };
    for (const Element& element : form_.elements) {
      for (std::size_t i = 0; i < element.next.size(); ++i) {
        for (std::size_t j = 0; j < i && !literals_->dialect().is_version_1; ++j) {
          form_.forks = form_.forks || compete(form_.elements[element.next[i]], form_.elements[element.next[j]]);
        }
      }
    }
  }

  static bool IsCloser(const Element& element) {
    return Is(element, kCloseParen) || Is(element, kCloseBracket) || Is(element, kCloseBrace);
  }

  /// Sets the precedence that the first and last operands need. Only an operand at an end of the form could be claimed
  /// by a neighbouring operator. For a left-associative "$a + $b" of precedence 10, `a` needs 10 and `b` needs 11.
  void SetPrecedences() {
    const SyntaxOptions& options = form_.syntax.options;
    const LeanVector<std::uint32_t>& first = form_.elements.back().next;
    const auto is_term = [&](std::uint32_t i) { return form_.elements[i].kind == Element::kTerm; };
    form_.is_infix = AnyOf(first, is_term);
    for (std::uint32_t i = 0; i < form_.start(); ++i) {
      Element& element = form_.elements[i];
      const bool is_left = Contains(first, i);
      const bool is_right = element.may_end && form_.callbacks == nullptr;
      if (!is_term(i) || (!is_left && !is_right)) continue;
      // A statement such as `return $value` does not compete with the operators in its value, which has another type.
      const bool is_given = options.precedence != SyntaxOptions().precedence;
      if (!is_given && !type_->info->IsSubtypeOf(*element.type->node_type)) continue;
      const bool groups_here = options.associativity == (is_left ? Associativity::kLeft : Associativity::kRight);
      element.precedence = Precedence{options.precedence} + (form_.is_infix && !groups_here ? 1 : 0);
    }
  }

  /// Fills Form::unmentioned and Form::groups, and updates TypeText::repeats_fields.
  void ListFields() {
    for (std::uint32_t field = 0; field < type_->fields.size(); ++field) {
      if (!form_.mentions[field]) form_.unmentioned.push_back(field);
    }
    bool has_more_than_name = form_.callbacks != nullptr || !form_.fixed.empty();
    for (const Element& element : form_.steps()) {
      const bool is_field = element.field != kNoField;
      has_more_than_name = has_more_than_name || (is_field && element.group == 0 && element.field != type_->name);
      if (element.group == 0) continue;
      form_.groups.resize(element.group);
      LeanVector<std::uint32_t>& fields = form_.groups.back();
      if (is_field) fields.push_back(element.field);
      if (element.kind == Element::kRest) fields.Append(form_.unmentioned.begin(), form_.unmentioned.end());
    }
    type_->repeats_fields = type_->repeats_fields || has_more_than_name;
  }

  void ListStraight() {
    if (form_.lists != 0 || !form_.groups.empty() || form_.has_rest) return;
    for (const Element& element : form_.steps()) {
      if (element.field != kNoField) form_.straight.push_back(element.at);
    }
  }

  [[nodiscard]] bool IsPlain() const {
    const auto is_plain = [&](const Element& element) {
      const bool is_token =
          element.kind == Element::kLiteral || (element.kind >= Element::kTerm && element.field != type_->span);
      return is_token && !element.on_lines && !element.opens_block;
    };
    return form_.callbacks == nullptr && form_.elements.back().next.size() == 1 && AllOf(form_.steps(), is_plain);
  }

  TypeText* type_;
  Literals* literals_;
  Form form_;
  bool is_readable_ = true;  ///< False if the dialect lacks a token that the form needs.
};

/// Whether a field of this type may hold nodes inside a struct, a dictionary or a variant. See
/// TypeText::has_inner_scopes.
inline bool HasInnerScopes(const FieldType& type) {
  if (type.kind == FieldKind::kArray || type.kind == FieldKind::kMap || !type.may_hold_nodes) return false;
  return type.kind == FieldKind::kStruct || type.kind == FieldKind::kDictionary || type.kind == FieldKind::kVariant ||
         AnyOf(type.parts, [](const FieldType* part) { return HasInnerScopes(*part); });
}

/// Fills TypeText::fields, finds the span and a variable's name, and notes whether the type affects scopes.
inline void ListFields(TypeText& type) {
  const FieldInfo* span = nullptr;
  for (const FieldInfo& field : *type.table) {
    const FieldType& held = Plain(field.declared_type());
    if (field.is_cache()) continue;
    if (span == nullptr && field.options.ignored && IsTerm(held) && held.node_type->key == kTypeKey<SpanNode>) {
      span = &field;
      continue;
    }
    const bool is_text = IsString(field.declared_type()) && held.enumerators.empty();
    if (type.is_variable && is_text && (type.name == kNoField || field.name == "name")) {
      type.name = static_cast<std::uint32_t>(type.fields.size());
    }
    if (field.type->may_hold_nodes && !field.options.definition)
      type.operands.push_back(static_cast<std::uint32_t>(type.fields.size()));
    type.fields.push_back(&field);
    type.binds = type.binds || field.options.definition || field.options.reach != Reach::kOwnNode;
    type.has_inner_scopes = type.has_inner_scopes || HasInnerScopes(*field.type);
    type.has_scopes = type.has_scopes || type.binds || type.has_inner_scopes || field.scope_bit != 0;
  }
  type.fields_before_span = static_cast<std::uint32_t>(type.fields.size());
  if (span == nullptr) return;
  type.span = type.fields_before_span;
  type.fields.push_back(span);
}

/// Builds the TypeText of a type, with its registered forms first and its kSyntax last. Throws a TypeError for a faulty
/// syntax.
inline Box<TypeText> DescribeType(const TypeInfo& info, std::uint32_t index, Literals& literals) {
  auto type = Box(new TypeText{.info = &info, .table = &FieldsOf(info), .index = index});
  type->is_variable = info.kind == NodeKind::kVariable;
  ListFields(*type);
  for (const FieldInfo& field : *type->table) {
    if (field.is_cache()) continue;
    const bool is_scalar = field.type->kind <= FieldKind::kDataType;
    StoredField& stored = type->stored.push_back(StoredField{&field, type->PositionOf(field), is_scalar});
    if (is_scalar && !type->table->IsRequired(field)) {
      stored.default_bits = ScalarAt(*field.type, field.In(type->table->defaults())).bits();
    }
  }
  type->custom = FindSyntax(info.key);
  for (std::size_t i = 0; type->custom != nullptr && i < type->custom->forms.size(); ++i) {
    const TextForm<Object>& form = type->custom->forms[i];
    FormCompiler(*type, literals).Run(form.syntax, &form);
  }
  if (info.syntax != nullptr) FormCompiler(*type, literals).Run(*info.syntax, nullptr);
  type->is_plain = info.hooks != nullptr && info.kind != NodeKind::kSingleton && !type->always_labelled;
  const auto is_small = [&](const StoredField& stored) { return stored.is_scalar || stored.position == type->span; };
  type->is_tiny = type->fields.size() < 8 && AllOf(type->stored, is_small) && (FeaturesOf(info) & kMayBeImpure) == 0;
  for (Form& form : type->forms) {
    form.is_self_contained = !type->is_variable && !type->always_labelled && type->fields.size() <= 64 &&
                             form.callbacks == nullptr && !form.has_rest;
  }
  if (type->forms.size() != 1) return type;
  const Form& form = type->forms[0];
  const bool holds_all =
      form.fixed.empty() && AllOf(form.unmentioned, [&](std::uint32_t field) { return field == type->span; });
  if (form.is_plain && holds_all) type->usual_form = &form;
  if (type->is_plain && !type->is_variable && !type->table->may_hide_fields()) type->quick_form = type->usual_form;
  if (form.blocks == 0) return type;
  type->blocks.resize(type->fields.size());
  for (const Element& element : form.steps()) {
    if (element.field != kNoField) type->blocks[element.field] = element.block;
  }
  return type;
}

}  // namespace reflir::detail::text
