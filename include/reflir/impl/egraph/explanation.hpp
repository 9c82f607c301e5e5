// Turns a path in the proof forest (proof.hpp) into a chain of whole terms, each one rule away from the one before.
//
// An edge with a rule as its reason becomes one line. A congruence edge has no line of its own: the equality of each
// pair of operands is explained in turn, one level down, and each step there is printed inside the whole term. After
// `Merge(a, b)`, the path from `f(a, a)` to `f(b, b)` is one congruence edge, which gives:
//
//       f(a, a)
//     = f(b, a)  // given
//     = f(b, b)  // given
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/egraph/terms.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/text/print.hpp>
#include <string>
#include <utility>

namespace reflir::detail::egraph {

REFLIR_LAZY
class Explanation {
 public:
  explicit Explanation(Terms& graph) : graph_(graph) {}

  std::string Run(Id from, Id to, std::size_t max_steps) {
    lines_.push_back({TextOf(graph_.Term(from)), ""});
    Enter(from, to);
    while (!levels_.empty() && lines_.size() <= max_steps + (max_steps < SIZE_MAX ? 1 : 0)) {
      Level& level = levels_.back();
      if (level.path.empty()) {
        if (levels_.size() > 1 && steps_ - level.first_step > kMostRepeated) {
          shown_[level.ends] = true;
          has_lemmas_ = true;
        }
        levels_.pop_back();
      } else if (const ProofForest::Edge edge = level.path.back(); edge.reason == ProofForest::kCongruence) {
        Descend(level, edge);
      } else {
        level.path.pop_back();
        const bool has_direction = edge.is_backwards && edge.reason != ProofForest::kRenaming;
        Step(edge.to, StrCat(Printable(graph_.proof.reasons[edge.reason]), has_direction ? ", backwards" : ""));
      }
    }
    std::string text = "  " + lines_[0].first + '\n';
    for (std::size_t i = 1; i < lines_.size(); ++i)
      text += i > max_steps ? "...\n" : StrCat("= ", lines_[i].first, "  // ", lines_[i].second, '\n');
    return text;
  }

 private:
  /// A chain of more steps than this between two subterms is shown only once. Its repeats are one step, "as above".
  static constexpr std::size_t kMostRepeated = 3;

  /// The explanation of one equality. While the next edge of its path is a congruence, the levels after it in `levels_`
  /// rewrite the operands of that e-node one by one.
  struct Level {
    std::pair<Id, Id> ends;
    std::size_t first_step;
    LeanVector<ProofForest::Edge> path{};  ///< The edges that are left, the next one last.
    LeanVector<ObjectRef> operands{};      ///< For a congruence: the operands as rewritten so far.
    std::size_t begun = 0;                 ///< For a congruence: how many operands have been started.
  };

  void Enter(Id from, Id to) {
    levels_.push_back({{from, to}, steps_});
    if (shown_.Find({from, to}) != nullptr || shown_.Find({to, from}) != nullptr) {
      Step(to, "as above");
    } else {
      levels_.back().path = graph_.proof.PathBetween(from, to);
    }
  }

  /// Adds the line in which the current subterm has become the term of `to`. If the whole term has appeared before, the
  /// detour since then is removed instead, unless a later "as above" may refer to it.
  void Step(Id to, std::string reason) {
    CheckInterrupt();
    ++steps_;
    std::string text = TextOf(InContext(graph_.Term(to)));
    const auto* same = FindIf(lines_, [&](const auto& line) { return line.first == text; });
    if (same == nullptr || has_lemmas_) return void(lines_.push_back({std::move(text), std::move(reason)}));
    lines_.PopTo(same + 1 - lines_.begin());
  }

  static std::string TextOf(const ObjectRef& term) {
    std::string text;
    for (const char c : ToText(term, term->GetTypeInfo())) {
      text += c;
      if (c == '\n') text += "  ";
    }
    return text;
  }

  /// Starts on the next operand of a congruence edge, or pops the edge after its last operand.
  void Descend(Level& level, const ProofForest::Edge& edge) {
    if (level.begun == 0) level.operands = graph_.OperandsOf(edge.from);
    if (level.begun == graph_.nodes[edge.from].arity) {
      level.begun = 0;
      return level.path.pop_back();
    }
    const std::size_t i = level.begun++;
    const Id to = graph_.GivenTo(edge.to)[i];
    if (graph_.GivenTo(edge.from)[i] != to) Enter(graph_.GivenTo(edge.from)[i], to);
  }

  /// Returns the whole term, with `term` in the position that the innermost level is rewriting.
  ObjectRef InContext(ObjectRef term) {
    for (auto level = levels_.rbegin() + 1; level != levels_.rend(); ++level) {
      level->operands[level->begun - 1] = term;
      term = graph_.With(level->path.back().from, level->operands);
    }
    return term;
  }

  Terms& graph_;
  LeanVector<Level> levels_;
  LeanVector<std::pair<std::string, std::string>> lines_;  ///< Each term, with the reason for it.
  LeanMap<std::pair<Id, Id>, bool> shown_;                 ///< The ends of the long chains that have been shown.
  std::size_t steps_ = 0;
  bool has_lemmas_ = false;
};

}  // namespace reflir::detail::egraph
