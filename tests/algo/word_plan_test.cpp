#include <random>
#include <reflir/algo/equal.hpp>
#include <reflir/algo/hash.hpp>
#include <reflir/algo/rewrite.hpp>
#include <reflir/impl/structure/hasher.hpp>
#include <set>

#include "support/check.hpp"

namespace reflir::word_plan_test {

struct Mixed {
  std::int64_t first = 0;
  ObjectRef left{};
  std::int64_t noise = 0;
  ObjectRef right{};
  std::int64_t last = 0;
  static constexpr FieldNote kFieldNotes[] = {{"noise", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Mixed, "word_plan.Mixed", Object);
};

/// Its last field is beyond what a plan covers.
struct Long {
  std::array<std::int64_t, 15> noise{};
  std::int64_t last = 0;
  static constexpr FieldNote kFieldNotes[] = {{"noise", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Long, "word_plan.Long", Object);
};

/// Deeper on its right than the recursion goes, with a difference at the place that `changed` counts to.
ObjectRef Comb(int changed, std::int64_t noise) {
  int place = 0;
  const auto number = [&] { return place++ == changed ? std::int64_t{1} << 40 : 0; };
  ObjectRef comb = Make(Long{.last = number()});
  for (int i = 0; i < 150; ++i) {
    const std::int64_t first = number();
    const ObjectRef text = number() != 0 ? ObjectRef() : String("text");
    const ObjectRef tooth = Make(Mixed{.left = text, .last = number()});
    comb = Make<Mixed>(first, tooth, noise, comb);
  }
  return comb;
}

TEST_CASE("comparing by words sees every difference, and nothing that is ignored") {
  const ObjectRef comb = Comb(-1, 1);
  CHECK(StructuralEqual(comb, Comb(-1, 2)));
  CHECK(detail::PlanOf(TypeInfoOf<Mixed>()) != 0);
  for (int changed = 0; changed <= 3 * 150; ++changed) {
    REQUIRE(!StructuralEqual(comb, Comb(changed, 1)));
    REQUIRE(!StructuralEqual(Comb(changed, 1), comb));
  }
}

struct Literal {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Literal, "word_plan.Literal", Object);
};
struct Pair {
  ObjectRef left{}, right{};
  REFLIR_DECLARE_NODE(Pair, "word_plan.Pair", Object);
};

/// It lists its fields against the order of their addresses.
struct Backward : Object {
  ObjectRef left, right;
  Backward() = default;
  Backward(ObjectRef left, ObjectRef right) : left(std::move(left)), right(std::move(right)) {}
  void VisitAttrs(AttrVisitor* visitor) {
    visitor->Visit("right", &right);
    visitor->Visit("left", &left);
  }
  REFLIR_DECLARE_NODE(Backward, "word_plan.Backward", Object);
};

/// With nulls, sharing, both orders in memory, and paths that are deeper than the recursion goes.
ObjectRef RandomGraph(unsigned seed, int changed) {
  std::mt19937 random(seed);
  std::vector<ObjectRef> pool;
  const auto take = [&]() -> ObjectRef {
    if (pool.empty() || random() % 16 == 0) return nullptr;
    if (random() % 8 == 0) return pool[random() % pool.size()];
    ObjectRef last = pool.back();
    pool.pop_back();
    return last;
  };
  ObjectRef root;
  for (int i = 0; i < 200; ++i) {
    const ObjectRef literal = Make<Literal>(i == changed ? -1 : i);
    ObjectRef left = take();
    ObjectRef right = literal;
    if (random() % 2 == 0) std::swap(left, right);
    const auto kind = random() % 8;
    pool.push_back(kind == 0   ? ObjectRef(Make<Mixed>(i, left, 0, right))
                   : kind == 1 ? ObjectRef(Make<Backward>(left, right))
                               : ObjectRef(Make<Pair>(left, right)));
  }
  for (const ObjectRef& part : pool) root = Make<Pair>(root, part);
  return root;
}

TEST_CASE("hashing by words gives what the field table does, whatever the layout and the sharing") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    const ObjectRef graph = RandomGraph(seed, -1);
    const ObjectRef other = RandomGraph(seed, static_cast<int>(seed));
    const std::uint64_t expected = detail::RememberingHasher<>()(graph.get());
    REQUIRE(StructuralHash(graph) == expected);
    REQUIRE(StructuralHash(DeepCopy(graph)) == expected);
    REQUIRE(StructuralHash(other) != expected);
    REQUIRE(StructuralEqual(graph, DeepCopy(graph)));
    REQUIRE(!StructuralEqual(graph, other));
  }
}

TEST_CASE("small terms over small numbers have distinct hashes, which spread in their low bits") {
  const auto term = [](int shape, std::int64_t a, std::int64_t b, std::int64_t c) -> ObjectRef {
    const ObjectRef x = Make<Literal>(a), y = Make<Literal>(b), z = Make<Literal>(c);
    switch (shape) {
      case 0: return Make<Pair>(Make<Pair>(x, y), z);
      case 1: return Make<Pair>(x, Make<Pair>(y, z));
      case 2: return Make<Pair>(Make<Pair>(x, y), Make<Pair>(z, x));
      case 3: return Make<Mixed>(a, y, 0, z);
      case 4: return Make<Mixed>(a, y, 0, nullptr, c);
      default: return Make<Mixed>(a, nullptr, 0, y, c);
    }
  };
  constexpr int kCount = 6 * 16 * 16 * 16;
  std::set<std::uint64_t> whole, low;
  for (int i = 0; i < kCount; ++i) {
    const std::uint64_t hash = StructuralHash(term(i >> 12, i >> 8 & 15, i >> 4 & 15, i & 15));
    whole.insert(hash);
    low.insert(hash % (1 << 16));
  }
  CHECK(whole.size() == kCount);
  CHECK(low.size() > 20'000);  // Random numbers would fill about 20,500 of the slots.
}

}  // namespace reflir::word_plan_test
