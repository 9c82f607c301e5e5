// What the printer and the parser know about one type: its fields, and each of its formats as a small NFA.
//
// These words are used throughout this folder:
//
// - A format is the string of a Syntax, such as "$a + $b". A form is one compiled format. A type may have several.
// - The generic form is `#loops.Add(a=x, b=1)`, which every type has.
// - An element is one literal or field of a form.
// - A term is the text of one node. An operand is a term inside another's form. The struct Term, in terms.hpp, is
//   wider: it records any value that is read or printed.
// - A leaf is a field that is written as one token, such as a number or a name.
// - A group is an optional part, `$( ... )?`. The rest is `$*`, the fields that the format does not mention.
// - A block is a pair of braces whose contents start on a new line. Labels, `$name = ...;`, may be defined at its
//   start.
//
// A form is a position automaton (Glushkov's construction): each element is a state, and lists the elements that may
// come next. "$buffer[$index]", where `index` is a list, becomes:
//
//     at  Element                 next
//     0   $buffer                 1
//     1   [                       2, 4   The list may be empty.
//     2   $index, one item        3, 4
//     3   , (the separator)       2, 4   A comma may trail.
//     4   ]                              may_end
//     5   (the start state)       0
//
// form_compiler.hpp builds these automata, and automaton.hpp runs those of many forms at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/structure/scope_plan.hpp>
#include <reflir/impl/text/tokens.hpp>
#include <reflir/impl/text/vocabulary.hpp>
#include <reflir/text/custom.hpp>
#include <string_view>

namespace reflir::detail::text {

/// Wider than the `int` that users give, so that one more than the highest precedence can be expressed.
using Precedence = std::int64_t;
/// Stands for "none" in the place of a field's position, or of another 32-bit index.
inline constexpr std::uint32_t kNoField = UINT32_MAX;

/// Returns the type of a value about which nothing is known.
inline const FieldType& AnyType() { return Described<Any>::kType; }

/// Returns `type` without the optionals and FieldTraits around it, which text does not show.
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
/// Whether `type` is a Ref whose node type selects the forms that may appear there. That excludes Object and the
/// built-in containers.
inline bool IsTerm(const FieldType& type) {
  return type.kind == FieldKind::kRef && type.node_type->depth != 0 && type.node_type->builtin == Builtin::kNone;
}
inline bool IsTensor(const FieldType& type) {
  return type.kind == FieldKind::kRef && type.node_type->builtin == Builtin::kNDArray;
}

inline const FieldType& ItemType(const FieldType& type) { return IsList(type) ? *type.parts[0] : AnyType(); }
/// Returns the key type of a map for an even `position`, and the value type for an odd one.
inline const FieldType& EntryType(const FieldType& type, std::size_t position) {
  return IsMap(type) ? *type.parts[position % 2] : AnyType();
}

/// One literal, field or line break of a form, and one state of the form's NFA.
struct Element {
  /// Code compares these by order: every kind after kTerm is a leaf.
  enum Kind : std::uint8_t {
    kLiteral,
    kLine,   ///< A line break, which only the printer and the formatter use.
    kRest,   ///< `$*`
    kValue,  ///< A field that is written as in the generic form, such as a map.
    kTerm,   ///< A field that holds a node, which is written in its own form.
    // The leaves, each of which takes one token.
    kBool,
    kInteger,
    kFloat,
    kEnum,
    kVariableName,
    kText,        ///< A string, which needs no quotes if it is a word.
    kQuotedText,  ///< A string that always has quotes.
    kDataType,
  };

