// Text keeps the sharing that has a meaning: that of an impure node, and that of a binder.
#include <random>
#include <reflir/analysis.hpp>
#include <reflir/reflir.hpp>
#include <reflir/text.hpp>
#include <vector>

#include "support/check.hpp"
#include "support/scoped.hpp"
#include "support/text_law.hpp"

namespace reflir::identity_test {

struct Expr {
  REFLIR_DECLARE_NODE(Expr, "identity.Expr", Object);
};
struct Read {
  static bool IsPure() { return false; }
  static constexpr Syntax kSyntax{"read()"};
  REFLIR_DECLARE_NODE(Read, "identity.Read", Expr);
};
struct Real {
  double value = 0;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Real, "identity.Real", Expr);
};
struct Negate {
  Ref<Expr> a;
  static constexpr Syntax kSyntax{"-$a"};
  REFLIR_DECLARE_NODE(Negate, "identity.Negate", Expr);
};
struct Pair {
  Ref<Expr> a = Make<Read>(), b = Make<Read>();
  static constexpr Syntax kSyntax{"pair($($a)?$(, $b)?)"};
  REFLIR_DECLARE_NODE(Pair, "identity.Pair", Expr);
};
REFLIR_REGISTER_NODES(Expr, Read, Real, Negate, Pair);

std::size_t CountReads(const ObjectRef& root) {
  std::size_t count = 0;
  Walk(root, [&](const ObjectRef& node) { count += node->IsInstance<Read>() ? 1 : 0; });
  return count;
}

TEST_CASE("a shared impure node stays one, and distinct ones stay apart") {
  const Ref<Expr> read = Make<Read>();
  CHECK(ToText(Make<Pair>(read, read)) == "$1 = read();\npair($1, $1)");
  CHECK(ToText(Make<Pair>()) == "pair(read(), read())");
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<Ref<Expr>> made{Make<Read>(), Make<Read>(), Make<Real>(1.0)};
    const auto any = [&] { return made[random() % made.size()]; };
    for (int i = 0; i < 1 + round % 6; ++i) {
      const Ref<Expr> first = any();
      made.push_back(random() % 3 == 0 ? Ref<Expr>(Make<Negate>(first)) : Make<Pair>(first, any()));
    }
    REQUIRE(test::BreachOfLaw(made.back()).empty());
    REQUIRE(CountReads(ParseText<Expr>(ToText(made.back()))) == CountReads(made.back()));
  }
}

TEST_CASE("a minus before nan is a sign, but not in version 1") {
  const Ref<Expr> negated = ParseText<Expr>(R"(#reflir(1, "identity.Expr") -nan)");
  CHECK(negated->IsInstance<Negate>());
  CHECK(test::BreachOfLaw(negated).empty());
  CHECK(ParseText<Expr>("-nan")->IsInstance<Real>());
}

/// Valid terms, in which any term whose variables are in scope may be used again.
class SharedBinders {
 public:
  explicit SharedBinders(unsigned seed) : random_(seed) {}

  scoped::T Next(int depth) {
    using namespace scoped;
    if (!usable_.empty() && random_() % 3 == 0) return usable_[random_() % usable_.size()];
    T term;
    if (depth == 0) {
      term = Num(1);
    } else if (random_() % 2 == 0) {
      const T first = Next(depth - 1);
      term = first + Next(depth - 1);
    } else {
      const V var = Make<V::NodeType>(random_() % 2 == 0 ? "x" : "y");
      const T value = Next(depth / 2);
      const std::size_t outside = usable_.size();
      usable_.emplace_back(var);
      const T body = Next(depth - 1);
      usable_.resize(outside);
      term = random_() % 2 == 0 ? LetIn(var, value, body) : BlockOf({Declare(var, value), body});
    }
    return usable_.emplace_back(term);
  }

 private:
  std::mt19937 random_;
  scoped::Terms usable_;
};

TEST_CASE("a valid graph with shared binders is valid after a round trip") {
  for (unsigned seed = 0; seed < 600; ++seed) {
    const scoped::T term = SharedBinders(seed).Next(6);
    const TextOptions options{.keep_names = seed % 2 == 0};
    const std::string text = ToText(term, options);
    CAPTURE(text);
    REQUIRE(Diagnose(term).empty());
    REQUIRE(Diagnose(ParseText<scoped::Term>(text)).empty());
    REQUIRE(test::BreachOfLaw(term, options) == std::string());
  }
}

TEST_CASE("only the nested types count towards max_nesting") {
  const auto parse = [](std::string_view text) {
    return ParseText<Expr>(text, {.load = {.max_nesting = 2}, .nested_types = {&TypeInfoOf<Pair>()}});
  };
  CHECK(parse("pair(pair(pair(- - - - 1), pair()), pair(pair()))").defined());
  CHECK_ERROR(LimitError, parse("-pair(1, pair(-pair(#identity.Pair())))"), ":1:2:", "identity.Pair",
              "max_nesting is 2");
}

}  // namespace reflir::identity_test
