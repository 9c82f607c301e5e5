// A memo for the FormReader: what it did with a line, so that a later line of the same shape needs no automaton.
//
// Most long texts are lists with one item on each line, and the items have few shapes. The shape of a term is its text
// up to and including the token after it, in which a leaf stands only for its class of token. The automaton sees
// nothing else, so it reads all terms of one shape alike. While it reads the first, a LineLog notes the nodes that it
// makes. So the cache makes no decisions of its own. For `%x = add %y, 1`, before a line that begins with `%`:
//
//     Step  Bytes       Token     Action
//     0     "%"         kName     A Value with that name
//     1     " = add %"  kName     Another
//     2     ", "        kInteger  An Int from that token
//     3     "\n  "      `%`       An Add from those three
//
// The steps of all shapes form a trie. A line is first matched, which changes nothing, and only then are its actions
// run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/line_log.hpp>
#include <string_view>
#include <utility>

namespace reflir::detail::text {

class LineCache {
 public:
  /// The cache is off for a short text, and turns itself off once its misses have cost a few percent of the parse.
  explicit LineCache(ParseJob& job) : log(job), job_(job), lexer_(job.lexer) {
    constexpr std::size_t kLeastBytes = 4096, kBytesPerCredit = 128;
    const std::size_t size = lexer_.size_left();
    credit_ = size >= kLeastBytes ? static_cast<std::ptrdiff_t>(size / kBytesPerCredit) : 0;
  }

  /// Whether the next token begins a line, and Read is worth trying.
  [[nodiscard]] REFLIR_INLINE bool Applies() const {
    return credit_ > 0 && lexer_.token().at.line != lexer_.last_end().line;
  }

  /// Reads an operand of `state` if its shape is known, and pushes it on `captures`. Otherwise starts the log, and
  /// returns false. `reduce` runs a LineAction::kReduce, and `depth` is the number of the reader's frames.
  template <class Reduce>
  REFLIR_INLINE bool Read(const State& state, std::size_t depth, Stack<Capture>& captures, Reduce reduce) {
    log.Stop();
    const Position start = lexer_.token().at;
    const std::uint32_t root = RootFor(state);
    Literal after{};
    const Shape* const shape = Match(steps_[root].next, after);
    credit_ += shape != nullptr ? 1 : -2;
    if (shape == nullptr) {
      tip_ = root;
      log.Start(depth);
      return false;
    }
    const std::size_t first = captures.size();
    Capture* const own = captures.Extend(shape->slot_count);
    const std::uint32_t children = job_.terms.Unfilled(Term::kList, 0, {}, shape->child_count).first;
    const auto position = [origin = Lexer::OriginOf(marks_[0], start)](const char* place) {
      return Lexer::PositionAt(origin, place);
    };
    for (const LineAction& action : shape->actions) {
      const char* const at = At(action.at);
      if (action.kind == LineAction::kReduce) {
        lexer_.SetLastEnd(position(At(action.end)));
        own[action.slot].state = action.state;
        own[action.slot].token = {};
        reduce(action, position(at), {own + action.term.first, action.term.count}, first + action.slot);
        continue;
      }
      Term& term = action.is_child ? job_.terms.all[children + action.slot] : own[action.slot].term;
      if (!action.is_child) {
        own[action.slot].state = action.state;
        own[action.slot].token = {at, At(action.end)};
      }
      term = action.term;
      term.at = position(at);
      if (action.kind == LineAction::kName) {
        term.first = job_.symbols.Intern(action.term.detail, {at + action.sigil, At(action.end)});
      } else if (action.kind == LineAction::kParent) {
        job_.CountNode(position(at));
        term.first += children;
      }
    }
    captures.Drop(shape->slot_count - 1);
    lexer_.SetLastEnd(position(At(shape->end)));
    lexer_.JumpTo(
        after, shape->lines == 0 ? position(after.text.data()) : PositionOf(start.line + shape->lines, shape->column));
    return true;
  }

  /// Is called when a frame, the last of `depth`, is given an operand. If that is the one in the log, adds its shape.
  REFLIR_INLINE void EndOperand(std::size_t depth, const Term& operand) {
    if (depth == log.depth() && log.Finish(operand)) AddShape();
  }

  LineLog log;

 private:
  static constexpr std::size_t kMostSteps = 1 << 14;
  /// The most steps of one shape, and the most that are tried in turn.
  static constexpr std::size_t kMostInRow = 64;
  using Bytes = LeanArray<std::uint64_t, 2>;

  struct Step {
    Bytes bytes{};
    Bytes mask{};
    std::size_t size = 0;
    TokenId id = kEnd;        ///< The token after the bytes, or kEnd if the next step has more of them.
    std::uint32_t other = 0;  ///< The step to try if this one does not match, or 0.
    std::uint32_t next = 0;
    std::uint32_t shape = kNoField;  ///< For a last step, an index in `shapes_`.
  };

  struct Shape {
    LeanVector<LineAction> actions;
    std::size_t slot_count;
    std::size_t child_count;
    LinePlace end;
    std::uint32_t lines;   ///< How many lines further down the next token is.
    std::uint32_t column;  ///< The column of that token.
  };

  struct Root {
    const State* state;
    const Vocabulary* vocabulary;
    std::uint32_t step;
  };

  [[nodiscard]] REFLIR_INLINE const char* At(LinePlace place) const { return marks_[place.step] + place.offset; }

  /// Returns a step that only leads to the first steps for the operands of `state`.
  REFLIR_INLINE std::uint32_t RootFor(const State& state) {
    for (const Root& root : roots_) {
      if (root.state == &state && root.vocabulary == &lexer_.vocabulary()) return root.step;
    }
    steps_.Emplace();
    return roots_.push_back({&state, &lexer_.vocabulary(), static_cast<std::uint32_t>(steps_.size() - 1)}).step;
  }

