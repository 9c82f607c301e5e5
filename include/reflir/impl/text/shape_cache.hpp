// A memo for the FormWriter: the tokens of a small node are reused for the next node of the same shape.
//
// The shape of a node is all that decides its tokens, apart from the spelling of its leaves: its forms down to three
// levels, the token id of each leaf, and the context. The first node of a shape is written in the usual way, while its
// tokens are recorded. So the cache makes no decisions of its own, and only saves the trials.
//
// For instance, `a + 1` is recorded as three runs: a leaf, `+` and a leaf. In the same context `b + 2` has the same
// shape, so it is written by putting `b` and `2` into those runs. `b + -2` has another shape, since `-2` is another
// kind of token.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <reflir/impl/structure/id_table.hpp>
#include <reflir/impl/text/token_writer.hpp>
#include <string_view>
#include <utility>

namespace reflir::detail::text {

/// The key of one node in the cache, together with the leaves to put into the cached text. A ShapeFinder fills it.
struct Shape {
  static constexpr std::uint32_t kMostWords = 32;
  static constexpr int kLevels = 3;  ///< The most levels of nodes that a shape covers.

  static std::uint64_t WordOf(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

  /// Clears the shape, and returns its first word.
  REFLIR_INLINE std::uint64_t* Begin() {
    node_count = leaf_count = leaf_bytes = spelt_size = 0;
    return words.data();
  }
  /// If this is false, there is room at `word` for a node or a leaf, and then for the five words of the context.
  [[nodiscard]] bool IsFull(const std::uint64_t* word) const { return word > &words[kMostWords - 7]; }

  /// Adds the spelling of a leaf. Unless the text `lasts`, it is copied to `spelt`. Returns false if there is no room
  /// there.
  REFLIR_INLINE bool AddLeaf(std::string_view text, bool lasts) {
    if (!lasts) {
      if (text.size() > spelt.size() - spelt_size) return false;
      char* const copy = spelt.data() + Exchange(spelt_size, spelt_size + text.size());
      text = {copy, CopyText(copy, text)};
    }
    leaves[leaf_count++] = text;
    leaf_bytes += text.size();
    return true;
  }

  std::array<std::uint64_t, kMostWords> words;  ///< The key, up to `end`.
  const std::uint64_t* end;
  std::array<std::uint32_t, kMostWords> entries;  ///< The entry of each node.
  std::array<std::string_view, kMostWords> leaves;
  std::array<char, 256> spelt;
  std::size_t node_count, leaf_count, leaf_bytes, spelt_size;
};

/// Maps each shape to a recording of its tokens.
class ShapeCache {
 public:
  explicit ShapeCache(TokenWriter& out) : out_(out) {}

  Shape shape{};  ///< The shape of the node that is being written.

  [[nodiscard]] bool is_recording() const { return !ends_.empty(); }

  /// Writes the node of `shape` from its recording, if possible. Otherwise returns false, and the caller writes the
  /// node. If the shape is new, a recording then begins.
  REFLIR_INLINE bool Replay() {
    const LeanSpan<const std::uint64_t> words(shape.words.data(), shape.end);
    std::uint64_t hash = words.back();
    for (const std::uint64_t* pair = words.begin(); pair + 1 < words.end(); pair += 2)
      hash = hash * 1089 + pair[0] * 33 + pair[1];
    hash = HashMix(0, hash);
    const std::uint32_t* id = ids_.Find(hash, [&](std::uint32_t i) {
      const LeanVector<std::uint64_t>& own = recordings_[i].words;
      return own.size() == words.size() && std::memcmp(own.data(), words.data(), 8 * words.size()) == 0;
    });
    if (id == nullptr) {
      BeginRecording(hash);
      return false;
    }
    const Recording& recording = recordings_[*id];
    if (recording.runs.empty() || out_.Blocks(recording.first)) return false;
    std::array<std::size_t, kMostRuns + 1> ends;  // NOLINT(*-member-init): each is set before it is read.
    out_.PutRuns(recording.first, recording.runs, shape.leaves.data(), shape.leaf_bytes, ends.data());
    for (auto [dangling, run] : recording.dangling) {
      if (dangling.start != TokenWriter::kUnknown) dangling.start = ends[run] - dangling.start;
      dangling.entry = shape.entries[dangling.entry];
      out_.AddDangling(dangling);
    }
    return true;
  }

