// Fails every allocation and callback of an e-graph in turn. It keeps what it has found, and must reach the same end.
#include <reflir/egraph.hpp>

#include "../../../examples/loops.hpp"
#include "faults.hpp"

namespace {

using namespace reflir;
using namespace reflir::pattern;
using namespace loops;

void CheckSaturation(const char* name, EGraphOptions options) {
  const Fact<bool> is_zero(
      [](const ObjectRef& node, const Fact<bool>& /*of*/) {
        faults::Point();
        return node.as<Int>() != nullptr && node.as<Int>()->value == 0;
      },
      std::logical_or<>());
  const Capture<Expr> x, y;
  std::vector<Rule> rules = ParseRules<Expr>("?x + ?y => ?y + ?x\n ?x - ?x => 0");
  rules.push_back(MakeRule("zero", Of<Add>(x, y).When([=](const Matched& m) { return is_zero(m[y]); }), x));
  const Ref<Expr> term = ParseText<Expr>("(a - a) + (let t = b[a] in t + 0)");
  const auto run = [&](EGraph& graph) {
    const EGraph::Id id = graph.Add(term);
    graph.Saturate(rules);
    return graph.Extract<Expr>(id, [](const ObjectRef& /*node*/) {
      faults::Point();
      return 1;
    });
  };
  faults::Check(name, [&] {
    const auto graph = std::make_shared<EGraph>(options);
    const auto best = std::make_shared<Ref<Expr>>();
    return faults::Trial{[=] { *best = run(*graph); }, [=] { return best->defined() ? ToText(*best) : ""; }};
  });
}

}  // namespace

int main() {
  CheckSaturation("EGraph", {});
  CheckSaturation("EGraph, explaining", {.explain = true});
  return faults::failures == 0 ? 0 : 1;
}
