// A graph as its text has it, which is what the printer spells and what the parser reads.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/id_table.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <reflir/impl/text/lexer.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail::text {

struct Term {
  enum Kind : std::uint8_t {
    kAbsent,  ///< A field that the text leaves out. In the place of a node's span, `at` is where the node ends.
    kScalar,  ///< `detail` is its Any::Kind. A null that is spelt `#null()` has 1 in `first`.
    kText,    ///< In the pool.
    kObject,  ///< `first` is its place in `objects`.
    kEntry,   ///< `first` is its place in `entries`.
    kName,    ///< An occurrence of a variable of the type `detail`. See the Reader and the Flattener for the rest.
    kBound,   ///< The same, after the parser has resolved it.
    kHole,    ///< A rule's capture. Its name is in the pool, and `detail` is 1 if it stands for a whole list.
    kMade,    ///< A node of the type `detail` that the Builder has at `first`. `count` is 1 if a child had children.
    /// Of the type `detail`, with a child for each of TypeText::fields but perhaps the span. One that was saved at
    /// another version goes on with the names and values of the fields that its type no longer has.
    kNode,
    kList,
    kMap,     ///< Keys and values in turn.
    kStruct,  ///< The same.
    kCase,    ///< `detail` is the index of a CaseNode.
  };

  Kind kind = kAbsent;
  /// Whether there is a name anywhere in it, or in the parser a label or a hole.
  bool is_open = false;
  bool is_default = false;  ///< For the printer: the field has its default.
  bool is_single = false;   ///< For the printer: a float has 32 bits.
  std::uint32_t detail = 0;
  Position at{};
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  static Term Scalar(const Any& value, Position at = {}) {
    return {.kind = kScalar,
            .detail = static_cast<std::uint32_t>(value.kind()),
            .at = at,
            .first = static_cast<std::uint32_t>(value.bits()),
            .count = static_cast<std::uint32_t>(value.bits() >> 32)};
  }

  [[nodiscard]] Any scalar() const {
    return {Adopt{}, static_cast<Any::Kind>(detail), detail != 0 ? std::uint64_t{count} << 32 | first : 0};
  }
  [[nodiscard]] bool is_null() const { return kind == kScalar && detail == 0; }
  [[nodiscard]] bool has_children() const { return kind >= kNode; }
  [[nodiscard]] bool is_compound() const { return kind >= kMade; }
};

/// Something that may be referred to more than once.
struct Entry {
  Term term;
  /// It is written once, as `$label = ...;`, and its names mean what they mean where it is first used.
  bool is_labelled = false;
};

/// A term's children lie side by side, after theirs.
struct Terms {
  Stack<Term> all;
  Stack<Entry> entries;
  std::vector<Any> objects;
  Stack<char> pool;

  LeanSpan<Term> ChildrenOf(const Term& term) { return {all.begin() + term.first, term.count}; }
  [[nodiscard]] std::string_view TextOf(const Term& term) const { return {pool.begin() + term.first, term.count}; }

  /// What an entry without a label stands for; any other term itself.
  [[nodiscard]] const Term& Through(const Term& term) const {
    return term.kind == Term::kEntry && !entries[term.first].is_labelled ? entries[term.first].term : term;
  }

  /// With children that are absent so far.
  REFLIR_INLINE Term Parent(Term::Kind kind, std::uint32_t detail, Position at, std::size_t count) {
    const Term parent = Unfilled(kind, detail, at, count);
    std::fill_n(all.begin() + parent.first, count, Term());
    return parent;
  }

  /// The caller sets every child.
  REFLIR_INLINE Term Unfilled(Term::Kind kind, std::uint32_t detail, Position at, std::size_t count) {
    const std::uint32_t first = Fit(Exchange(used_, used_ + count), count);
    all.Extend(count);
    return {.kind = kind, .detail = detail, .at = at, .first = first, .count = static_cast<std::uint32_t>(count)};
  }

  REFLIR_INLINE void Set(Term& parent, std::size_t position, const Term& child) {
    all[parent.first + position] = child;
    parent.is_open = parent.is_open || child.is_open;
  }

