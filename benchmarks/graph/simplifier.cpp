// Thirty rules on many small expressions, with a call for each, beside the same rules as one recursive function.
#include <random>
#include <reflir/reflir.hpp>
#include <reflir/rewrite.hpp>
#include <reflir/text.hpp>

#include "../../examples/loops.hpp"
#include "harness.hpp"

namespace loops {
namespace {

using namespace reflir;
using namespace reflir::pattern;
using Term = Ref<Expr>;

constexpr std::string_view kRules = R"(
  ?x + 0 => ?x
  0 + ?x => ?x
  ?x + ?x => ?x * 2
  (?x - ?y) + ?y => ?x
  ?y + (?x - ?y) => ?x
  ?x + (0 - ?y) => ?x - ?y
  ?x * ?y + ?x * ?z => ?x * (?y + ?z)
  ?x - 0 => ?x
  ?x - ?x => 0
  (?x + ?y) - ?y => ?x
  (?x + ?y) - ?x => ?y
  ?x - (?x - ?y) => ?y
  ?x - (0 - ?y) => ?x + ?y
  ?x * ?y - ?x * ?z => ?x * (?y - ?z)
  ?x * 1 => ?x
  1 * ?x => ?x
  ?x * 0 => 0
  0 * ?x => 0
  (0 - ?x) * (0 - ?y) => ?x * ?y
  min(?x, ?x) => ?x
  min(min(?x, ?y), ?x) => min(?x, ?y)
  min(min(?x, ?y), ?y) => min(?x, ?y)
  min(?x + ?y, ?x + ?z) => ?x + min(?y, ?z)
  min(?x - ?z, ?y - ?z) => min(?x, ?y) - ?z
)";

Term Number(std::int64_t value) { return Make<Int>(value); }

std::vector<Rule> Rules(std::int64_t idle) {
  const Capture<Term> x;
  const Capture<std::int64_t> i, j;
  std::vector<Rule> rules;
  // They come first, and look like the others down to a number that no expression has.
  for (std::int64_t k = 1'000'000; k < 1'000'000 + idle; k += 4) {
    rules.push_back(MakeRule("idle", Of<Add>(x, Of<Int>(k)), x));
    rules.push_back(MakeRule("idle", Of<Mul>(Of<Int>(k), x), x));
    rules.push_back(MakeRule("idle", Of<Sub>(Of<Mul>(x, Of<Int>(k)), Anything()), x));
    rules.push_back(MakeRule("idle", Commutative<Min>(x, Of<Add>(Anything(), Of<Int>(k))), x));
  }
  const auto left = Of<Int>(i);
  const auto right = Of<Int>(j);
  rules.push_back({"add", Of<Add>(left, right), [=](const Matched& m) { return Number(m[i] + m[j]); }});
  rules.push_back({"subtract", Of<Sub>(left, right), [=](const Matched& m) { return Number(m[i] - m[j]); }});
  rules.push_back({"multiply", Of<Mul>(left, right), [=](const Matched& m) { return Number(m[i] * m[j]); }});
  rules.push_back({"least", Of<Min>(left, right), [=](const Matched& m) { return Number(std::min(m[i], m[j])); }});
  for (Rule& rule : ParseRules<Expr>(kRules)) {
    rule.name = StrCat("rule", rules.size() % 1000);
    rules.push_back(rule);
  }
  rules.push_back({"addends", Of<Add>(Of<Add>(x, left), right),
                   [=](const Matched& m) { return Make<Add>(m[x], Number(m[i] + m[j])); }});
  rules.push_back({"factors", Of<Mul>(Of<Mul>(x, left), right),
                   [=](const Matched& m) { return Make<Mul>(m[x], Number(m[i] * m[j])); }});
  return rules;
}

// By hand. Each function takes simple operands, and `old` is the node that has just those, if there is one.

template <class T>
bool BothSame(const Term& a, const Term& b);

bool Same(const Term& a, const Term& b) {
  if (a.same_as(b)) return true;
  if (a.as<Int>() != nullptr) return b.as<Int>() != nullptr && a.as<Int>()->value == b.as<Int>()->value;
  return BothSame<Add>(a, b) || BothSame<Sub>(a, b) || BothSame<Mul>(a, b) || BothSame<Min>(a, b);
}

template <class T>
bool BothSame(const Term& a, const Term& b) {
  const T *x = a.as<T>(), *y = b.as<T>();
  return x != nullptr && y != nullptr && Same(x->a, y->a) && Same(x->b, y->b);
}

bool IsNumber(const Term& term, std::int64_t value) {
  return term.as<Int>() != nullptr && term.as<Int>()->value == value;
}

Term Difference(const Term& a, const Term& b, const Term& old = nullptr);

Term Product(const Term& a, const Term& b, const Term& old = nullptr) {
  const Int *i = a.as<Int>(), *j = b.as<Int>();
  if (i != nullptr && j != nullptr) return Number(i->value * j->value);
  if (IsNumber(b, 1)) return a;
  if (IsNumber(a, 1)) return b;
  if (IsNumber(a, 0) || IsNumber(b, 0)) return Number(0);
  const Sub *x = a.as<Sub>(), *y = b.as<Sub>();
  if (x != nullptr && y != nullptr && IsNumber(x->a, 0) && IsNumber(y->a, 0)) return Product(x->b, y->b);
  if (const Mul* inner = a.as<Mul>(); inner != nullptr && j != nullptr && inner->b.as<Int>() != nullptr) {
    return Product(inner->a, Number(inner->b.as<Int>()->value * j->value));
  }
  return old ? old : Make<Mul>(a, b);
}

Term Sum(const Term& a, const Term& b, const Term& old = nullptr) {
  const Int *i = a.as<Int>(), *j = b.as<Int>();
  if (i != nullptr && j != nullptr) return Number(i->value + j->value);
  if (IsNumber(b, 0)) return a;
  if (IsNumber(a, 0)) return b;
  if (Same(a, b)) return Product(a, Number(2));
  if (const Sub* left = a.as<Sub>(); left != nullptr && Same(left->b, b)) return left->a;
  if (const Sub* right = b.as<Sub>()) {
    if (Same(right->b, a)) return right->a;
    if (IsNumber(right->a, 0)) return Difference(a, right->b);
  }
  const Mul *x = a.as<Mul>(), *y = b.as<Mul>();
  if (x != nullptr && y != nullptr && Same(x->a, y->a)) return Product(x->a, Sum(x->b, y->b));
  if (const Add* inner = a.as<Add>(); inner != nullptr && j != nullptr && inner->b.as<Int>() != nullptr) {
    return Sum(inner->a, Number(inner->b.as<Int>()->value + j->value));
  }
  return old ? old : Make<Add>(a, b);
}

Term Difference(const Term& a, const Term& b, const Term& old) {
  const Int *i = a.as<Int>(), *j = b.as<Int>();
  if (i != nullptr && j != nullptr) return Number(i->value - j->value);
  if (IsNumber(b, 0)) return a;
  if (Same(a, b)) return Number(0);
  if (const Add* left = a.as<Add>()) {
    if (Same(left->b, b)) return left->a;
    if (Same(left->a, b)) return left->b;
  }
  if (const Sub* right = b.as<Sub>()) {
    if (Same(right->a, a)) return right->b;
    if (IsNumber(right->a, 0)) return Sum(a, right->b);
  }
  const Mul *x = a.as<Mul>(), *y = b.as<Mul>();
  if (x != nullptr && y != nullptr && Same(x->a, y->a)) return Product(x->a, Difference(x->b, y->b));
  return old ? old : Make<Sub>(a, b);
}

Term Least(const Term& a, const Term& b, const Term& old = nullptr) {
  const Int *i = a.as<Int>(), *j = b.as<Int>();
  if (i != nullptr && j != nullptr) return Number(std::min(i->value, j->value));
  if (Same(a, b)) return a;
  if (const Min* inner = a.as<Min>(); inner != nullptr && (Same(inner->a, b) || Same(inner->b, b))) return a;
  const Add *x = a.as<Add>(), *y = b.as<Add>();
  if (x != nullptr && y != nullptr && Same(x->a, y->a)) return Sum(x->a, Least(x->b, y->b));
  const Sub *p = a.as<Sub>(), *q = b.as<Sub>();
  if (p != nullptr && q != nullptr && Same(p->b, q->b)) return Difference(Least(p->a, q->a), p->b);
  return old ? old : Make<Min>(a, b);
}

Term ByHand(const Term& term) {
  const auto apply = [&](const auto* node, auto rules) {
    const Term a = ByHand(node->a);
    const Term b = ByHand(node->b);
    return a.same_as(node->a) && b.same_as(node->b) ? rules(a, b, term) : rules(a, b, nullptr);
  };
  if (const Add* node = term.as<Add>()) return apply(node, &Sum);
  if (const Sub* node = term.as<Sub>()) return apply(node, &Difference);
  if (const Mul* node = term.as<Mul>()) return apply(node, &Product);
  if (const Min* node = term.as<Min>()) return apply(node, &Least);
  return term;
}

Term Random(std::mt19937& random, std::size_t leaves, const std::vector<Term>& variables) {
  if (leaves == 1) return random() % 2 == 0 ? variables[random() % variables.size()] : Number(random() % 4);
  const std::size_t left = 1 + random() % (leaves - 1);
  const Term a = Random(random, left, variables);
  const Term b = Random(random, leaves - left, variables);
  switch (random() % 4) {
    case 0: return Make<Add>(a, b);
    case 1: return Make<Sub>(a, b);
    case 2: return Make<Mul>(a, b);
    default: return Make<Min>(a, b);
  }
}

void Run(std::int64_t nodes, const std::string& operation, double seconds) {
  constexpr std::int64_t kLeaves = 8;
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): the expressions are to be the same each time.
  const std::vector<Term> variables{Make<Var>("a"), Make<Var>("b"), Make<Var>("c")};
  std::vector<Term> terms(nodes / (2 * kLeaves - 1));
  for (Term& term : terms) term = Random(random, kLeaves, variables);
  bench::Require(Rules(0).size() == 30, "there are to be 30 rules");
  const Rewriter rewriter(Rules(operation == "idle" ? 1000 : 0));
  const bool by_hand = operation == "by-hand";
  bench::Meter meter(seconds);
  while (meter.wants_more()) {
    const std::vector<Term> results = meter.Run([&] {
      std::vector<Term> all;
      all.reserve(terms.size());
      for (const Term& term : terms) all.push_back(by_hand ? ByHand(term) : rewriter(term).root);
      return all;
    });
    for (std::size_t i = 0; i < terms.size(); ++i) {
      bench::Require(Same(results[i], ByHand(terms[i])), "the rules and the function disagree");
    }
  }
  meter.Print(std::ssize(terms) * (2 * kLeaves - 1));
}

}  // namespace
}  // namespace loops

int main(int argc, char** argv) try {
  bench::Require(argc == 4, "the arguments are NODES rules|idle|by-hand SECONDS");
  loops::Run(std::stoll(argv[1]), argv[2], std::stod(argv[3]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
