// Iterations of some rules on a term of the loop language, with no back-off. suite/saturation.py has the workloads.
#include <reflir/egraph.hpp>

#include "../../examples/loops.hpp"
#include "harness.hpp"

int main(int argc, char** argv) try {
  using namespace reflir;
  bench::Require(argc == 4, "the arguments are RULES TERM ITERATIONS");
  const std::vector<Rule> rules = ParseRules<loops::Expr>(argv[1]);
  const Ref<loops::Expr> term = ParseText<loops::Expr>(argv[2]);
  const SaturateOptions options{.max_iterations = std::stoul(argv[3]), .max_nodes = SIZE_MAX, .backoff = 0};
  EGraph graph;
  bench::Meter meter(0);
  const SaturationReport report = meter.Run([&] {
    graph.Add(term);
    return graph.Saturate(rules, options);
  });
  meter.Print(static_cast<std::int64_t>(report.nodes));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