  REFLIR_INLINE Term Text(std::string_view text, Position at = {}) {
    const std::uint32_t first = Fit(pool.size(), text.size());
    CopyText(pool.Extend(text.size()), text);
    return {.kind = Term::kText, .at = at, .first = first, .count = static_cast<std::uint32_t>(text.size())};
  }

  Term Value(Any value, Position at = {}) {
    if (value.object() == nullptr) return Term::Scalar(value, at);
    if (value.is<String>()) return Text(value.cast<std::string_view>(), at);
    objects.push_back(std::move(value));
    return {.kind = Term::kObject, .at = at, .first = Fit(objects.size() - 1, 1)};
  }

 private:
  static std::uint32_t Fit(std::size_t used, std::size_t more) {
    if (used + more >= UINT32_MAX) ThrowTooLarge();
    return static_cast<std::uint32_t>(used);
  }

  [[noreturn]] REFLIR_COLD static void ThrowTooLarge() {
    throw ValueError("text cannot hold 2^32 values, or strings of 4 GiB in all");
  }

  std::size_t used_ = 0;  ///< The size of `all`, without a division.
};

/// Numbers each distinct name of each type of variable, or each distinct label.
class Symbols {
 public:
  [[nodiscard]] std::size_t size() const { return symbols_.size(); }
  [[nodiscard]] std::string_view TextOf(std::size_t id) const {
    return {pool_.begin() + symbols_[id].first, symbols_[id].count};
  }

  [[nodiscard]] std::uint32_t TypeOf(std::size_t id) const { return symbols_[id].type; }

  /// `size()` if it has no number.
  [[nodiscard]] std::uint32_t Find(std::uint32_t type, std::string_view text) {
    const std::uint32_t* id = IdOf(KeyOf(type, text), text);
    return id != nullptr ? *id : static_cast<std::uint32_t>(size());
  }

  REFLIR_INLINE std::uint32_t Intern(std::uint32_t type, std::string_view text) {
    const Key key = KeyOf(type, text);
    const std::uint32_t* id = IdOf(key, text);
    return id != nullptr ? *id : Add(key, text);
  }

  /// Makes room for this many, while there are none.
  void Expect(std::size_t count) {
    symbols_.MakeRoom(count);
    ids_.Reset(std::bit_ceil(2 * count + 16));
  }

 private:
  /// With its length, this determines a name of up to kShort bytes.
  struct Key {
    std::uint64_t stem;  ///< From all but the last byte.
    std::uint32_t type;
    std::uint32_t hash;
  };
  static constexpr std::size_t kShort = 9;

  struct Symbol {
    std::uint64_t stem;
    std::uint32_t type;
    std::uint32_t first;  ///< In the pool.
    std::uint32_t count;
  };

  /// Names that differ only at the end, as numbered ones do, lie side by side.
  REFLIR_INLINE static Key KeyOf(std::uint32_t type, std::string_view text) {
    if (text.empty()) return {0, type, type};
    const std::size_t size = text.size() - 1;
    const std::uint64_t stem = size < kShort ? ShortWord(text.data(), size) : HashBytes(text.substr(0, size));
    return {stem, type,
            static_cast<std::uint32_t>(HashMix(type, stem + size)) + static_cast<unsigned char>(text.back())};
  }

  std::uint32_t Add(Key key, std::string_view text) {
    if (pool_.size() + text.size() >= UINT32_MAX) throw ValueError("text cannot hold names of 4 GiB in all");
    const auto id = static_cast<std::uint32_t>(size());
    ids_.MakeRoom();
    symbols_.Emplace(key.stem, key.type, static_cast<std::uint32_t>(pool_.size()),
                     static_cast<std::uint32_t>(text.size()));
    CopyText(pool_.Extend(text.size()), text);
    ids_.Add(key.hash, id);
    return id;
  }

  [[nodiscard]] REFLIR_INLINE const std::uint32_t* IdOf(const Key& key, std::string_view text) const {
    return ids_.Find(key.hash, [&](std::uint32_t id) {
      const Symbol& symbol = symbols_[id];
      return symbol.stem == key.stem && symbol.type == key.type && symbol.count == text.size() &&
             (text.size() <= kShort || TextOf(id) == text);
    });
  }

  IdTable<11> ids_;
  Stack<Symbol> symbols_;
  Stack<char> pool_;
};

}  // namespace reflir::detail::text
