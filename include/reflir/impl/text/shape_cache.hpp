// A memo for the FormWriter: what it wrote for a small node serves again for the next one of the same shape.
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

/// All that decides the tokens of a node, and beside that how its leaves are spelt.
struct Shape {
  static constexpr std::uint32_t kMostWords = 32;
  static constexpr int kLevels = 3;  ///< Of nodes.

  static std::uint64_t WordOf(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

  REFLIR_INLINE std::uint64_t* Begin() {
    node_count = leaf_count = leaf_bytes = spelt_size = 0;
    return words.data();
  }
  /// Otherwise there is room for a node or a leaf, and for the place.
  [[nodiscard]] bool IsFull(const std::uint64_t* word) const { return word > &words[kMostWords - 7]; }

  /// False if there is no room for a copy of a text that does not last.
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

  std::array<std::uint64_t, kMostWords> words;
  const std::uint64_t* end;
  std::array<std::uint32_t, kMostWords> entries;  ///< Of its nodes.
  std::array<std::string_view, kMostWords> leaves;
  std::array<char, 256> spelt;
  std::size_t node_count, leaf_count, leaf_bytes, spelt_size;
};

/// It decides nothing itself. A script is a record of tokens that were written in the usual way.
class ShapeCache {
 public:
  explicit ShapeCache(TokenWriter& out) : out_(out) {}

  Shape shape{};

  [[nodiscard]] bool is_recording() const { return !ends_.empty(); }

  /// False if the node is yet to be written. If its shape is new, that is then recorded.
  REFLIR_INLINE bool Replay() {
    const LeanSpan<const std::uint64_t> words(shape.words.data(), shape.end);
    std::uint64_t hash = 0;
    for (const std::uint64_t word : words) hash = hash * 33 + word;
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
    // The first token meets what came before, so it stays alone.
    const std::string_view added = out_.Last(out_.size() - ends_.back());
    if (!is_leaf && runs.size() > 1 && runs.back().size != 0 && runs.back().Add(added)) {
      ends_.pop_back();
    } else {
      runs.push_back({.space_before = is_spaced}).Add(is_leaf ? "" : token.text);
    }
    runs.back().last_size = static_cast<std::uint8_t>(token.text.size());
    ends_.push_back(out_.size());
  }

  /// The text depends on more than the shape. That then keeps an empty script.
  void AbandonRecording() {
    if (is_recording()) recordings_.back().runs.clear();
    ends_.clear();
  }

  void EndRecording() {
    if (fixups_ != out_.fixups()) AbandonRecording();
    for (TokenWriter::DanglingEnd dangling :
         is_recording() ? out_.dangling() : LeanSpan<const TokenWriter::DanglingEnd>()) {
      const std::size_t run = CountBefore(ends_, [&](std::size_t end) { return end < dangling.start; });
      const bool has_start = dangling.start != TokenWriter::kUnknown;
      if (has_start) dangling.start = ends_[run] - dangling.start;
      const auto place = std::ranges::find(shape.entries, dangling.entry) - shape.entries.begin();
      dangling.entry = has_start ? static_cast<std::uint32_t>(place) : 0;
      recordings_.back().dangling.push_back({dangling, run});
    }
    ends_.clear();
  }

 private:
  static constexpr std::size_t kMostRecordings = 4096;
  static constexpr std::size_t kMostRuns = 64;

  struct Recording {
    LeanVector<std::uint64_t> words;
    TokenId first = kEnd;
    LeanVector<TokenWriter::Run> runs{};
    /// A start counts back from where so many runs end, and an entry is a place in Shape::entries.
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
  LeanVector<std::size_t> ends_;  ///< Of the text before the recording, and of each run.
  std::size_t fixups_ = 0;
};

}  // namespace reflir::detail::text
