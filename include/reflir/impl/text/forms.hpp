// What the printer and the parser know about one type: its fields, and its formats as small automata.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/structure/scope_plan.hpp>
#include <reflir/impl/text/tokens.hpp>
#include <reflir/text/custom.hpp>
#include <string_view>

namespace reflir::detail::text {

using Precedence = std::int64_t;
inline constexpr std::uint32_t kNoField = UINT32_MAX;

/// The type of a value about which nothing is known.
inline const FieldType& AnyType() { return Described<Any>::kType; }

/// Without the optionals and FieldTraits around it, which text does not show.
inline const FieldType& Plain(const FieldType& type) {
  return type.kind == FieldKind::kOptional || type.kind == FieldKind::kCustom ? Plain(*type.parts[0]) : type;
}

inline bool IsList(const FieldType& type) {
  return type.kind == FieldKind::kArray || type.kind == FieldKind::kSequence;
}
inline bool IsMap(const FieldType& type) { return type.kind == FieldKind::kMap || type.kind == FieldKind::kDictionary; }
inline bool IsString(const FieldType& type) {
  return type.kind == FieldKind::kString || type.kind == FieldKind::kStdString;
}
/// Whether it holds a node whose type narrows down the forms that may stand there.
inline bool IsTerm(const FieldType& type) {
  return type.kind == FieldKind::kRef && type.node_type->depth != 0 && type.node_type->builtin == Builtin::kNone;
}
inline bool IsTensor(const FieldType& type) {
  return type.kind == FieldKind::kRef && type.node_type->builtin == Builtin::kNDArray;
}

inline const FieldType& ItemType(const FieldType& type) { return IsList(type) ? *type.parts[0] : AnyType(); }
/// Of the key for an even position, and of the value for an odd one.
inline const FieldType& EntryType(const FieldType& type, std::size_t position) {
  return IsMap(type) ? *type.parts[position % 2] : AnyType();
}

/// One step of a format.
struct Element {
  enum Kind : std::uint8_t {
    kLiteral,
    kLine,
    kRest,
    kValue,  ///< Spelt as in the generic form.
    kTerm,
    // These take one token.
    kBool,
    kInteger,
    kFloat,
    kEnum,
    kVariableName,
    kText,
    kQuotedText,
    kDataType,
  };

  Kind kind = kLiteral;
  bool space_before = false;
  /// It stands for each item of a list. Unless they stand on lines, the next element is their comma.
  bool is_item = false;
  bool on_lines = false;
  bool opens_block = false;
  bool closes_block = false;
  bool may_end = false;
  std::uint32_t group = 0;  ///< From 1.
  std::uint32_t block = 0;  ///< For a `{`, and for the fields inside. From 1.
  std::uint32_t field = kNoField;
  const FieldType* type = nullptr;
  /// The least that a term may have without parentheses.
  Precedence precedence = kLowestPrecedence;
  LeanVector<Literal> literals{};  ///< Itself, or an enum's names.
  LeanVector<std::uint32_t> next{};

  [[nodiscard]] std::uint64_t group_bit() const { return std::uint64_t{1} << group; }
  [[nodiscard]] bool has_comma() const { return is_item && !on_lines; }
};

struct TypeText;

struct Form {
  /// Null for parentheses, which are a form of every type.
  const TypeText* type = nullptr;
  Syntax syntax{};
  /// The last one stands before the first token, and only has `next`.
  LeanVector<Element> elements{};
  LeanVector<std::pair<std::uint32_t, Any>> fixed{};
  /// For each field, whether it has an element or is fixed.
  LeanVector<bool> mentions{};
  /// The others; and for each optional group, the fields that make it show.
  LeanVector<std::uint32_t> unmentioned{};
  LeanVector<LeanVector<std::uint32_t>> groups{};
  const TextForm<Object>* hatch = nullptr;
  /// Without its groups it is one line of literals, single tokens and operands: the elements in `holes`.
  bool is_simple = false;
  LeanVector<std::uint32_t> holes{};
  LeanVector<std::uint32_t> hidden{};  ///< The fields that are in none of those.
  std::uint32_t blocks = 0;
  bool has_list = false;
  bool has_rest = false;
  bool is_infix = false;  ///< It may begin with a term.

