// Defines what <reflir/text/lexicon.hpp> declares: a deterministic automaton for all tokens of a language.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/text/regex.hpp>
#include <reflir/impl/text/tokens.hpp>
#include <reflir/text/lexicon.hpp>
#include <string_view>

namespace reflir::detail {
namespace text {

/// A state is a set of steps of the expressions. It is built when a text first reaches it.
REFLIR_LAZY
class PatternScanner final : public Scanner {
 public:
  void AddPattern(std::string_view what, std::string_view pattern, TokenId id) override {
    try {
      const Expression expression(pattern);
      for (const Step& step : expression.code()) {
        if (step.kind == Expression::kStart || step.kind == Expression::kEnd) throw ValueError("it has an anchor");
      }
      if (expression.IsIn("")) throw ValueError("it matches the empty text");
      starts_.push_back(static_cast<std::uint32_t>(code_.size()));
      for (const Step& step : expression.code()) code_.push_back({step});
      End(id);
    } catch (const ValueError& error) {
      throw TypeError("the Lexicon's pattern for ", what, ", ", Quoted(pattern), ", is wrong: ", error.what());
    }
  }

  void AddText(std::string_view text, TokenId id) override {
    starts_.push_back(static_cast<std::uint32_t>(code_.size()));
    for (const char c : text) code_.push_back({{Expression::kByte}}).step.bytes.set(static_cast<unsigned char>(c));
    End(id);
  }

  Literal Match(std::string_view text) override {
    Literal found{{}, kOther};
    std::uint32_t state = Start();
    for (std::size_t i = 0; i < text.size() && (state = Next(state, text[i])) != kDead;) {
      ++i;
      if (tokens_[state] != kOther) found = {{text.data(), i}, tokens_[state]};
    }
    return found;
  }

  bool MayGoOn(std::string_view token, char next) override {
    std::uint32_t state = Start();
    for (const char c : token) state = Next(state, c);
    return Next(state, next) != kDead;
  }

 private:
  using Expression = Regex<Late>;
  using Step = typename Expression::Step;
  using Set = LeanVector<std::uint32_t>;

  struct Instruction {
    Step step;
    TokenId token = kOther;  ///< That has been read if this is reached.
  };

  static constexpr std::uint32_t kDead = 0;
  static constexpr std::uint32_t kUnknown = UINT32_MAX;
  /// Some expressions have exponentially many states.
  static constexpr std::size_t kMostStates = 10'000;

  void End(TokenId id) {
    code_.push_back({{Expression::kByte}, id});
    sets_.clear();
  }

  REFLIR_INLINE std::uint32_t Start() {
    if (sets_.empty()) [[unlikely]] {
      Reset();
    }
    return start_;
  }

  REFLIR_COLD REFLIR_NOINLINE void Reset() {
    ids_ = {};
    tokens_.clear();
    next_.clear();
    StateOf({});
    start_ = StateOf(starts_);
  }

  REFLIR_INLINE std::uint32_t Next(std::uint32_t state, char c) {
    const std::size_t place = std::size_t{256} * state + static_cast<unsigned char>(c);
    return next_[place] != kUnknown ? next_[place] : Learn(place);
  }

  REFLIR_COLD REFLIR_NOINLINE std::uint32_t Learn(std::size_t place) {
    Set moved;
    for (const std::uint32_t at : sets_[place / 256]) {
      if (code_[at].step.bytes[place % 256]) moved.push_back(at + 1);
    }
    const std::uint32_t state = StateOf(std::move(moved));
    return next_[place] = state;
  }

  std::uint32_t StateOf(Set pending) {
    Set set;
    const LeanVector<bool> seen(code_.size());
    while (!pending.empty()) {
      const std::uint32_t at = pending.Pop();
      if (Exchange(seen[at], true)) continue;
      const Step& step = code_[at].step;
      if (step.kind == Expression::kByte) set.push_back(at);
      if (step.kind == Expression::kFork) pending.push_back(at + 1);
      if (step.kind != Expression::kByte) pending.push_back(at + static_cast<std::uint32_t>(step.offset));
    }
    Sort(set);
    if (const std::uint32_t* known = ids_.Find(set)) return *known;
    if (sets_.size() == kMostStates) throw TypeError("the Lexicon's patterns need more than ", kMostStates, " states");
    const auto state = static_cast<std::uint32_t>(sets_.size());
    const std::uint32_t* first = FindIf(set, [&](std::uint32_t at) { return code_[at].token != kOther; });
    tokens_.push_back(first != nullptr ? code_[*first].token : kOther);
    next_.resize(next_.size() + 256, kUnknown);
    sets_.push_back(set);
    return ids_[set] = state;
  }

  LeanVector<Instruction> code_;
  Set starts_;
  std::uint32_t start_ = kDead;
  LeanMap<Set, std::uint32_t> ids_;
  LeanVector<Set> sets_;  ///< By state, as are the next two.
  LeanVector<TokenId> tokens_;
  LeanVector<std::uint32_t> next_;  ///< For each byte.
};

}  // namespace text

REFLIR_ENGINE Box<text::Scanner> NewScanner() { return Box<text::Scanner>(new text::PatternScanner<Late>()); }

}  // namespace reflir::detail
