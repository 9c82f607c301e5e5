// A proof as a chain of whole terms, each one rule away from the last.
#pragma once

#include <cstddef>
#include <reflir/impl/egraph/terms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/text/print.hpp>
#include <string>

namespace reflir::detail::egraph {

REFLIR_LAZY
class Explanation {
 public:
  explicit Explanation(Terms& graph) : graph_(graph) {}

  std::string Run(Id from, Id to, std::size_t max_steps) {
    std::string text = "  " + TextOf(graph_.Term(from)) + '\n';
    levels_.push_back({graph_.proof.PathBetween(from, to)});
    for (std::size_t steps = 0; !levels_.empty();) {
      Level& level = levels_.back();
      if (level.path.empty()) {
        levels_.pop_back();
      } else if (const Proof::Edge edge = level.path.back(); edge.reason == Proof::kCongruence) {
        Descend(level, edge);
      } else if (steps++ == max_steps) {
        return text + "...\n";
      } else {
        CheckInterrupt();
        level.path.pop_back();
        text += StrCat("= ", TextOf(InContext(graph_.Term(edge.to))), "  // ",
                       Printable(graph_.proof.reasons[edge.reason]), edge.is_backwards ? ", backwards\n" : "\n");
      }
    }
    return text;
  }

 private:
  /// While the next edge of its path is a congruence, the levels after it turn that node's operands one by one.
  struct Level {
    LeanVector<Proof::Edge> path;
    LeanVector<ObjectRef> operands{};
    std::size_t begun = 0;
  };

  static std::string TextOf(const ObjectRef& term) {
    std::string text;
    for (const char c : ToText(term, term->GetTypeInfo())) {
      text += c;
      if (c == '\n') text += "  ";
    }
    return text;
  }

  void Descend(Level& level, const Proof::Edge& edge) {
    if (level.begun == 0) level.operands = graph_.OperandsOf(edge.from);
    if (level.begun == graph_.nodes[edge.from].arity) {
      level.begun = 0;
      return level.path.pop_back();
    }
    const std::size_t i = level.begun++;
    levels_.push_back({graph_.proof.PathBetween(graph_.SlotsOf(edge.from)[i].given, graph_.SlotsOf(edge.to)[i].given)});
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
};

}  // namespace reflir::detail::egraph
