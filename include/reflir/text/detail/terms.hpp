// A graph as its text has it, which is what the printer spells and what the parser reads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/text/detail/lexer.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail::text {

struct Term {
  enum Kind : std::uint8_t {
    kAbsent,  ///< A field that the text leaves out.
    kScalar,  ///< `detail` is its Any::Kind.
    kText,    ///< In the pool.
    kObject,  ///< `first` is its place in `objects`.
    kEntry,   ///< `first` is its place in `entries`.
    kName,    ///< An occurrence of a variable of the type `detail`. See the Reader and the Flattener for the rest.
    kBound,   ///< The same, after the parser has resolved it.
    /// Of the type `detail`, with a child for each of TypeText::fields but perhaps the span. One that was saved at
    /// another version goes on with the names and values of the fields that its type no longer has.
    kNode,
    kList,
    kMap,     ///< Keys and values in turn.
    kStruct,  ///< The same.
    kCase,    ///< `detail` is the index of a CaseNode.
  };

  Kind kind = kAbsent;
  /// Whether there is a name anywhere in it, or in the parser a label.
  bool is_open = false;
  /// For the printer: the field has its default, and a float has 32 bits.
  bool is_default = false;
  bool is_single = false;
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
    return {Adopt{}, static_cast<Any::Kind>(detail), std::uint64_t{count} << 32 | first};
  }
  [[nodiscard]] bool is_null() const { return kind == kScalar && detail == 0; }
  [[nodiscard]] bool has_children() const { return kind >= kNode; }
};

/// Something that may be referred to more than once.
struct Entry {
  Term term;
  /// It is written once, as `$label = ...;`, and its names mean what they mean where it is first used.
  bool is_labelled = false;
};

/// A term's children lie side by side, after theirs.
struct Terms {
  std::vector<Term> all;
  std::vector<Entry> entries;
  std::vector<Any> objects;
  std::string pool;

  std::span<Term> ChildrenOf(const Term& term) { return {all.data() + term.first, term.count}; }
  [[nodiscard]] std::string_view TextOf(const Term& term) const { return {pool.data() + term.first, term.count}; }

  /// What an entry without a label stands for; any other term itself.
  [[nodiscard]] const Term& Through(const Term& term) const {
    return term.kind == Term::kEntry && !entries[term.first].is_labelled ? entries[term.first].term : term;
  }

  /// With children that are absent so far.
  [[gnu::always_inline]] Term Parent(Term::Kind kind, std::uint32_t detail, Position at, std::size_t count) {
    const auto first = static_cast<std::uint32_t>(used_);
    if ((used_ += count) > room_) Grow();
    return {.kind = kind, .detail = detail, .at = at, .first = first, .count = static_cast<std::uint32_t>(count)};
  }

  [[gnu::always_inline]] void Set(Term& parent, std::size_t position, const Term& child) {
    all[parent.first + position] = child;
    parent.is_open = parent.is_open || child.is_open;
  }

  Term Text(std::string_view text, Position at = {}) {
    const std::uint32_t first = Fit(pool.size(), text.size());
    pool += text;
    return {.kind = Term::kText, .at = at, .first = first, .count = static_cast<std::uint32_t>(text.size())};
  }

  Term Value(Any value, Position at = {}) {
    if (value.object() == nullptr) return Term::Scalar(value, at);
    if (value.is<String>()) return Text(value.cast<std::string_view>(), at);
    objects.push_back(std::move(value));
    return {.kind = Term::kObject, .at = at, .first = Fit(objects.size() - 1, 1)};
  }

 private:
  /// In small steps, so that only what is about to be used is touched.
  [[gnu::noinline]] void Grow() { all.resize(room_ = Fit(used_ + std::min<std::size_t>(used_ + 16, 1024), 0)); }

  static std::uint32_t Fit(std::size_t used, std::size_t more) {
    if (used + more >= UINT32_MAX) throw ValueError("text cannot hold 2^32 values, or strings of 4 GiB in all");
    return static_cast<std::uint32_t>(used);
  }

  std::size_t used_ = 0;  ///< Of `all`, whose size is `room_`.
  std::size_t room_ = 0;
};

/// Numbers each distinct name of each type of variable, or each distinct label.
class Symbols {
 public:
  struct Symbol {
    std::uint32_t type;
    std::uint32_t first;  ///< In the pool.
    std::uint32_t count;
  };

  [[nodiscard]] std::size_t size() const { return symbols_.size(); }
  [[nodiscard]] std::string_view TextOf(std::size_t id) const {
    return {pool_.data() + symbols_[id].first, symbols_[id].count};
  }

  /// `size()` if it has no number.
  [[nodiscard]] std::uint32_t Find(std::uint32_t type, std::string_view text) {
    const Bucket& bucket = BucketOf(type, text, HashOf(type, text));
    return bucket.id != 0 ? bucket.id - 1 : static_cast<std::uint32_t>(size());
  }

  std::uint32_t Intern(std::uint32_t type, std::string_view text) {
    const std::uint32_t hash = HashOf(type, text);
    Bucket& bucket = BucketOf(type, text, hash);
    if (bucket.id != 0) return bucket.id - 1;
    if (pool_.size() + text.size() >= UINT32_MAX) throw ValueError("text cannot hold names of 4 GiB in all");
    symbols_.push_back({type, static_cast<std::uint32_t>(pool_.size()), static_cast<std::uint32_t>(text.size())});
    pool_ += text;
    bucket = {hash, static_cast<std::uint32_t>(size())};
    if (2 * size() > buckets_.size()) Grow();
    return static_cast<std::uint32_t>(size() - 1);
  }

 private:
  struct Bucket {
    std::uint32_t hash = 0;
    std::uint32_t id = 0;  ///< From 1.
  };

  /// Names that differ only at the end, as numbered ones do, lie side by side.
  static std::uint32_t HashOf(std::uint32_t type, std::string_view text) {
    const std::uint32_t last = text.empty() ? 0 : static_cast<unsigned char>(text.back());
    return static_cast<std::uint32_t>(HashMix(type, HashBytes(text.substr(0, text.size() - (text.empty() ? 0 : 1))))) +
           last;
  }

  Bucket& BucketOf(std::uint32_t type, std::string_view text, std::uint32_t hash) {
    for (std::size_t position = hash, step = 0;; position += step += 11) {
      Bucket& bucket = buckets_[position & (buckets_.size() - 1)];
      if (bucket.id == 0) return bucket;
      if (bucket.hash == hash && symbols_[bucket.id - 1].type == type && SameText(TextOf(bucket.id - 1), text)) {
        return bucket;
      }
    }
  }

  [[gnu::noinline]] void Grow() {
    for (const Bucket& bucket : std::exchange(buckets_, std::vector<Bucket>(4 * buckets_.size()))) {
      if (bucket.id != 0) BucketOf(UINT32_MAX, {}, bucket.hash) = bucket;
    }
  }

  std::vector<Bucket> buckets_ = std::vector<Bucket>(16);
  std::vector<Symbol> symbols_;
  std::string pool_;
};

}  // namespace reflir::detail::text