  /// Writes a token, and records it.
  REFLIR_NOINLINE void Record(const Literal& token, bool space_before, bool is_leaf) {
    Recording& recording = recordings_.back();
    LeanVector<TokenWriter::Run>& runs = recording.runs;
    const bool is_spaced = space_before || (!runs.empty() && out_.wants_space());
    out_.Put(token.text, token.id, space_before);
    if (runs.empty()) recording.first = token.id;
    if (runs.size() == kMostRuns || (!is_leaf && token.text.size() > TokenWriter::Run::kMostBytes))
      return AbandonRecording();
    // Consecutive literals are merged into one run. The first token has to be checked against the text before it, so it
    // stays alone.
    const std::string_view added = out_.Last(out_.size() - ends_.back());
    if (!is_leaf && runs.size() > 1 && runs.back().size != 0 && runs.back().Add(added)) {
      ends_.pop_back();
    } else {
      runs.push_back({.space_before = is_spaced}).Add(is_leaf ? "" : token.text);
    }
    runs.back().last_size = static_cast<std::uint8_t>(token.text.size());
    ends_.push_back(out_.size());
  }

  /// Stops recording, because the text depends on more than the shape. The shape keeps an empty recording, so it is not
  /// tried again.
  void AbandonRecording() {
    if (is_recording()) recordings_.back().runs.clear();
    ends_.clear();
  }

  /// Completes a recording with the dangling ends after its last token, made relative to the runs and the shape.
  void EndRecording() {
    if (fixups_ != out_.fixups()) AbandonRecording();
    for (TokenWriter::DanglingEnd dangling :
         is_recording() ? out_.dangling() : LeanSpan<const TokenWriter::DanglingEnd>()) {
      const std::size_t run = CountBefore(ends_, [&](std::size_t end) { return end < dangling.start; });
      const bool has_start = dangling.start != TokenWriter::kUnknown;
      if (has_start) dangling.start = ends_[run] - dangling.start;
      const std::uint32_t* entry = FindIf(shape.entries, [&](std::uint32_t one) { return one == dangling.entry; });
      dangling.entry = has_start ? static_cast<std::uint32_t>(entry - shape.entries.data()) : 0;
      recordings_.back().dangling.push_back({dangling, run});
    }
    ends_.clear();
  }

 private:
  static constexpr std::size_t kMostRecordings = 4096;
  static constexpr std::size_t kMostRuns = 64;

  struct Recording {
    LeanVector<std::uint64_t> words;  ///< The key.
    TokenId first = kEnd;             ///< The id of the first token.
    LeanVector<TokenWriter::Run> runs{};
    /// Each dangling end, with a number of runs. Its `start` counts back from where that many runs end, and its `entry`
    /// is an index in Shape::entries.
    LeanVector<std::pair<TokenWriter::DanglingEnd, std::size_t>> dangling{};
  };

  REFLIR_NOINLINE void BeginRecording(std::uint64_t hash) {
    if (recordings_.size() == kMostRecordings) return;
    ids_.MakeRoom();
    ids_.Add(hash, static_cast<std::uint32_t>(recordings_.size()));
    recordings_.push_back({{std::as_const(shape).words.data(), shape.end}});
    ends_.push_back(out_.size());
    fixups_ = out_.fixups();
  }

  TokenWriter& out_;
  IdTable<11> ids_;
  LeanVector<Recording> recordings_;
  LeanVector<std::size_t> ends_;  ///< While recording: the size of the text at the start, and after each run.
  std::size_t fixups_ = 0;        ///< TokenWriter::fixups at the start of the recording.
};

}  // namespace reflir::detail::text
