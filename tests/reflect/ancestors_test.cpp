#include <reflir/reflect/register.hpp>

#include "support/check.hpp"

namespace ancestors_test {

using namespace reflir;

struct Located {
  int line = -1;
  Cache<Object> cache{};
  REFLIR_DECLARE_NODE(Located, "ancestors_test.Located", Object);
};
struct Typed {
  std::string dtype = "none";
  REFLIR_DECLARE_NODE(Typed, "ancestors_test.Typed", Located);
};
struct Pair {
  int a = 0, b = 0;
  REFLIR_DECLARE_NODE(Pair, "ancestors_test.Pair", Typed);
};
struct Counter : Node<Typed> {
  int count = 0;
  Counter() = default;
  explicit Counter(int count) : count(count) {}
  void VisitAttrs(AttrVisitor* v) { v->Visit("count", &count); }
  REFLIR_DECLARE_NODE(Counter, "ancestors_test.Counter", Typed);
};
struct Cast {
  Typed target{};
  REFLIR_DECLARE_NODE(Cast, "ancestors_test.Cast", Typed);
};

TEST_CASE("leading arguments fill any ancestors' fields") {
  const auto text = [](const Ref<Pair>& pair) { return StrCat(pair->line, pair->dtype, pair->a, pair->b); };
  CHECK(text(Make<Pair>(Located{3}, Typed{"f"}, 1, 2)) == "3f12");
  CHECK(text(Make<Pair>(Typed{"f"}, Located{3}, 1)) == "3f10");
  CHECK(text(Make<Pair>(Located{3})) == "3none00");
  CHECK(text(Make(Typed{"f"}, Pair{.b = 2})) == "-1f02");
  const Ref<Counter> counter = Make<Counter>(Located{3}, 5);
  CHECK(StrCat(counter->line, counter->count) == "35");
}

TEST_CASE("an ancestor's struct is taken without its caches") {
  const Ref<Pair> old = Make<Pair>(Located{3});
  old->cache = Make<Pair>();
  const Ref<Pair> made = Make<Pair>(static_cast<const Located&>(*old), 1);
  CHECK(made->line == 3);
  CHECK(!made->cache.defined());
}

TEST_CASE("an argument that fits the first member is that member") {
  const Ref<Cast> cast = Make<Cast>(Typed{"f"});
  CHECK(cast->target.dtype == "f");
  CHECK(cast->dtype == "none");
}

}  // namespace ancestors_test
