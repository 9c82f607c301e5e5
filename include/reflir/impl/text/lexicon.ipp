// Defines what <reflir/text/lexicon.hpp> declares: a lazily built DFA for all tokens of a language.
//
// Each literal and each pattern becomes a Thompson NFA (see regex.hpp), and all of them lie in one array of
// instructions. The DFA comes from the subset construction: a state is a set of instructions, and is built when a text
// first reaches it. A state accepts the token of the earliest pattern that ends in it. With the keyword `if` added
// before the name `[a-z]+`, the text `iffy+` is scanned like this:
//
//     Read   Patterns still alive   Accepts
//     i      if, name               name
//     if     if, name               if, which was added first
//     iff    name                   name
//     iffy   name                   name
//     iffy+  none (the dead state)  The result is the last match, the name `iffy`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/node/shared.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/text/regex.hpp>
#include <reflir/impl/text/scanner.hpp>
#include <reflir/text/lexicon.hpp>
#include <string_view>

namespace reflir::detail {
namespace text {

/// The pairs of a text position and a state from which no token can be completed, kept for every kStride-th position.
/// Without this memo, a pattern such as `a*b` would scan a long row of `a` again from each `a`, in quadratic time. See
/// Reps, "Maximal-munch tokenization in linear time", 1998.
struct DeadEnds : PointerMap<bool, PointerPair> {};

/// Fills the table of a Scanner by the subset construction.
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

  void Finish() override {
    // For may_follow_, each pattern adds the bytes that can come after its first to each byte that can come first.
    for (const std::uint32_t start : starts_) {
      Set after_one;
      for (std::uint32_t at = start; !code_[at].is_last; ++at) {
        if (code_[at].step.bytes.any()) after_one.push_back(at + 1);
      }
      const auto bytes_from = [&](Set steps) {
        typename Expression::Bytes bytes;
        for (const std::uint32_t at : Reached(std::move(steps))) bytes |= code_[at].step.bytes;
        return bytes;
      };
      const auto [first, later] = std::pair(bytes_from({start}), bytes_from(std::move(after_one)));
      for (std::size_t a = 0; a < 256; ++a) {
        for (std::size_t b = 0; first[a] && b < 256; ++b) may_follow_[a][b / 64] |= std::uint64_t{later[b]} << b % 64;
      }
    }
    // The first rows are kDead, kStart and kUnknown.
    ids_[Set()] = Add({});
    Add(Reached(starts_));
    Add({});
  }

  Literal Match(std::string_view text, std::shared_ptr<DeadEnds>& dead_ends) override {
    Literal found{{}, kOther};
    passed_.clear();
    std::uint32_t state = kStart;
    for (std::size_t i = 0; i < text.size() && (state = Next(state, text[i])) != kDead;) {
      const char* const place = text.data() + ++i;
      if (TokenAt(state) != kOther) {
        found = {{text.data(), i}, TokenAt(state)};
        passed_.clear();
      } else if (reinterpret_cast<std::uintptr_t>(place) % kStride == 0) {
        passed_.push_back({place, reinterpret_cast<const void*>(std::uintptr_t{state})});  // NOLINT(*-int-to-ptr)
        if (dead_ends != nullptr && dead_ends->Find(passed_.back()) != nullptr) break;
      }
    }
    if (dead_ends == nullptr && !passed_.empty()) dead_ends = Shared(new DeadEnds());
    for (const PointerPair& dead_end : passed_) (*dead_ends)[dead_end] = true;
    return found;
  }

 private:
  using Expression = Regex<Late>;
  using Step = typename Expression::Step;
  using Set = LeanVector<std::uint32_t>;  ///< Indices into code_.

  struct Instruction {
    Step step;
    TokenId token = kOther;  ///< The token that has matched when this instruction is reached.
    bool is_last = false;    ///< Whether this instruction ends its pattern.
  };

  /// Bounds the DFA, since some regular expressions need exponentially many states.
  static constexpr std::size_t kMostStates = 10'000;

  /// Ends a pattern with an instruction that consumes no byte and accepts `id`.
  void End(TokenId id) { code_.push_back({{Expression::kByte}, id, true}); }

  std::uint32_t AddTransition(std::uint32_t state, char c) override {
    Set moved;
    for (const std::uint32_t at : sets_[state / kRow]) {
      if (code_[at].step.bytes[Byte(c)]) moved.push_back(at + 1);
    }
    const Set set = Reached(std::move(moved));
    const std::uint32_t* known = ids_.Find(set);
    const std::uint32_t next = known != nullptr ? *known : (ids_[set] = Add(set));
    return table_[state + Byte(c)] = next;
  }

  /// Returns the epsilon closure of `pending`, sorted. It keeps only the instructions that consume a byte or accept a
  /// token.
  [[nodiscard]] Set Reached(Set pending) const {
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
    return set;
  }

  /// Appends a row for a new state, with all its transitions unknown, and returns the state.
  std::uint32_t Add(const Set& set) {
    if (sets_.size() == kMostStates) throw TypeError("the Lexicon's patterns need more than ", kMostStates, " states");
    const auto state = static_cast<std::uint32_t>(table_.size());
    const std::uint32_t* first = FindIf(set, [&](std::uint32_t at) { return code_[at].token != kOther; });
    table_.resize(state + kToken, kUnknown);
    table_.push_back(first != nullptr ? code_[*first].token : kOther);
    sets_.push_back(set);
    return state;
  }

  LeanVector<Instruction> code_;
  Set starts_;                       ///< The first instruction of each pattern.
  LeanMap<Set, std::uint32_t> ids_;  ///< The state for each set of instructions.
  LeanVector<Set> sets_;             ///< The instructions of each state, by the number of its row.
  /// In Match: what was passed since the last accepting state. These become dead ends.
  LeanVector<PointerPair> passed_;
};

}  // namespace text

REFLIR_ENGINE Box<text::Scanner> NewScanner() { return Box<text::Scanner>(new text::PatternScanner<Late>()); }

}  // namespace reflir::detail
