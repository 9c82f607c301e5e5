// A small language of polynomials with a simplifier. It uses nothing of the tensor IR.
#include <iostream>
#include <reflir/reflir.hpp>
#include <reflir/rewrite.hpp>

using namespace reflir;
using namespace reflir::pattern;

struct TermNode {
  REFLIR_DECLARE_NODE(TermNode, "algebra.Term", Object);
};
using Term = Ref<TermNode>;

struct Number {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Number, "algebra.Number", TermNode);
};
struct Symbol {
  std::string name;
  REFLIR_DECLARE_NODE(Symbol, "algebra.Symbol", TermNode);
};
struct Add {
  Term lhs, rhs;
  REFLIR_DECLARE_NODE(Add, "algebra.Add", TermNode);
};
struct Mul {
  Term lhs, rhs;
  REFLIR_DECLARE_NODE(Mul, "algebra.Mul", TermNode);
};

Term operator+(const Term& a, const Term& b) { return Make<Add>(a, b); }
Term operator*(const Term& a, const Term& b) { return Make<Mul>(a, b); }
Term Num(std::int64_t value) { return Make<Number>(value); }

Rewriter Simplifier() {
  const auto sum = [](const auto& a, const auto& b) { return Commutative(&Add::lhs, &Add::rhs, a, b); };
  const auto product = [](const auto& a, const auto& b) { return Commutative(&Mul::lhs, &Mul::rhs, a, b); };
  const auto number = [](const auto& value) { return Field(&Number::value, value); };
  const Capture<Term> x, y, z;
  const Capture<std::int64_t> i, j;
  return Rewriter({
      {"add", sum(number(i), number(j)), [=](const Matched& m) { return Num(m[i] + m[j]); }},
      {"multiply", product(number(i), number(j)), [=](const Matched& m) { return Num(m[i] * m[j]); }},
      {"plus_zero", sum(x, number(0)), [=](const Matched& m) { return m[x]; }},
      {"times_one", product(x, number(1)), [=](const Matched& m) { return m[x]; }},
      {"times_zero", product(Anything(), number(0)), [](const Matched&) { return Num(0); }},
      {"factor", sum(product(x, y), product(x, z)), [=](const Matched& m) { return m[x] * (m[y] + m[z]); }},
  });
}

int main() {
  const Term a = Make<Symbol>("a");
  const Term b = Make<Symbol>("b");
  const Term term = (a * Num(2) + Num(3) * a) * Num(1) + b * (Num(4) + Num(-4));

  const Rewritten<Term> result = Simplifier()(term);
  std::cout << Repr(result.root) << '\n';
  for (const auto& [rule, count] : result.fired) std::cout << rule << ": " << count << '\n';
  return result.converged && StructuralEqual(result.root, a * Num(5)) ? 0 : 1;
}
