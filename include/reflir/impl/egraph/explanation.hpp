// A proof as a chain of whole terms, each one rule away from the last.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/egraph/terms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/text/print.hpp>
#include <set>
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
          shown_.insert(level.ends);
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
  /// A longer chain between two subterms is shown once, however often they stand in the term.
  static constexpr std::size_t kMostRepeated = 3;

  /// While the next edge of its path is a congruence, the levels after it turn that node's operands one by one.
  struct Level {
    std::pair<Id, Id> ends;
    std::size_t first_step;
    LeanVector<ProofForest::Edge> path{};
    LeanVector<ObjectRef> operands{};
    std::size_t begun = 0;
  };

  void Enter(Id from, Id to) {
    levels_.push_back({{from, to}, steps_});
    if (shown_.contains({from, to}) || shown_.contains({to, from})) {
      Step(to, "as above");
    } else {
      levels_.back().path = graph_.proof.PathBetween(from, to);
    }
  }

  /// A detour that comes back to an earlier term is left out, unless a later line may refer to it.
  void Step(Id to, std::string reason) {
    CheckInterrupt();
    ++steps_;
    std::string text = TextOf(InContext(graph_.Term(to)));
    const auto same = std::ranges::find(lines_, text, &std::pair<std::string, std::string>::first);
    if (same == lines_.end() || has_lemmas_) return void(lines_.push_back({std::move(text), std::move(reason)}));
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
  std::set<std::pair<Id, Id>> shown_;
  std::size_t steps_ = 0;
  bool has_lemmas_ = false;
};

}  // namespace reflir::detail::egraph