  Kind kind = kLiteral;
  bool space_before = false;
  /// Whether the element stands for each item of a list. With `has_separator`, the separator is the next element.
  bool is_item = false;
  bool has_separator = false;
  bool may_trail = false;      ///< The separator may follow the last item, if a bracket ends the list.
  bool space_between = false;  ///< Each item after the first has white space before it.
  bool on_lines = false;       ///< Each item after the first starts a line.
  bool starts_line = false;    ///< With `on_lines`, the first item starts a line too.
  bool needs_node = false;     ///< The field does not allow null.
  bool opens_block = false;
  bool closes_block = false;
  bool may_end = false;            ///< The form may end after this element: it is an accepting state.
  std::uint32_t at = 0;            ///< The index in Form::elements.
  std::uint32_t group = 0;         ///< The optional group that contains it, from 1, or 0 for none.
  std::uint32_t block = 0;         ///< The block that it opens or lies in, from 1, or 0 for none.
  std::uint32_t field = kNoField;  ///< A position in TypeText::fields.
  std::uint32_t least_items = 0;
  TokenId token = kName;  ///< The token for a name or a text. It is kName unless SyntaxOptions::token names another.
  const FieldType* type = nullptr;  ///< The type of the field, or of one item. Null for the term inside parentheses.
  /// The lowest precedence that an operand may have here without parentheses.
  Precedence precedence = kLowestPrecedence;
  LeanVector<Literal> literals{};  ///< The literal itself, or the spelling of each of `enumerators`.
  LeanVector<const Enumerator*> enumerators{};
  /// For the value of each small enumerator, its index in `literals`, or kNoField.
  LeanVector<std::uint32_t> by_value{};
  LeanVector<std::uint32_t> next{};  ///< The indices of the elements that may come next.

  /// Returns this element's bit in a mask of groups. Bit 0 stands for the elements outside any group.
  [[nodiscard]] std::uint64_t group_bit() const { return std::uint64_t{1} << group; }
  [[nodiscard]] bool is_text() const { return kind >= kVariableName && kind <= kQuotedText; }
};

/// Whether some literal token fits both elements.
inline bool ShareLiteral(const Element& a, const Element& b) {
  return AnyOf(a.literals,
               [&](const Literal& x) { return AnyOf(b.literals, [&](const Literal& y) { return x.id == y.id; }); });
}

struct TypeText;

/// One compiled format of a type.
struct Form {
  /// Null for the form `( term )`, which groups a term of any type.
  const TypeText* type = nullptr;
  Syntax syntax{};
  /// The last element is the start state. It stands before the first token, and only its `next` and `may_end` count.
  LeanVector<Element> elements{};
  /// The positions and values of TextForm::fixed.
  LeanVector<Pair<std::uint32_t, Any>> fixed{};
  /// For each field, whether the form has an element or a fixed value for it.
  LeanVector<bool> mentions{};
  /// The positions of the other fields.
  LeanVector<std::uint32_t> unmentioned{};
  /// For each optional group, its fields. The group is printed if one of them differs from its default.
  LeanVector<LeanVector<std::uint32_t>> groups{};
  /// The elements that have fields, if each text of the form has just these, once each and in this order. Otherwise
  /// empty.
  LeanVector<std::uint32_t> straight{};
  /// The TextForm with the print and parse functions that handle the rest of the node, or null.
  const TextForm<Object>* callbacks = nullptr;
  std::uint32_t number = 0;  ///< It differs for all forms of a Grammar.
  std::uint32_t blocks = 0;  ///< The number of blocks.
  std::uint32_t lists = 0;   ///< The number of lists.
  /// Whether Builder::MakeNow can make the node from the form's tokens and terms alone. That excludes a variable, a
  /// type that always has a label, `$*`, a parse function, and more than 64 fields.
  bool is_self_contained = false;
  /// Whether the printer may cache the form (see shape_cache.hpp): it is just tokens and terms on one line, has one
  /// possible first element, and has no print function.
  bool is_plain = false;
  bool has_rest = false;
  bool is_infix = false;  ///< The form may begin with a term, its left operand. That includes postfix forms.
  /// Whether the NFA is nondeterministic: two elements may take the same token. Which one did is then decided when the
  /// form ends, by walking back through the states. See State::Before.
  bool forks = false;

