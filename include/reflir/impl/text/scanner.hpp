// Cutting text by the patterns of a Lexicon, with a deterministic automaton.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/tokens.hpp>
#include <string_view>

namespace reflir::detail::text {

/// What a Scanner has found out about one text.
struct DeadEnds;

/// Of two patterns that match equally far, the one that was added first wins. This follows the automaton's table, and
/// the subclass, which only a program with a Lexicon compiles, fills that as it is needed.
class Scanner {
 public:
  Scanner() = default;
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;
  virtual ~Scanner() = default;

  /// Throws a TypeError that names `what` if the pattern is faulty.
  virtual void AddPattern(std::string_view what, std::string_view pattern, TokenId id) = 0;
  virtual void AddText(std::string_view text, TokenId id) = 0;
  virtual void Finish() = 0;

  /// The longest token that the text starts with, or else an empty kOther.
  virtual Literal Match(std::string_view text, std::shared_ptr<DeadEnds>& dead_ends) = 0;

  /// The same for a short token of visible ASCII that needs no look past the next byte. For any other it is kOther.
  [[nodiscard]] REFLIR_INLINE Literal MatchQuickly(std::string_view text) const {
    const std::uint32_t* const table = table_.data();
    std::uint32_t row = kStart;
    for (std::size_t i = 0, size = std::min(text.size(), kStride); i < size; ++i) {
      const std::uint32_t next = table[row + Byte(text[i])];
      if (next == kDead) return {{text.data(), i}, static_cast<TokenId>(table[row + kToken])};
      if (next == kUnknown || static_cast<signed char>(text[i]) < ' ') break;
      row = next;
    }
    return {{}, kOther};
  }

  /// The token that the whole text is, or else kOther.
  REFLIR_INLINE TokenId Classify(std::string_view text) { return TokenAt(After(text)); }

  /// Whether a longer token could begin with this one and `next`.
  REFLIR_INLINE bool MayGoOn(std::string_view token, char next) {
    return may_follow_[Byte(token[0])][Byte(next)] && Next(After(token), next) != kDead;
  }

  /// Whether no token that begins with it has a second byte.
  [[nodiscard]] bool IsAlwaysAlone(char c) const { return may_follow_[Byte(c)].none(); }

 protected:
  // A state is where its row begins: the next state for each byte, and then the token that ends there.
  static constexpr std::uint32_t kToken = 256, kRow = 257, kDead = 0, kStart = kRow, kUnknown = UINT32_MAX;
  /// The longest text that may be read in vain without being noted.
  static constexpr std::size_t kStride = 64;

  static std::uint32_t Byte(char c) { return static_cast<unsigned char>(c); }

  virtual std::uint32_t AddTransition(std::uint32_t state, char c) = 0;

  REFLIR_INLINE std::uint32_t Next(std::uint32_t state, char c) {
    const std::uint32_t next = table_[state + Byte(c)];
    return next != kUnknown ? next : AddTransition(state, c);
  }
  [[nodiscard]] TokenId TokenAt(std::uint32_t state) const { return static_cast<TokenId>(table_[state + kToken]); }

  LeanVector<std::uint32_t> table_;
  /// By the first byte of a token, those that it may have later.
  std::array<std::bitset<256>, 256> may_follow_{};

 private:
  REFLIR_INLINE std::uint32_t After(std::string_view text) {
    std::uint32_t state = kStart;
    for (const char c : text) state = Next(state, c);
    return state;
  }
};

}  // namespace reflir::detail::text
