// Terms: the flat syntax tree that lies between a text and a graph of nodes.
//
// The parser produces terms and the Builder makes nodes from them. The printer's Flattener produces terms from nodes,
// and the TermPrinter writes them. A Term is a small value that refers to its children by index, so a tree of any depth
// is freed without recursion. Unlike nodes, terms can hold a variable that is still only a name.
//
// A term is open if it contains something that has yet to be resolved. When the parser has read `x + 1`, it has:
//
//     kNode    detail = Add's index, open   Its children start at all[first]:
//       kName  detail = Var's index, open   `first` is the symbol "x".
//       kMade  detail = Int's index         This is not open, so its node has been made already.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/id_table.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <reflir/impl/text/lexer.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail::text {

/// One value. The meanings of `detail`, `first` and `count` depend on the kind.
struct Term {
  enum Kind : std::uint8_t {
    /// A field that the text leaves out. If the field is a node's span, `at` is where the node ends.
    kAbsent,
    /// `detail` is the Any::Kind, and `first` and `count` hold the bits. A null that is spelt `#null()` has 1 in
    /// `first`.
    kScalar,
    kText,    ///< A string of `count` bytes at `first` in Terms::pool.
    kObject,  ///< A finished object, such as a tensor. `first` is its index in Terms::objects.
    kEntry,   ///< A reference to something that may be shared. `first` is its index in Terms::entries.
    kName,    ///< An occurrence of a variable of the type `detail`. ParseJob and Flattener explain `first`.
    kBound,   ///< A kName that has been resolved. `first` is the number of its variable.
    kHole,    ///< A rule's `?x`. Its name is stored as for kText, and `detail` is 1 if it stands for a whole list.
    /// A node of the type `detail` that has been made. `first` is its index in Builder::made_. `count` is 1 if the node
    /// has a list, or a child that is itself compound. TextParser::Peek refuses such a node.
    kMade,
    /// A node of the type `detail`. This kind and the following have `count` children, from `first` in Terms::all. A
    /// node has a child for each of TypeText::fields, though the span may be missing. A node that was saved at another
    /// version then has pairs of a name and a value, for the fields that its type no longer has.
    kNode,
    kList,
    kMap,     ///< The children are keys and values, alternating.
    kStruct,  ///< The children are the names and values of members, alternating.
    kCase,    ///< An alternative of a variant, or an optional that holds null. `detail` is the index of a CaseNode.
  };

  Kind kind = kAbsent;
  /// Whether the term contains a variable's name, or in the parser, a label or a hole.
  bool is_open = false;
  bool is_default = false;  ///< For the printer: the field has its default, and may be left out.
  bool is_single = false;   ///< For the printer: the float has 32 bits.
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

/// A term that may be referred to more than once. The parser has one for each label, and the printer for each object.
struct Entry {
  Term term;
  /// Whether the entry is written once, as `$label = ...;`. Its names then mean what they mean where it is first used.
  bool is_labelled = false;
};

/// The storage for all terms of one text. The children of a term lie side by side in `all`. The parser stores them
/// after their own children.
struct Terms {
  Stack<Term> all;
  Stack<Entry> entries;
  LeanVector<Any> objects;
  Stack<char> pool;  ///< The bytes of all strings.

  LeanSpan<Term> ChildrenOf(const Term& term) { return {all.begin() + term.first, term.count}; }
  [[nodiscard]] std::string_view TextOf(const Term& term) const { return {pool.begin() + term.first, term.count}; }

  /// Returns the term that a reference to an entry without a label stands for. Returns any other term unchanged.
  [[nodiscard]] const Term& Through(const Term& term) const {
    return term.kind == Term::kEntry && !entries[term.first].is_labelled ? entries[term.first].term : term;
  }

  /// Returns a new term with `count` children, which are all kAbsent.
  REFLIR_INLINE Term Parent(Term::Kind kind, std::uint32_t detail, Position at, std::size_t count) {
    const Term parent = Unfilled(kind, detail, at, count);
    std::memset(static_cast<void*>(all.begin() + parent.first), 0, count * sizeof(Term));
    return parent;
  }

  /// Returns a new term with `count` uninitialised children. The caller must set each of them.
  REFLIR_INLINE Term Unfilled(Term::Kind kind, std::uint32_t detail, Position at, std::size_t count) {
    const std::uint32_t first = Fit(Exchange(used_, used_ + count), count);
    all.Extend(count);
    return {.kind = kind, .detail = detail, .at = at, .first = first, .count = static_cast<std::uint32_t>(count)};
  }

  /// Stores a child, and marks the parent as open if the child is.
  REFLIR_INLINE void Set(Term& parent, std::size_t position, const Term& child) {
    all[parent.first + position] = child;
    parent.is_open = parent.is_open || child.is_open;
  }

  REFLIR_INLINE Term Text(std::string_view text, Position at = {}) {
    const std::uint32_t first = Fit(pool.size(), text.size());
    CopyText(pool.Extend(text.size()), text);
    return {.kind = Term::kText, .at = at, .first = first, .count = static_cast<std::uint32_t>(text.size())};
  }

  REFLIR_INLINE Term Value(const Any& value, Position at = {}) {
    return value.object() == nullptr ? Term::Scalar(value, at) : OfObject(value, at);
  }

