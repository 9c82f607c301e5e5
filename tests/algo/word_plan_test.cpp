#include <reflir/algo/equal.hpp>
#include <reflir/impl/structure/word_comparer.hpp>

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

/// Deeper on its right than the loop has room for, with a difference at the place that `changed` counts to.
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

TEST_CASE("the loop over words sees every difference, and nothing that is ignored") {
  const ObjectRef comb = Comb(-1, 1);
  CHECK(StructuralEqual(comb, Comb(-1, 2)));
  CHECK(detail::PlanOf(TypeInfoOf<Mixed>()) != 0);
  for (int changed = 0; changed <= 3 * 150; ++changed) {
    REQUIRE(!StructuralEqual(comb, Comb(changed, 1)));
    REQUIRE(!StructuralEqual(Comb(changed, 1), comb));
  }
}

}  // namespace reflir::word_plan_test
