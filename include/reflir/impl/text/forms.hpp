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
#include <reflir/impl/text/vocabulary.hpp>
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
  /// It stands for each item of a list. If they have a separator, that is the next element.
  bool is_item = false;
  bool has_separator = false;
  bool may_trail = false;  ///< The separator may follow the last item, where a bracket ends the list.
  bool space_between = false;
  bool on_lines = false;
  bool starts_line = false;  ///< The first item too.
  bool needs_node = false;   ///< Its field allows no null.
  bool opens_block = false;
  bool closes_block = false;
  bool may_end = false;
  std::uint32_t at = 0;     ///< Its place in the form.
  std::uint32_t group = 0;  ///< From 1.
  std::uint32_t block = 0;  ///< For a `{`, and for the fields inside. From 1.
  std::uint32_t field = kNoField;
  std::uint32_t least_items = 0;
  TokenId token = kName;  ///< For a name or a text, which may be of a kind that the Lexicon adds.
  const FieldType* type = nullptr;
  /// The least that a term may have without parentheses.
  Precedence precedence = kLowestPrecedence;
  LeanVector<Literal> literals{};  ///< Itself, or the spellings of `enumerators`.
  LeanVector<const Enumerator*> enumerators{};
  LeanVector<std::uint32_t> next{};

  [[nodiscard]] std::uint64_t group_bit() const { return std::uint64_t{1} << group; }
  [[nodiscard]] bool is_text() const { return kind >= kVariableName && kind <= kQuotedText; }
};

/// An element that has a field, with what a walk over many nodes needs of it side by side.
struct FieldElement {
  const Element* element;
  const FieldType* type;  ///< As it is stored.
  std::uint32_t offset;
  std::uint32_t field;
  Element::Kind kind;
  bool is_item;
  std::uint8_t group;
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
  /// If the form is only tokens and terms on one line, and begins in one way.
  std::optional<LeanVector<FieldElement>> field_elements{};
  const TextForm<Object>* callbacks = nullptr;
  std::uint32_t blocks = 0;
  std::uint32_t lists = 0;
  /// Its tokens and terms are all that its node needs, and no name or label can stand for that.
  bool is_self_contained = false;
  bool has_rest = false;
  bool is_infix = false;  ///< It may begin with a term.
  /// Two of its elements may take the same token, so only its end tells which did.
  bool forks = false;

  [[nodiscard]] std::uint32_t start() const { return static_cast<std::uint32_t>(elements.size() - 1); }
  [[nodiscard]] LeanSpan<const Element> steps() const { return {elements.data(), elements.size() - 1}; }
};

struct StoredField {
  const FieldInfo* field;
  std::uint32_t position;  ///< In TypeText::fields.
  bool is_scalar;
  std::optional<std::uint64_t> default_bits{};  ///< The bits of a scalar's default.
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
  TokenId name_token = kName;
  std::uint32_t sigil_size = 0;  ///< Of the literal directly before a variable's name, such as `%`.
  bool is_variable = false;
  bool always_labelled = false;
  /// It can be written, and needs no label unless it is shared; and not even then, since it is only a few scalars.
  bool is_plain = false;
  bool is_tiny = false;
  /// A form of this variable has more than its name at each use.
  bool repeats_fields = false;
  /// It has definitions of its own, and so is no pattern.
  bool binds = false;
  /// Without any, its fields are simply used in order.
  bool has_scopes = false;
  /// Its scopes depend on what its fields hold, and not only on its type.
  bool has_inner_scopes = false;
  LeanVector<Form> forms{};
  /// The only one, if it has holes and holds any node whose span is not written.
  const Form* usual_form = nullptr;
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

}  // namespace reflir::detail::text
