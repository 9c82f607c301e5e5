#include <algorithm>
#include <cmath>
#include <random>
#include <reflir/algo/rewrite.hpp>
#include <reflir/ir/type.hpp>
#include <reflir/serial/json.hpp>

#include "support/check.hpp"

namespace reflir::dim_test {

TEST_CASE("broadcasts and choices simplify without changing a value") {
  const Dim n = "n";
  const Dim m = "m";
  CHECK(Repr(BroadcastDim(BroadcastDim(n, m), n)) == "broadcast_dim(m, n)");
  CHECK(Repr(BroadcastDim(n, Minimum(n, 512))) == "n");
  CHECK(Repr(NonzeroOr(n * 4, n * m)) == "4*n");
  const std::vector<Dim> sizes{
      0, 1, 3, n, m, n + 1, n * m, n + m, FloorDiv(n, 2), Minimum(n, 2), NonzeroOr(n, m), BroadcastDim(n, m)};
  for (std::int64_t at = 0; at < 16; ++at) {
    const auto value = [&](const Dim& size) { return EvaluateDim(size, {{"n", at / 4}, {"m", at % 4}}).value_or(-1); };
    for (const Dim& a : sizes) {
      for (const Dim& b : sizes) {
        CHECK(value(NonzeroOr(a, b)) == (value(a) != 0 ? value(a) : value(b)));
        CHECK(value(BroadcastDim(a, b)) == (value(a) * value(b) == 0 ? 0 : std::max(value(a), value(b))));
        CHECK((!ProvablyAtMost(a, b) || value(a) <= value(b)));
      }
    }
  }
}

TEST_CASE("equal sizes have one form") {
  const Dim n = "n";
  const Dim m = "m";
  CHECK(Repr(FloorDiv(n * 12 * 64, 768)) == "n");
  CHECK(Repr((n + 1) * (n - 1) + 1) == "n*n");
  CHECK(Repr(n * m - m * n) == "0");
  CHECK(Repr(4 - n * 2) == "4 - 2*n");
  CHECK(Repr(FloorDiv(FloorDiv(n - 1, 2) + 1 - 1, 2) + 1) == "(n + 3)//4");
  CHECK(Repr(FloorDiv(n * m * 12, m * 8)) == "n + n//2");
  CHECK(Repr(FloorDiv((n - 2) * (m - 2) * 3, m - 2)) == "3*n - 6");
  CHECK(Repr(FloorMod(n * 6 + 7, 3)) == "1");
  CHECK(Repr(FloorMod(n * m, m)) == "0");
  CHECK(Repr(Maximum(Maximum(n, m), Maximum(m, 0))) == "max(m, n)");
  CHECK(Repr(Maximum(n, Minimum(n, 512))) == "n");
  CHECK(Repr(Minimum(n, FloorDiv(n, 2))) == "n//2");
  CHECK(StructuralEqual(MakeTensorType({n + m}, DataType::Bool()), MakeTensorType({m + n}, DataType::Bool())));
}

TEST_CASE("only what holds for all sizes is proved") {
  const Dim n = "n";
  CHECK(ProvablyDifferent(n, n + 1));
  CHECK(ProvablyDifferent(n + 2, 1));
  CHECK(!ProvablyDifferent(n, "m"));
  CHECK(!ProvablyDifferent(n, n * 2));
  CHECK(ProvablyAtMost(FloorMod(n, 4), 3));
  CHECK(!ProvablyAtMost(1, n));
}

TEST_CASE("a size is evaluated at bindings, and substitution simplifies") {
  const Dim size = FloorDiv(Dim("h") + 1, 2) * "w";
  CHECK(EvaluateDim(size, {{"h", 7}, {"w", 3}}) == 12);
  CHECK(!EvaluateDim(size, {{"h", 7}}));
  CHECK(EvaluateShape({2, "h", FreshDim()}, {{"h", 7}}) ==
        std::vector<std::optional<std::int64_t>>{2, 7, std::nullopt});
  CHECK(Repr(Substitute(size, {{Dim("h"), Dim("k") * 2}})) == "k*w");
  CHECK(StructuralEqual(LoadJSON(SaveJSON(Minimum(size, 5))), Minimum(size, 5)));
  CHECK_ERROR(ValueError, EvaluateDim(size, {{"h", -1}, {"w", 3}}), "'h'", "-1");
  CHECK_ERROR(ValueError, EvaluateDim(size, {{"h", 7}, {"w", INT64_MAX}}), "overflows");
  CHECK_ERROR(ValueError, Dim("n") * INT64_MAX * 2, "overflows");
  CHECK_ERROR(ValueError, FloorMod("n", 0), "zero");
}

/// A size, and its value at one set of bindings as plain integer arithmetic gives it.
struct Sample {
  Dim dim;
  std::int64_t value;
};

Sample RandomSample(std::mt19937& random, const DimBindings& bindings, int depth) {
  if (depth == 0) {
    const String name = random() % 2 == 0 ? "a" : "b";
    const auto number = static_cast<std::int64_t>(random() % 12) - 3;
    return random() % 2 == 0 ? Sample{name, bindings[name]} : Sample{number, number};
  }
  const Sample a = RandomSample(random, bindings, depth - 1);
  const Sample b = RandomSample(random, bindings, static_cast<int>(random() % depth));
  if (ProvablyAtMost(a.dim, b.dim)) CHECK(a.value <= b.value);
  if (ProvablyDifferent(a.dim, b.dim)) CHECK(a.value != b.value);
  const auto quotient = [&] {
    return static_cast<std::int64_t>(std::floor(static_cast<double>(a.value) / static_cast<double>(b.value)));
  };
  switch (random() % (b.value == 0 ? 5 : 8)) {
    case 0: return {a.dim + b.dim, a.value + b.value};
    case 1: return {a.dim - b.dim, a.value - b.value};
    case 2: return {a.dim * b.dim, a.value * b.value};
    case 3: return {Minimum(a.dim, b.dim), std::min(a.value, b.value)};
    case 4: return {Maximum(a.dim, b.dim), std::max(a.value, b.value)};
    case 5: return {FloorMod(a.dim, b.dim), a.value - quotient() * b.value};
    default: return {FloorDiv(a.dim, b.dim), quotient()};
  }
}

TEST_CASE("simplifying random formulas keeps their values") {
  std::mt19937 random(1);
  for (int i = 0; i < 1500; ++i) {
    const DimBindings bindings{{"a", random() % 20}, {"b", random() % 4}};
    const Sample sample = RandomSample(random, bindings, 4);
    INFO(Repr(sample.dim), " at ", Repr(bindings));
    REQUIRE(EvaluateDim(sample.dim, bindings) == sample.value);
  }
}

TEST_CASE("a very long formula stays exact, without recursion or blow-up") {
  test::OnSmallStack([] {
    Dim size = "n";
    std::int64_t value = 5;
    for (int i = 0; i < 2000; ++i) {
      size = FloorMod(size * size + 1, 1009);
      value = (value * value + 1) % 1009;
    }
    CHECK(EvaluateDim(size, {{"n", 5}}) == value);
    CHECK(Repr(size).size() < 100'000);
  });
}

}  // namespace reflir::dim_test
