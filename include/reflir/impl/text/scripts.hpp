// A memo for the printer: what it wrote for a shallow node serves again for the next one of the same shape.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/text/token_writer.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail::text {

/// A name, a number or a string in a form.
struct Leaf {
  const Term* term;
  const Element* element;
  TokenId id;
  bool is_quoted;

  friend bool operator==(const Leaf&, const Leaf&) = default;
};

/// All that decides the text of a node, but for how its leaves are spelt.
class Shape {
 public:
  static constexpr std::size_t kMostWords = 24;

  REFLIR_INLINE void Begin(const Context& context, Precedence least, bool is_left, const Language& language) {
    const auto bits = [](const void* pointer) -> std::uint64_t { return reinterpret_cast<std::uintptr_t>(pointer); };
    words_[0] = bits(context.slot) | (context.wraps ? 1 : 0) | (is_left ? 2 : 0);
    words_[1] = bits(context.enclosing);
    words_[2] = bits(&language);
    words_[3] = context.precedence;
    words_[4] = least;
    hash_ = static_cast<std::uint32_t>(words_[0] + 3 * words_[1] + 5 * words_[4]);
    size_ = 5;
    leaves_ = 0;
  }

  [[nodiscard]] bool is_full() const { return size_ == kMostWords; }

  REFLIR_INLINE void Add(std::uint64_t word) {
    words_[size_++] = word;
    hash_ = static_cast<std::uint32_t>(std::uint64_t{hash_} * 33 + word);
  }
  REFLIR_INLINE void Add(const Leaf& leaf) {
    leaf_list_[leaves_++] = leaf;
    Add(2 * std::uint64_t{leaf.id} + (leaf.is_quoted ? 1 : 0));
  }

  [[nodiscard]] std::uint64_t hash() const { return HashMix(0, hash_); }
  [[nodiscard]] LeanSpan<const std::uint64_t> words() const { return {words_.data(), size_}; }
  [[nodiscard]] LeanSpan<const Leaf> leaves() const { return {leaf_list_.data(), leaves_}; }

 private:
  std::array<std::uint64_t, kMostWords> words_{};
  std::array<Leaf, kMostWords> leaf_list_{};
  // Of other types than the words, so that writing one of those cannot be taken to change them.
  std::uint32_t size_ = 0;
  std::uint32_t leaves_ = 0;
  std::uint32_t hash_ = 0;
};

/// It decides nothing itself. A script is only cut from text that the printer has written in the usual way.
class Scripts {
 public:
  explicit Scripts(TokenWriter& out) : out_(&out) {}

  Shape shape;

  [[nodiscard]] bool is_recording() const { return start_ != kNone; }

  /// False if the shape has no script that fits here.
  template <class Spell>
  REFLIR_INLINE bool Replay(Spell spell) {
    const Script* script = table_[shape.hash() % table_.size()].get();
    if (script == nullptr || !SameItems(script->words, shape.words())) return false;
    if (out_->Blocks(script->first_id)) return false;
    const std::size_t start = out_->size();
    const LeanSpan<const Leaf> leaves = shape.leaves();
    std::size_t next = script->first.empty() ? 1 : 0;
    out_->Put(next != 0 ? spell(leaves[0]) : script->first, script->first_id);
    std::size_t last_leaf = 0;
    for (const std::string& run : script->runs) {
      out_->Append(run);
      if (next == leaves.size()) break;
      last_leaf = out_->size();
      out_->Append(spell(leaves[next++]));
    }
    out_->EndAppending();
    for (TokenWriter::Loose loose : script->loose) {
      if (loose.start != TokenWriter::kUnknown) loose.start = loose.start == kAtStart ? start : last_leaf - loose.start;
      out_->Leave(loose);
    }
    return true;
  }

  void BeginRecording() {
    start_ = out_->size();
    detours_ = out_->detours();
    places_.clear();
    is_spoilt_ = false;
  }

  /// It has just been written, in so many bytes.
  void NoteLeaf(const Leaf& leaf, std::size_t size) {
    is_spoilt_ = is_spoilt_ || places_.size() >= shape.leaves().size() || leaf != shape.leaves()[places_.size()];
    places_.push_back({out_->size() - size, out_->size()});
  }

  void Spoil() { is_spoilt_ = true; }

  void EndRecording() {
    const std::size_t start = Exchange(start_, kNone);
    if (is_spoilt_ || detours_ != out_->detours() || places_.size() != shape.leaves().size()) return;
    auto script = Box(new Script{{shape.words().begin(), shape.words().end()}});
    if (Cut(start, *script)) table_[shape.hash() % table_.size()] = std::move(script);
  }

 private:
  static constexpr std::size_t kNone = SIZE_MAX;
  static constexpr std::size_t kAtStart = SIZE_MAX - 1;

  struct Script {
    LeanVector<std::uint64_t> words;
    /// The first token, which meets what came before. Empty if it is a leaf.
    std::string first{};
    TokenId first_id = kEnd;
    LeanVector<std::string> runs{};  ///< After that token, and after each further leaf.
    /// A known start is kAtStart, or else the distance before the last leaf.
    LeanVector<TokenWriter::Loose> loose{};
  };

  /// False if the text depends on more than the shape.
  bool Cut(std::size_t start, Script& script) const {
    std::size_t done = start + out_->Since(start).find_first_not_of(" \n");
    const bool leaf_is_first = !places_.empty() && places_[0].first == done;
    const Token first = Lexer(out_->Since(done), {}, out_->language().vocabulary).token();
    script.first = leaf_is_first ? "" : first.text;
    script.first_id = leaf_is_first ? shape.leaves()[0].id : first.id;
    done = leaf_is_first ? places_[0].second : done + first.text.size();
    std::size_t run_start = done;
    std::size_t last_leaf = 0;
    for (std::size_t i = leaf_is_first ? 1 : 0; i < places_.size(); ++i) {
      const auto [begin, end] = places_[i];
      if (begin < done) return false;
      const std::string_view before = out_->Since(start).substr(0, begin - start);
      // Whether a digit may follow a dot directly depends on what stands before the dot.
      if (IsDigit(out_->Since(begin)[0]) && (before.ends_with('.') || before.ends_with(". "))) return false;
      script.runs.push_back(std::string(before.substr(done - start)));
      run_start = Exchange(done, end);
      last_leaf = begin;
    }
    script.runs.push_back(std::string(out_->Since(done)));
    for (TokenWriter::Loose loose : out_->loose()) {
      if (loose.start == start) {
        loose.start = kAtStart;
      } else if (loose.start != TokenWriter::kUnknown) {
        if (loose.start < run_start || loose.start > last_leaf) return false;
        loose.start = last_leaf - loose.start;
      }
      script.loose.push_back(loose);
    }
    return true;
  }

  TokenWriter* out_;
  std::array<Box<Script>, 512> table_{};  ///< By hash. A newer script replaces an older.
  std::size_t start_ = kNone;
  std::size_t detours_ = 0;
  LeanVector<std::pair<std::size_t, std::size_t>> places_;  ///< Of the leaves so far.
  bool is_spoilt_ = false;
};

}  // namespace reflir::detail::text
