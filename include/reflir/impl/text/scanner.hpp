// The DFA that splits text into the tokens of a Lexicon. lexicon.ipp builds it, and has an example.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/tokens.hpp>
#include <string_view>

namespace reflir::detail::text {

/// The failed matches that a Scanner remembers for one text. lexicon.ipp defines it.
struct DeadEnds;

/// Finds the longest token (maximal munch). If two patterns match equally far, the one that was added first wins.
///
/// This class only follows the transition table. Its subclass PatternScanner fills the table on demand, and is compiled
/// only by a program that declares a Lexicon.
class Scanner {
 public:
  Scanner() = default;
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;
  virtual ~Scanner() = default;

  /// Throws a TypeError that names `what` if the pattern is faulty.
  virtual void AddPattern(std::string_view what, std::string_view pattern, TokenId id) = 0;
  /// Adds a token that is spelt exactly as `text`.
  virtual void AddText(std::string_view text, TokenId id) = 0;
  /// Must be called after the last token is added, and before any text is matched.
  virtual void Finish() = 0;

  /// Returns the longest token that `text` starts with, or an empty kOther. Pass the same `dead_ends` for a whole text.
  virtual Literal Match(std::string_view text, std::shared_ptr<DeadEnds>& dead_ends) = 0;

  /// The fast path of Match, for a short token of visible ASCII whose end shows at the very next byte. Returns kOther
  /// for any other token, or if a transition is not built yet. The caller then uses Match.
  [[nodiscard]] REFLIR_INLINE Literal MatchQuickly(std::string_view text) const {
    const std::uint32_t* const table = table_.data();
    std::size_t row = kStart;
    for (const char *c = text.data(), *const end = c + Min(text.size(), kStride); c != end; ++c) {
      const std::size_t next = (table + Byte(*c))[row];
      if (next == kDead)
        return {{text.data(), static_cast<std::size_t>(c - text.data())}, static_cast<TokenId>(table[row + kToken])};
      if (static_cast<signed char>(*c) < ' ') break;
      row = next;
    }
    return {{}, kOther};
  }

  /// Returns the token that matches the whole of `text`, or kOther.
  REFLIR_INLINE TokenId Classify(std::string_view text) { return TokenAt(After(text)); }

  /// Whether `token` followed by the byte `next` is the start of some longer token.
  REFLIR_INLINE bool MayGoOn(std::string_view token, char next) {
    return (may_follow_[Byte(token[0])][Byte(next) / 64] >> Byte(next) % 64 & 1) != 0 && GoesOn(token, next);
  }

  /// Whether no token that begins with `c` has a second byte.
  [[nodiscard]] bool IsAlwaysAlone(char c) const { return may_follow_[Byte(c)] == ByteSet{}; }

 protected:
  // A state is the offset of its row in table_. A row holds the next state for each of the 256 bytes, and then, at
  // kToken, the token that the state accepts. No token can be reached from kDead. A transition that is not built yet
  // leads to kUnknown, and so do all of that state's own.
  static constexpr std::uint32_t kToken = 256, kRow = 257, kDead = 0, kStart = kRow, kUnknown = 2 * kRow;
  /// The most bytes that a match may read in vain before it records a dead end.
  static constexpr std::size_t kStride = 64;

  using ByteSet = LeanArray<std::uint64_t, 4>;

  static std::uint32_t Byte(char c) { return static_cast<unsigned char>(c); }

  /// Builds the transition from `state` on `c`, stores it in table_, and returns the next state.
  virtual std::uint32_t AddTransition(std::uint32_t state, char c) = 0;

  REFLIR_INLINE std::uint32_t Next(std::uint32_t state, char c) {
    const std::uint32_t next = table_[state + Byte(c)];
    return next != kUnknown ? next : AddTransition(state, c);
  }
  [[nodiscard]] TokenId TokenAt(std::uint32_t state) const { return static_cast<TokenId>(table_[state + kToken]); }

  LeanVector<std::uint32_t> table_;
  /// Bit b of may_follow_[a] is set if a token that begins with the byte a may have the byte b later. This lets MayGoOn
  /// answer most questions without running the DFA.
  LeanArray<ByteSet, 256> may_follow_{};

 private:
  REFLIR_NOINLINE bool GoesOn(std::string_view token, char next) { return Next(After(token), next) != kDead; }

  /// Returns the state that the whole of `text` leads to.
  REFLIR_INLINE std::uint32_t After(std::string_view text) {
    const std::uint32_t* const table = table_.data();
    std::size_t state = kStart;
    for (const char c : text) state = (table + Byte(c))[state];
    return state != kUnknown ? static_cast<std::uint32_t>(state) : BuildAfter(text);
  }
  REFLIR_NOINLINE std::uint32_t BuildAfter(std::string_view text) {
    std::uint32_t state = kStart;
    for (const char c : text) state = Next(state, c);
    return state;
  }
};

}  // namespace reflir::detail::text
