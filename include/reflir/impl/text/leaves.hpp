// Spelling a leaf, which is a field that a form writes as one token. form_writer.hpp uses it.
#pragma once

#include <cstdint>
#include <reflir/impl/text/grammar.hpp>
#include <reflir/impl/text/literals.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// The value of a field or an item, whether that comes from a node or a term. kOther is anything but a scalar or a
/// string.
struct Leaf {
  enum Kind : std::uint8_t { kScalar, kText, kOther };

  Kind kind = kOther;
  Any::Kind scalar_kind{};
  bool is_single = false;  ///< The float has 32 bits.
  std::uint64_t bits = 0;
  std::string_view text{};

  static Leaf Scalar(const Any& value, bool is_single = false) {
    return {kScalar, value.kind(), is_single, value.bits()};
  }
  static Leaf Text(std::string_view text) { return {.kind = kText, .text = text}; }

  [[nodiscard]] Any scalar() const { return {Adopt{}, scalar_kind, bits}; }
  [[nodiscard]] bool is_null() const { return kind == kScalar && scalar_kind == Any::Kind{}; }
  [[nodiscard]] bool Is(const Any& value) const {
    return kind != kOther && value == (kind == kText ? Any(text) : scalar());
  }
  friend bool operator==(const Leaf&, const Leaf&) = default;
};

REFLIR_NOINLINE inline std::uint32_t FindEnumerator(const Element& element, const Leaf& leaf) {
  for (std::uint32_t i = 0; i < element.enumerators.size() && leaf.kind != Leaf::kOther && !leaf.is_null(); ++i) {
    const Enumerator& one = *element.enumerators[i];
    if (leaf.kind == Leaf::kText ? one.name == leaf.text : one.value == static_cast<std::int64_t>(leaf.bits)) return i;
  }
  return kNoField;
}

/// Returns the index in Element::literals of the enumerator in `held`, or kNoField if the form has no spelling for it.
/// The value is a number, or a name if it comes from an Array or from Python.
template <class Graph>
REFLIR_INLINE inline std::uint32_t PositionOfEnumerator(const Element& element, Graph& graph,
                                                        typename Graph::Held held) {
  const std::uint64_t value = graph.NumberOf(held);
  return value < element.by_value.size() ? element.by_value[value] : FindEnumerator(element, graph.LeafOf(held));
}

/// Returns the token that a scalar is among reflir's own tokens. A number that some format has as a literal gets that
/// id.
inline TokenId TokenOfScalar(const Any& value, const Vocabulary& vocabulary) {
  const TokenId id = TokenOf(value);
  return id == kInteger && vocabulary.has_numerals() ? vocabulary.Find(Brief(value), id) : id;
}

/// Finds the text and the token id for a leaf. Each result is valid until the next call.
class LeafSpeller {
 public:
  explicit LeafSpeller(const Literals& literals) : literals_(&literals) {}

  /// Returns the token for the leaf in `held`, or kOther if the element cannot spell it. `is_explicit` puts a string in
  /// quotes even if it is a word. `is_first` says that the token begins its form.
  template <class Graph>
  REFLIR_INLINE Literal Spell(const Element& element, Graph& graph, typename Graph::Held held,
                              const Vocabulary& vocabulary, bool is_explicit, bool is_first) {
    if (std::string_view text; element.is_text())
      return graph.TextOf(held, text) ? Text(element, text, vocabulary, is_explicit, is_first) : kNoToken;
    if (element.kind != Element::kEnum) return Scalar(graph.LeafOf(held), vocabulary);
    const std::size_t position = PositionOfEnumerator(element, graph, held);
    return position != kNoField ? element.literals[position] : kNoToken;
  }

  /// Spells an Element::kValue for a Lexicon. The field's type does not say which token it takes, so the token alone
  /// must tell the kind of value. Returns kOther if it would not.
  REFLIR_NOINLINE Literal SpellValue(const Leaf& leaf, const Vocabulary& vocabulary) {
    if (leaf.kind == Leaf::kText) return InLexiconQuotes(leaf.text, kString, vocabulary);
    const Literal token = Scalar(leaf, vocabulary);
    return token.id != kOther && token.id != kName && token.id == TokenOf(leaf.scalar()) ? token : kNoToken;
  }

 private:
  static constexpr Literal kNoToken{{}, kOther};

  REFLIR_INLINE Literal Text(const Element& element, std::string_view text, const Vocabulary& vocabulary,
                             bool is_explicit, bool is_first) {
    const bool is_bare = element.kind != Element::kQuotedText && element.token != kCharacter;
    if (vocabulary.lexicon() != nullptr) {
      if (!is_bare) return InLexiconQuotes(text, element.token == kCharacter ? kCharacter : kString, vocabulary);
      const TokenId id = vocabulary.Classify(text);
      return id == element.token || literals_->PlainOf(id) == element.token ? Literal{text, id} : kNoToken;
    }
    const bool is_name = element.kind == Element::kVariableName;
    if (is_bare && !is_explicit) {
      if (IsNumeral(text)) {
        if (is_name && !is_first) return {text, vocabulary.Find(text, kInteger)};  // As in `%0`.
      } else if (IsWord(text) && vocabulary.Find(text) == kName) {
        return {text, kName};
      }
    }
    return InOwnQuotes(text, is_name);
  }

  REFLIR_NOINLINE Literal InOwnQuotes(std::string_view text, bool is_name) {
    return {spelt_ = Enquoted(text, is_name ? '`' : '"'), is_name ? kName : kString};
  }

  REFLIR_NOINLINE Literal InLexiconQuotes(std::string_view text, TokenId id, const Vocabulary& vocabulary) {
    spelt_ = InQuotes(text, id, *vocabulary.lexicon());
    return spelt_.empty() ? kNoToken : Literal{spelt_, id};
  }

  REFLIR_NOINLINE Literal Scalar(const Leaf& leaf, const Vocabulary& vocabulary) {
    if (leaf.kind != Leaf::kScalar || leaf.is_null()) return kNoToken;
    const Any value = leaf.scalar();
    const bool has_lexicon = vocabulary.lexicon() != nullptr;
    std::string_view text;
    if (value.kind() == Any::Kind::kInt) {
      text = {digits_, std::to_chars(digits_, digits_ + sizeof digits_, static_cast<std::int64_t>(leaf.bits)).ptr};
    } else {
      text = spelt_ = has_lexicon ? SpellNumber(value, leaf.is_single, vocabulary) : SpellScalar(value, leaf.is_single);
    }
    if (has_lexicon) return {text, vocabulary.Classify(text)};
    return {text, value.kind() == Any::Kind::kDataType ? vocabulary.Find(text) : TokenOfScalar(value, vocabulary)};
  }

  const Literals* literals_;
  std::string spelt_;
  char digits_[20]{};
};

}  // namespace reflir::detail::text