  [[nodiscard]] std::uint32_t start() const { return static_cast<std::uint32_t>(elements.size() - 1); }
  [[nodiscard]] LeanSpan<const Element> steps() const { return {elements.data(), elements.size() - 1}; }
};

struct StoredField {
  const FieldInfo* field;
  std::uint32_t position;  ///< In TypeText::fields.
  bool is_scalar;
  std::optional<std::uint64_t> usual{};  ///< The bits of a scalar's default.
};

struct TypeText {
  const TypeInfo* info = nullptr;
  const FieldTable* table = nullptr;
  std::uint32_t index = 0;
  /// The stored fields, with the span that the parser fills, if there is one, moved to the end.
  LeanVector<const FieldInfo*> fields{};
  LeanVector<StoredField> stored{};  ///< The same in the order of the table.
  std::uint32_t span = kNoField;
  /// Of a variable, or what SyntaxOptions::label names.
  std::uint32_t name = kNoField;
  bool is_variable = false;
  bool always_labelled = false;
  /// A form of this variable has more than its name at each use.
  bool repeats_fields = false;
  /// It has definitions of its own, and so is no pattern.
  bool binds = false;
  /// Without any, its fields are simply used in order.
  bool has_scopes = false;
  /// Its scopes depend on what its fields hold, and not only on its type.
  bool has_inner_scopes = false;
  LeanVector<Form> forms{};
  const Form* simple_form = nullptr;  ///< If that is its only one.
  /// For each field, the block of the only form that it lies in, or 0.
  LeanVector<std::uint32_t> blocks{};
  std::shared_ptr<const CustomText> custom{};
  /// By role, for a type without inner scopes. An edge is a field's position.
  mutable std::array<std::optional<LeanVector<ScopeStep>>, static_cast<std::size_t>(ScopeOp::kOpen)> plans{};

  [[nodiscard]] std::size_t fields_before_span() const { return span != kNoField ? span : fields.size(); }
  [[nodiscard]] const FieldType& TypeOf(std::size_t field) const { return fields[field]->declared_type(); }

  [[nodiscard]] std::uint32_t PositionOf(const FieldInfo& field) const {
    const auto* found = FindIf(fields, [&](const auto& one) { return one == &field; });
    if (found == nullptr) throw AttributeError(info->key, '.', field.name, " is a cache, which text does not hold");
    return static_cast<std::uint32_t>(found - fields.begin());
  }
  [[nodiscard]] std::uint32_t PositionOf(std::string_view field) const { return PositionOf(table->Get(field)); }