  [[nodiscard]] std::uint32_t start() const { return static_cast<std::uint32_t>(elements.size() - 1); }
  /// Whether a text of the form that has left this many captures has one for each of `straight`, and no other.
  [[nodiscard]] bool IsStraight(std::size_t captures) const { return captures != 0 && captures == straight.size(); }
  /// Returns the elements without the start state.
  [[nodiscard]] LeanSpan<const Element> steps() const { return {elements.data(), elements.size() - 1}; }
};

/// A field that is no cache, with what the Flattener needs in order to compare it with its default.
struct StoredField {
  const FieldInfo* field;
  std::uint32_t position;  ///< The index in TypeText::fields.
  bool is_scalar;
  std::optional<std::uint64_t> default_bits{};  ///< The bits of the default, for a scalar that has one.
};

/// All that the printer and the parser know about one node type. DescribeType builds it.
struct TypeText {
  const TypeInfo* info = nullptr;
  const FieldTable* table = nullptr;
  std::uint32_t index = 0;  ///< The dense index of the type in the registry.
  /// The fields that are no caches. The span that the parser fills, if there is one, is moved to the end. In this
  /// folder, the position of a field is its index here.
  LeanVector<const FieldInfo*> fields{};
  LeanVector<std::uint32_t> operands{};  ///< The positions of the fields that may hold uses of variables.
  LeanVector<StoredField> stored{};      ///< The same fields in the order of the FieldTable.
  std::uint32_t span = kNoField;         ///< The position of the span that the parser fills.
  std::uint32_t fields_before_span = 0;  ///< The number of `fields` without that span.
  /// The position of a variable's name, or of the field that SyntaxOptions::label names.
  std::uint32_t name = kNoField;
  TokenId name_token = kName;    ///< The kind of token that a variable's name is.
  std::uint32_t sigil_size = 0;  ///< The length of the literal directly before a variable's name, such as `%`.
  bool is_variable = false;
  bool always_labelled = false;  ///< A form has SyntaxOptions::label, so each node is written as `$name = ...;`.
  /// Whether NodeGraph can print the type: it can be saved, is no singleton, and needs a label only if it is shared.
  bool is_plain = false;
  /// Whether the type is pure and has only a few scalars. NodeGraph simply repeats a shared node of such a type.
  bool is_tiny = false;
  /// For a variable: whether a form writes more than the name at each use, as "$name: $type" does.
  bool repeats_fields = false;
  /// Whether the type has definitions of its own. Such a node is never a pattern, even in a field that defines
  /// variables.
  bool binds = false;
  /// Whether any field affects scopes. If none does, NameWalk simply visits the fields in order, as uses.
  bool has_scopes = false;
  /// Whether the scopes depend on what the fields hold, as with nested structs, so that each node needs its own plan.
  bool has_inner_scopes = false;
  LeanVector<Form> forms{};
  /// The type's only form, if that is plain and fits every node whose span is not written. Otherwise null.
  const Form* usual_form = nullptr;
  /// The same, but null unless the type is plain, is no variable, and hides no field.
  const Form* quick_form = nullptr;
  /// For each field, the block that it lies in, or 0. Empty unless the type has exactly one form, and that has blocks.
  LeanVector<std::uint32_t> blocks{};
  std::shared_ptr<const CustomText> custom{};
  /// NameWalk's cache of the scope plan for each role, for a type without inner scopes. In these plans, the index of an
  /// edge is the position of a field.
  mutable LeanArray<Box<LeanVector<ScopeStep>>, static_cast<std::size_t>(ScopeOp::kOpen)> plans{};
  /// Whether the plan for kJoin is known to be Open, Define, Save, any number of Use, HandUp and Drop.
  mutable bool is_instruction = false;

  [[nodiscard]] const FieldType& TypeOf(std::size_t field) const { return fields[field]->declared_type(); }

  [[nodiscard]] std::uint32_t PositionOf(const FieldInfo& field) const {
    const auto* found = FindIf(fields, [&](const auto& one) { return one == &field; });
    if (found == nullptr) throw AttributeError(info->key, '.', field.name, " is a cache, which text does not hold");
    return static_cast<std::uint32_t>(found - fields.begin());
  }
  [[nodiscard]] std::uint32_t PositionOf(std::string_view field) const { return PositionOf(table->Get(field)); }

  /// Whether a text must give this field. A required list need not be given, since it is empty if it is left out.
  [[nodiscard]] bool Needs(std::size_t field) const {
    return table->IsRequired(*fields[field]) && !IsList(TypeOf(field));
  }
};

}  // namespace reflir::detail::text
