// Simplifying and interning one large graph of sums and products, which mlir-opt also reads.
#include <fstream>
#include <reflir/reflir.hpp>
#include <reflir/rewrite.hpp>
#include <reflir/text.hpp>
#include <sstream>
#include <unordered_map>

#include "harness.hpp"

namespace arithmetic {

using namespace reflir;
using namespace reflir::pattern;

struct TermNode {
  REFLIR_DECLARE_NODE(TermNode, "arithmetic.Term", Object);
};
using Term = Ref<TermNode>;

struct Input {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Input, "arithmetic.Input", TermNode);
};
struct Num {
  std::int64_t value = 0;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Num, "arithmetic.Num", TermNode);
};
struct Add {
  Term a, b;
  static constexpr Syntax kSyntax{"$a + $b", {.precedence = 10}};
  REFLIR_DECLARE_NODE(Add, "arithmetic.Add", TermNode);
};
struct Mul {
  Term a, b;
  static constexpr Syntax kSyntax{"$a * $b", {.precedence = 20}};
  REFLIR_DECLARE_NODE(Mul, "arithmetic.Mul", TermNode);
};
REFLIR_REGISTER_NODES(Input, Num, Add, Mul);

namespace {

/// Each line of the file is a constant, a sum, a product or the return.
Term Read(const std::string& path, std::int64_t& count) {
  std::unordered_map<std::string, Term> values;
  const auto value = [&](const std::string& word) {
    const std::string name = word.substr(0, word.find(','));
    return values[name] ? values[name] : values[name] = Make<Input>(name);
  };
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::string result, second, operation, a, b;
    std::istringstream(line) >> result >> second >> operation >> a >> b;
    count += result == "return" || second == "=" ? 1 : 0;
    if (result == "return") return value(second);
    if (operation == "arith.constant") values[result] = Make<Num>(std::stoll(a));
    if (operation == "arith.addi") values[result] = Make<Add>(value(a), value(b));
    if (operation == "arith.muli") values[result] = Make<Mul>(value(a), value(b));
  }
  throw ValueError(path, " has no return");
}

std::vector<Rule> Rules(const std::string& spelling) {
  const Capture<Term> x;
  const Capture<std::int64_t> i, j;
  const auto keep = [=](const Matched& m) { return m[x]; };
  const auto gather = [=](const Matched& m) { return Make<Add>(m[x], Make<Num>(m[i] + m[j])); };
  if (spelling == "members") {
    const auto sum = [](const auto& a, const auto& b) { return Commutative(&Add::a, &Add::b, a, b); };
    const auto number = [](const auto& value) { return Field(&Num::value, value); };
    return {{"plus_zero", sum(x, number(0)), keep},
            {"times_one", Commutative(&Mul::a, &Mul::b, x, number(1)), keep},
            {"gather", sum(sum(x, number(i)), number(j)), gather}};
  }
  std::vector<Rule> rules{MakeRule("plus_zero", Of<Add>(x, Of<Num>(0)), x),
                          MakeRule("times_one", Of<Mul>(x, Of<Num>(1)), x)};
  if (spelling == "text") rules = ParseRules<TermNode>("plus_zero: ?x + 0 => ?x\n times_one: ?x * 1 => ?x");
  rules.push_back({"gather", Of<Add>(Of<Add>(x, Of<Num>(i)), Of<Num>(j)), gather});
  return rules;
}

ObjectRef SimplifiedByHand(const Term& root) {
  return Rewrite(root, [](const ObjectRef& node) -> ObjectRef {
    if (const Mul* product = node.as<Mul>()) {
      const Num* factor = product->b.as<Num>();
      return factor != nullptr && factor->value == 1 ? product->a : node;
    }
    const Add* sum = node.as<Add>();
    const Num* last = sum != nullptr ? sum->b.as<Num>() : nullptr;
    if (last == nullptr) return node;
    if (last->value == 0) return sum->a;
    const Add* inner = sum->a.as<Add>();
    const Num* first = inner != nullptr ? inner->b.as<Num>() : nullptr;
    return first != nullptr ? Make<Add>(inner->a, Make<Num>(first->value + last->value)) : node;
  });
}

struct Key {
  std::uint64_t kind, a, b;
  bool operator==(const Key&) const = default;
};
struct KeyHash {
  std::size_t operator()(const Key& key) const noexcept { return (key.kind * 31 + key.a) * 1000003 ^ key.b; }
};

ObjectRef InternedByHand(const ObjectRef& root) {
  std::unordered_map<Key, ObjectRef, KeyHash> table;
  return Rewrite(root, [&](const ObjectRef& node) -> ObjectRef {
    const auto address = [](const Term& term) { return reinterpret_cast<std::uintptr_t>(term.get()); };
    const auto first = [&](Key key) { return table.try_emplace(key, node).first->second; };
    if (const Add* sum = node.as<Add>()) return first({0, address(sum->a), address(sum->b)});
    if (const Mul* product = node.as<Mul>()) return first({1, address(product->a), address(product->b)});
    const Num* number = node.as<Num>();
    return number != nullptr ? first({2, static_cast<std::uint64_t>(number->value), 0}) : node;
  });
}

std::size_t NodesIn(const ObjectRef& root) {
  std::size_t count = 0;
  Walk(root, [&](const ObjectRef& /*node*/) { ++count; });
  return count;
}

void Run(const std::string& path, const std::string& operation, double seconds) {
  std::int64_t count = 0;
  const Term graph = Read(path, count);
  const ObjectRef simple = SimplifiedByHand(graph);
  const bool interns = operation == "intern" || operation == "table";
  const std::size_t expected = NodesIn(interns ? InternedByHand(simple) : simple);
  const Rewriter rewriter(Rules(operation));
  bench::Meter meter(seconds);
  while (meter.wants_more()) {
    const ObjectRef result = meter.Run([&]() -> ObjectRef {
      if (interns) return operation == "table" ? InternedByHand(simple) : Interner()(simple);
      return operation == "rewrite" ? SimplifiedByHand(graph) : rewriter(graph).root;
    });
    bench::Require(StructuralEqual(result, simple) && NodesIn(result) == expected, operation + " gave another graph");
  }
  meter.Print(count);
}

}  // namespace
}  // namespace arithmetic

int main(int argc, char** argv) try {
  bench::Require(argc == 4, "the arguments are FILE.mlir positions|members|text|rewrite|intern|table SECONDS");
  arithmetic::Run(argv[1], argv[2], std::stod(argv[3]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