  /// Follows the trie from the step `number`. It sets `marks_`, and sets `after` to the token after the term.
  REFLIR_NOINLINE const Shape* Match(std::uint32_t number, Literal& after) {
    const Step* const steps = steps_.data();
    Literal token{lexer_.token().text, lexer_.token().id};
    const char** mark = marks_.data();
    const char* const end = token.text.data() + lexer_.size_left();
    for (const char* next = *mark = token.text.data(); end - next > std::ptrdiff_t{sizeof(Bytes)}; *++mark = next) {
      const auto bytes = ReadAs<Bytes>(next);
      const Step* step = nullptr;
      for (;; number = step->other) {
        if (number == 0) return nullptr;
        step = &steps[number];
        if ((bytes[0] & step->mask[0]) != step->bytes[0] || (bytes[1] & step->mask[1]) != step->bytes[1]) continue;
        if (token.text.data() != next + step->size) token = lexer_.ShortTokenAt(next + step->size);
        if (token.id == step->id || step->id == kEnd) break;
      }
      if (step->shape != kNoField) {
        after = token;
        return &shapes_[step->shape];
      }
      next += step->size + (step->id != kEnd ? token.text.size() : 0);
      number = step->next;
    }
    return nullptr;
  }

  REFLIR_NOINLINE void AddShape() {
    LeanVector<std::string_view> tokens{lexer_.token().text};
    for (const LineLog::Entry& entry : log.entries) {
      if (entry.is_leaf) tokens.push_back(entry.text);
    }
    Sort(tokens, [](std::string_view a, std::string_view b) { return a.data() < b.data(); });
    count_ = 0;
    if (!AllOf(tokens, [&](std::string_view token) { return AddStepsTo(token); })) return;
    const Position after = lexer_.token().at;
    Shape shape{{},
                log.slot_count,
                log.child_count,
                PlaceOf(log.At(lexer_.last_end())),
                after.line - lexer_.last_end().line,
                after.column};
    for (LineLog::Entry& entry : log.entries) {
      entry.action.at = PlaceOf(entry.text.data() - entry.action.sigil);
      entry.action.end = PlaceOf(entry.text.data() + entry.text.size());
      shape.actions.push_back(entry.action);
    }
    steps_[tip_].shape = static_cast<std::uint32_t>(shapes_.size());
    shapes_.push_back(std::move(shape));
  }

  /// Adds the steps for the bytes before a token, and for that token. Returns false if they do not fit, or if equal
  /// bytes might not be the same tokens. Among reflir's own tokens they are, unless a number can run on into a name.
  /// With a Lexicon each token must end at the byte after it, and so is a step itself if that byte can vary.
  bool AddStepsTo(std::string_view token) {
    for (const char* next = marks_[count_]; lexer_.vocabulary().lexicon() != nullptr && next < token.data();) {
      if (LineLog::kBlanks.find(*next) != std::string_view::npos) {
        ++next;
        continue;
      }
      const Literal fixed = lexer_.ShortTokenAt(next);
      const bool is_alone = lexer_.vocabulary().Start(*next) != kEnd;
      next += fixed.text.size();
      if (fixed.id == kEnd || next > token.data() || (next == token.data() && !is_alone && !AddStep(fixed)))
        return false;
    }
    const Literal own = lexer_.ShortTokenAt(token.data());
    return own.id != kEnd && own.text.size() == token.size() && !IsDigit(token.data()[-1]) && AddStep(own);
  }

  bool AddStep(Literal token) {
    while (token.text.data() - marks_[count_] > std::ptrdiff_t{sizeof(Bytes)}) {
      if (!AddOneStep(sizeof(Bytes), {{}, kEnd})) return false;
    }
    return AddOneStep(token.text.data() - marks_[count_], token);
  }

  bool AddOneStep(std::size_t size, Literal token) {
    Step step{.size = size, .id = token.id};
    std::memcpy(step.bytes.data(), marks_[count_], size);
    std::memset(step.mask.data(), 0xFF, size);
    std::uint32_t* link = &steps_[tip_].next;
    std::size_t tried = 0;
    for (; *link != 0; link = &steps_[*link].other, ++tried) {
      if (steps_[*link].bytes == step.bytes && steps_[*link].size == size && steps_[*link].id == step.id) break;
    }
    if (++count_ == kMostInRow || tried == kMostInRow || steps_.size() >= kMostSteps) return false;
    marks_[count_] = marks_[count_ - 1] + size + token.text.size();
    if (*link == 0) *link = static_cast<std::uint32_t>(steps_.size());
    tip_ = *link;
    if (tip_ == steps_.size()) steps_.push_back(step);
    return true;
  }

  [[nodiscard]] LinePlace PlaceOf(const char* place) const {
    std::size_t step = count_ - 1;
    while (marks_[step] > place) --step;
    return {static_cast<std::uint8_t>(step), static_cast<std::uint8_t>(place - marks_[step])};
  }

  ParseJob& job_;
  Lexer& lexer_;
  std::ptrdiff_t credit_;  ///< A hit earns one, and a miss costs two.
  LeanVector<Root> roots_;
  LeanVector<Step> steps_;
  LeanVector<Shape> shapes_;
  LeanArray<const char*, kMostInRow> marks_;  ///< Where each step begins in the current line.
  std::uint32_t tip_ = 0;                     ///< The last of the `count_` steps that have been added for that line.
  std::size_t count_ = 0;
};

}  // namespace reflir::detail::text