  /// Whether text must give it. A list that is left out is empty.
  [[nodiscard]] bool Needs(std::size_t field) const {
    return table->IsRequired(*fields[field]) && !IsList(TypeOf(field));
  }
};

/// Throws a TypeError for a format that the compiler would have refused, had it known the fields.
template <class HasField>
void CheckSyntax(const Syntax& syntax, std::string_view owner, HasField has_field) {
  constexpr std::array<std::string_view, 6> kWhy{"",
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

class FormCompiler {
 public:
  FormCompiler(TypeText& type, Literals& literals) : type_(&type), literals_(&literals) {}

  Form Run(const Syntax& syntax, const TextForm<Object>* custom) {
    CheckSyntax(syntax, type_->info->key, [&](std::string_view name) { return type_->table->Find(name) != nullptr; });
    form_ = {.type = type_, .syntax = syntax, .mentions = LeanVector<bool>(type_->fields.size())};
    if (custom != nullptr) AddCustom(*custom);
    if (!syntax.options.label.empty()) SetLabel(type_->PositionOf(syntax.options.label));
    ReadElements();
    MarkBlocks();
    Link(form_);
    SetPrecedences();
    ListFields();
    FindHoles();
    return std::move(form_);
  }

  /// `(`, any term and `)`.
  static Form Parentheses() {
    Form form{.elements = {{.literals = {{"(", kOpenParen}}}, {Element::kTerm}, {.literals = {{")", kCloseParen}}}}};
    Link(form);
    return form;
  }

 private:
  void AddCustom(const TextForm<Object>& custom) {
    if (!custom.print != !custom.parse) throw TypeError("a form of ", type_->info->key, " needs both print and parse");
    if (custom.print) form_.hatch = &custom;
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
      if (part.kind == FormatPart::kLiteral) element.literals = {literals_->Intern(part.text)};
      if (part.kind == FormatPart::kLine) element.kind = Element::kLine;
      if (part.kind == FormatPart::kRest) element.kind = Element::kRest;
      if (part.is_field()) DescribeField(element, part, FormatReader(reader).Next());
      form_.has_rest = form_.has_rest || element.kind == Element::kRest;
      form_.elements.push_back(element);
      if (element.has_comma()) form_.elements.push_back({.group = group, .literals = {{",", kComma}}});
    }
  }

  void DescribeField(Element& element, const FormatPart& part, const FormatPart& following) {
    element.field = type_->PositionOf(part.text);
    if (form_.mentions[element.field]) throw TypeError("a form of ", type_->info->key, " has ", part.text, " twice");
    form_.mentions[element.field] = true;
    element.type = &type_->TypeOf(element.field);
    // An optional that is no part of a group has to be able to say `null`.
    const bool may_be_null = element.type->kind == FieldKind::kOptional && element.group == 0;
    if (may_be_null && !IsTerm(Plain(*element.type))) return void(element.kind = Element::kValue);
    element.type = &Plain(*element.type);
    if (IsList(*element.type)) {
      const Element* before = form_.elements.empty() ? nullptr : &form_.elements.back();
      element.is_item = form_.has_list = true;
      element.on_lines =
          before != nullptr && (before->kind == Element::kLine || (Is(*before, kOpenBrace) && following.text == "}"));
      element.type = element.type->parts[0];
      if (IsTerm(Plain(*element.type))) element.type = &Plain(*element.type);
    }
    element.kind = KindOf(*element.type);
    if (element.kind == Element::kText && type_->is_variable && !element.is_item &&
        (type_->name == kNoField || !form_.mentions[type_->name])) {
      type_->name = element.field;
    }
    if (element.kind == Element::kText && type_->is_variable && element.field == type_->name) {
      element.kind = Element::kVariableName;
    }
    if (part.kind == FormatPart::kQuotedField) {
      if (!IsString(*element.type)) throw TypeError(type_->info->key, '.', part.text, " is quoted, but is no string");
      element.kind = Element::kQuotedText;
    }
    for (const Enumerator& one : element.type->enumerators) element.literals.push_back(literals_->Intern(one.name));
  }

  static Element::Kind KindOf(const FieldType& type) {
    switch (type.kind) {
      case FieldKind::kBool: return Element::kBool;
      case FieldKind::kInt:
      case FieldKind::kUInt: return type.enumerators.empty() ? Element::kInteger : Element::kEnum;
      case FieldKind::kFloat: return Element::kFloat;
      case FieldKind::kDataType: return Element::kDataType;
      default: return IsString(type) ? Element::kText : (IsTerm(type) ? Element::kTerm : Element::kValue);
    }
  }

  static bool Is(const Element& element, TokenId id) {
    return element.kind == Element::kLiteral && element.literals[0].id == id;
  }

  /// A block is a pair of braces whose contents start on a new line.
  void MarkBlocks() {
    LeanVector<Element>& elements = form_.elements;
    LeanVector<std::size_t> open;
    for (std::size_t i = 0; i < elements.size(); ++i) {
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

  /// Fills `next` and `may_end`. Of two elements that take a token equally well, the earlier one wins.
  static void Link(Form& form) {
    LeanVector<Element>& elements = form.elements;
    const std::size_t count = elements.size();
    elements.Emplace();
    const auto reach = [&](Element& from, std::size_t first) {
      LeanVector<bool> reached(count + 1);
      reached[first] = true;
      for (std::size_t i = first; i < count; ++i) {
        if (!reached[i]) continue;
        const Element& element = elements[i];
        if (element.kind != Element::kLine) from.next.push_back(static_cast<std::uint32_t>(i));
        if (element.kind == Element::kLine || element.kind == Element::kRest || element.is_item) {
          reached[i + (element.has_comma() ? 2 : 1)] = true;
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
      if (element.is_item) element.next = {static_cast<std::uint32_t>(element.on_lines ? i : i + 1)};
      const bool is_comma = i != 0 && elements[i - 1].has_comma();
      if (is_comma) element.next = {static_cast<std::uint32_t>(i - 1)};
      // A comma may trail where a bracket ends the list.
      if (is_comma && (i + 1 == count || !IsCloser(elements[i + 1]))) continue;
      reach(element, i + (element.has_comma() ? 2 : 1));
    }
  }

  static bool IsCloser(const Element& element) {
    return Is(element, kCloseParen) || Is(element, kCloseBracket) || Is(element, kCloseBrace);
  }

  /// Only an operand at either end of a form can be torn from it by a neighbour.
  void SetPrecedences() {
    const SyntaxOptions& options = form_.syntax.options;
    const LeanVector<std::uint32_t>& first = form_.elements.back().next;
    const auto is_term = [&](std::uint32_t i) { return form_.elements[i].kind == Element::kTerm; };
    form_.is_infix = AnyOf(first, is_term);
    for (std::uint32_t i = 0; i < form_.start(); ++i) {
      Element& element = form_.elements[i];
      const bool is_left = Contains(first, i);
      const bool is_right = element.may_end && form_.hatch == nullptr;
      if (!is_term(i) || (!is_left && !is_right)) continue;
      // `return $value` does not compete with the operators of its value, which is of another kind.
      const bool is_given = options.precedence != SyntaxOptions().precedence;
      if (!is_given && !type_->info->IsSubtypeOf(*element.type->node_type)) continue;
      const bool groups_here = options.associativity == (is_left ? Associativity::kLeft : Associativity::kRight);
      element.precedence = Precedence{options.precedence} + (form_.is_infix && !groups_here ? 1 : 0);
    }
  }

  void ListFields() {
    for (std::uint32_t field = 0; field < type_->fields.size(); ++field) {
      if (!form_.mentions[field]) form_.unmentioned.push_back(field);
    }
    bool has_more_than_name = form_.hatch != nullptr || !form_.fixed.empty();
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

  void FindHoles() {
    form_.is_simple = form_.hatch == nullptr && form_.fixed.empty();
    LeanVector<bool> is_hole(type_->fields.size());
    bool is_first = true;
    for (std::uint32_t i = 0; i < form_.start(); ++i) {
      const Element& element = form_.elements[i];
      if (element.group != 0 || element.kind == Element::kRest) continue;
      const bool is_plain =
          element.kind == Element::kLiteral ? !Is(element, kOpenBrace) : element.kind >= Element::kTerm;
      if (!is_plain || element.is_item || (Exchange(is_first, false) && element.space_before)) form_.is_simple = false;
      if (element.field != kNoField) is_hole[form_.elements[form_.holes.push_back(i)].field] = true;
    }
    for (std::uint32_t field = 0; field < is_hole.size(); ++field) {
      if (!is_hole[field]) form_.hidden.push_back(field);
    }
  }

  TypeText* type_;
  Literals* literals_;
  Form form_;
};

inline bool HasInnerScopes(const FieldType& type) {
  if (type.kind == FieldKind::kArray || type.kind == FieldKind::kMap || !type.may_hold_nodes) return false;
  return type.kind == FieldKind::kStruct || type.kind == FieldKind::kDictionary || type.kind == FieldKind::kVariant ||
         AnyOf(type.parts, [](const FieldType* part) { return HasInnerScopes(*part); });
}

inline void ListFields(TypeText& type) {
  const FieldInfo* span = nullptr;
  for (const FieldInfo& field : *type.table) {
    const FieldType& held = Plain(field.declared_type());
    if (field.is_cache()) continue;
    if (span == nullptr && field.options.ignored && IsTerm(held) && held.node_type->key == kTypeKey<SpanNode>) {
      span = &field;
      continue;
    }
    if (type.is_variable && IsString(field.declared_type()) && (type.name == kNoField || field.name == "name")) {
      type.name = static_cast<std::uint32_t>(type.fields.size());
    }
    type.fields.push_back(&field);
    type.binds = type.binds || field.options.definition || field.options.reach != Reach::kOwnNode;
    type.has_inner_scopes = type.has_inner_scopes || HasInnerScopes(*field.type);
    type.has_scopes = type.has_scopes || type.binds || type.has_inner_scopes || field.scope_bit != 0;
  }
  if (span == nullptr) return;
  type.span = static_cast<std::uint32_t>(type.fields.size());
  type.fields.push_back(span);
}

/// Throws a TypeError for a faulty syntax.
inline Box<TypeText> DescribeType(const TypeInfo& info, std::uint32_t index, Literals& literals) {
  auto type = Box(new TypeText{.info = &info, .table = &FieldsOf(info), .index = index});
  type->is_variable = info.kind == NodeKind::kVariable;
  ListFields(*type);
  for (const FieldInfo& field : *type->table) {
    if (field.is_cache()) continue;
    const bool is_scalar = field.type->kind <= FieldKind::kDataType;
    StoredField& stored = type->stored.push_back(StoredField{&field, type->PositionOf(field), is_scalar});
    if (is_scalar && !type->table->IsRequired(field)) {
      stored.usual = ScalarAt(*field.type, field.In(type->table->defaults())).bits();
    }
  }
  type->custom = FindSyntax(info.key);
  for (std::size_t i = 0; type->custom != nullptr && i < type->custom->forms.size(); ++i) {
    const TextForm<Object>& form = type->custom->forms[i];
    type->forms.push_back(FormCompiler(*type, literals).Run(form.syntax, &form));
  }
  if (info.syntax != nullptr) type->forms.push_back(FormCompiler(*type, literals).Run(*info.syntax, nullptr));
  if (type->forms.size() == 1 && type->forms[0].is_simple && !(type->is_variable && type->repeats_fields)) {
    type->simple_form = type->forms.data();
  }
  if (type->forms.size() != 1 || type->forms[0].blocks == 0) return type;
  type->blocks.resize(type->fields.size());
  for (const Element& element : type->forms[0].steps()) {
    if (element.field != kNoField) type->blocks[element.field] = element.block;
  }
  return type;
}

}  // namespace reflir::detail::text