 private:
  Term OfObject(const Any& value, Position at) {
    if (value.is<String>()) return Text(value.cast<std::string_view>(), at);
    objects.push_back(value);
    return {.kind = Term::kObject, .at = at, .first = Fit(objects.size() - 1, 1)};
  }

  /// Returns `used` as a 32-bit index, after checking that `more` further items can be indexed too.
  static std::uint32_t Fit(std::size_t used, std::size_t more) {
    if (used + more >= UINT32_MAX) ThrowTooLarge();
    return static_cast<std::uint32_t>(used);
  }

  [[noreturn]] REFLIR_COLD static void ThrowTooLarge() {
    throw ValueError("text cannot hold 2^32 values, or strings of 4 GiB in all");
  }

  std::size_t used_ = 0;  ///< The size of `all`, which is kept here to save the division in all.size().
};

/// A string interner, which numbers each distinct pair of a type and a name from 0. It serves for the names of
/// variables, where the type is the variable's, and for labels.
class Symbols {
 public:
  [[nodiscard]] std::size_t size() const { return symbols_.size(); }
  /// The result is valid until a name is added.
  [[nodiscard]] REFLIR_INLINE std::string_view TextOf(std::size_t id) const {
    const Symbol& symbol = symbols_[id];
    return {symbol.count <= kShort ? reinterpret_cast<const char*>(&symbol.stem) : &pool_[symbol.stem], symbol.count};
  }

  [[nodiscard]] std::uint32_t TypeOf(std::size_t id) const { return symbols_[id].type; }

  /// Returns the number of the name, or `size()` if it has none.
  [[nodiscard]] std::uint32_t Find(std::uint32_t type, std::string_view text) {
    const std::uint32_t* id = IdOf(KeyOf(type, text), text);
    return id != nullptr ? *id : static_cast<std::uint32_t>(size());
  }

  REFLIR_INLINE std::uint32_t Intern(std::uint32_t type, std::string_view text) {
    const Key key = KeyOf(type, text);
    const std::uint32_t* id = IdOf(key, text);
    return id != nullptr ? *id : Add(key, text);
  }

  /// Reserves room for `count` names. The table must still be empty.
  void Expect(std::size_t count) {
    symbols_.MakeRoom(count);
    ids_.Reset(std::bit_ceil(2 * count + 16));
  }

 private:
  /// The digest of a name. For a name of up to kShort bytes, the key and the length determine the name, so no text has
  /// to be compared.
  struct Key {
    std::uint64_t stem;  ///< The bytes, in order at the start of a word, or 0 if they are too many.
    std::uint32_t type;
    std::uint32_t hash;
  };
  static constexpr std::size_t kShort = 8;

  struct Symbol {
    std::uint64_t stem;  ///< As in Key, but for a long name its offset in pool_.
    std::uint32_t type;
    std::uint32_t count;
  };

  /// The last two bytes are added to the hash as if they were digits. So numbered names, such as `v100` to `v199`, are
  /// neighbours in the table.
  REFLIR_INLINE static Key KeyOf(std::uint32_t type, std::string_view text) {
    const std::size_t size = text.size();
    if (size < 4) {
      const auto byte = [&](std::size_t i) { return std::uint64_t{static_cast<unsigned char>(text[i])}; };
      const std::uint64_t word = size != 0 ? byte(0) | byte(size / 2) << 8 | byte(size - 1) << 16 : 0;
      return {word, type, static_cast<std::uint32_t>(HashMix(type, word))};
    }
    const std::uint32_t end =
        10U * static_cast<unsigned char>(text[size - 2]) + static_cast<unsigned char>(text[size - 1]);
    if (size > kShort)
      return {0, type, static_cast<std::uint32_t>(HashMix(type, HashBytes(text.substr(0, size - 2)))) + end};
    const std::uint64_t word = ReadAs<std::uint32_t>(text.data()) |
                               std::uint64_t{ReadAs<std::uint32_t>(text.data() + size - 4)} << 8 * (size - 4);
    return {word, type, static_cast<std::uint32_t>(HashMix(type, word << 8 * (10 - size) >> 8 * (10 - size))) + end};
  }

  REFLIR_NOINLINE std::uint32_t Add(Key key, std::string_view text) {
    if (size() + text.size() >= UINT32_MAX) throw ValueError("text cannot hold 2^32 names, or a name of 4 GiB");
    const auto id = static_cast<std::uint32_t>(size());
    ids_.MakeRoom();
    if (text.size() > kShort) {
      key.stem = pool_.size();
      CopyText(pool_.Extend(text.size()), text);
    }
    symbols_.Emplace(key.stem, key.type, static_cast<std::uint32_t>(text.size()));
    ids_.Add(key.hash, id);
    return id;
  }

  [[nodiscard]] REFLIR_INLINE const std::uint32_t* IdOf(const Key& key, std::string_view text) const {
    return ids_.Find(key.hash, [&](std::uint32_t id) {
      const Symbol& symbol = symbols_[id];
      return symbol.type == key.type && symbol.count == text.size() &&
             (text.size() <= kShort ? symbol.stem == key.stem : IsSpelt(symbol, text));
    });
  }

  [[nodiscard]] REFLIR_NOINLINE bool IsSpelt(const Symbol& symbol, std::string_view text) const {
    return SameText({&pool_[symbol.stem], text.size()}, text);
  }

  IdTable<101> ids_;
  Stack<Symbol> symbols_;
  Stack<char> pool_;
};

}  // namespace reflir::detail::text
