// The cheapest order of a chain of matrix products, from one rule and a cost.
#include <cstdint>
#include <iostream>
#include <reflir/egraph.hpp>
#include <reflir/reflir.hpp>

using namespace reflir;

namespace chain {

struct Matrix {
  REFLIR_DECLARE_NODE(Matrix, "chain.Matrix", Object);
};
struct Input {
  std::int64_t rows = 0, columns = 0;
  static constexpr Syntax kSyntax{"[$rows, $columns]"};
  REFLIR_DECLARE_NODE(Input, "chain.Input", Matrix);
};
struct Product {
  Ref<Matrix> a, b;
  static constexpr Syntax kSyntax{"$a * $b", {.precedence = 10}};
  REFLIR_DECLARE_NODE(Product, "chain.Product", Matrix);
};
REFLIR_REGISTER_NODES(Input, Product);

}  // namespace chain

using namespace chain;

struct Shape {
  std::int64_t rows, columns;
  bool operator==(const Shape&) const = default;
};

static const Fact<Shape> kShape(
    [](const ObjectRef& node, const Fact<Shape>& of) {
      if (const auto* product = node.as<Product>()) return Shape{of(product->a).rows, of(product->b).columns};
      return Shape{node.as<Input>()->rows, node.as<Input>()->columns};
    },
    [](const Shape& a, const Shape& /*the same*/) { return a; });

/// Those of the node itself.
static std::int64_t Multiplications(const ObjectRef& node) {
  const auto* product = node.as<Product>();
  return product != nullptr ? kShape(node).rows * kShape(product->a).columns * kShape(node).columns : 0;
}

static std::int64_t Show(const char* title, const Ref<Matrix>& matrix) {
  std::int64_t total = 0;
  Walk(matrix, [&](const ObjectRef& node) { total += Multiplications(node); });
  std::cout << title << ToText(matrix) << " takes " << total << " multiplications\n";
  return total;
}

int main() {
  const auto input = ParseText<Matrix>("[40, 8] * [8, 60] * [60, 2] * [2, 50] * [50, 30] * [30, 45]");
  const std::vector<Rule> rules = ParseRules<Matrix>("regroup: (?a * ?b) * ?c <=> ?a * (?b * ?c)");

  EGraph graph({.explain = true});
  const EGraph::Id id = graph.Add(input);
  const SaturationReport report = graph.Saturate(rules);
  const Ref<Matrix> best = graph.Extract<Matrix>(id, &Multiplications);

  // A rewriter can follow the rule only one way, and ends with everything grouped to that side.
  const std::int64_t given = Show("As given: ", input);
  const std::int64_t greedy = Show("Greedily: ", Rewriter({rules[0]})(input).root);
  const std::int64_t least = Show("At best:  ", best);
  std::cout << graph.Explain(id, graph.Add(best));
  return report.converged && least == 10'900 && least < std::min(given, greedy) ? 0 : 1;
}
