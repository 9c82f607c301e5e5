#include <reflir/algo/equal.hpp>
#include <reflir/rewrite/substitute.hpp>

#include "support/check.hpp"
#include "support/scoped.hpp"

namespace scoped::substitute_test {

using namespace reflir;

const V kX = Make<Var>("x");
const V kY = Make<Var>("y");
const V kZ = Make<Var>("z");

TEST_CASE("only a binder that would capture gets a new variable") {
  const T untouched = Fn({kY}, kY);
  const T result = SubstituteFree(Fn({kY, kZ}, (kX + kY) + untouched), {{kX, kY}});
  const Lambda& lambda = *result.as<Lambda>();
  CHECK(!lambda.params[0].same_as(kY));
  CHECK(lambda.params[0]->name == "y");
  CHECK(lambda.params[1].same_as(kZ));
  CHECK(lambda.body.as<Add>()->a.as<Add>()->a.same_as(kY));
  CHECK(StructuralEqual(lambda.body.as<Add>()->b, untouched));
  CHECK(SubstituteFree(kX + untouched, {{kX, kY}}).as<Add>()->b.same_as(untouched));
}

TEST_CASE("a variable whose type changes is replaced in all its places") {
  const V typed = Make<Var>("v", kX);
  const T result = SubstituteFree(Fn({typed}, typed + typed), {{kX, Num(4)}});
  const V expected = Make<Var>("w", Num(4));
  CHECK(StructuralEqual(result, Fn({expected}, expected + expected)));
  CHECK(SubstituteFree(T(typed), {{kX, Num(4)}}).same_as(typed));

  const T dependent = Fn({kX, typed}, typed);
  const T renewed = RenewBinders(dependent);
  CHECK(renewed.as<Lambda>()->params[1]->type.same_as(renewed.as<Lambda>()->params[0]));
  CHECK(StructuralEqual(renewed, dependent));
}

TEST_CASE("what a root hands up keeps its variable") {
  const T group = Make<Group>(Terms{Declare(kX, Fn({kZ}, kZ)), Declare(kZ, kY)});
  CHECK(StructuralEqual(RenewBinders(group), group));
  const T result = SubstituteFree(group, {{kY, kX}, {kX, Num(1)}});
  CHECK(StructuralEqual(result, Make<Group>(Terms{Declare(kX, Fn({kZ}, kZ)), Declare(kZ, kX)})));
}

TEST_CASE("a wrong key or replacement is refused") {
  CHECK_ERROR(TypeError, SubstituteFree(kX + kY, {{Num(1), kY}}), "scoped.Int", "Substitute");
  CHECK_ERROR(ValueError, SubstituteFree(kX + kY, {{kX, nullptr}}), "null");
  CHECK_ERROR(TypeError, SubstituteFree(kX + kY, {{kX, MakeSpan("a", 1)}}), "scoped.Add.a");
}

TEST_CASE("sharing is kept, also under a variable that is bound again and again") {
  T wide = kX + kY;
  T shadowing = wide;
  for (int i = 0; i < 64; ++i) {
    wide = wide + wide;
    shadowing = LetIn(kX, shadowing, shadowing);
  }
  const T renewed = RenewBinders(Fn({kX}, wide));
  CHECK(renewed.as<Lambda>()->body.as<Add>()->a.same_as(renewed.as<Lambda>()->body.as<Add>()->b));
  CHECK(FreeVariables(shadowing) == std::vector<ObjectRef>{kX, kY});
  const T result = SubstituteFree(shadowing, {{kY, kZ}});
  CHECK(FreeVariables(result) == std::vector<ObjectRef>{kX, kZ});
  CHECK(StructuralEqual(SubstituteFree(result, {{kZ, kY}}), shadowing));
  CHECK(FreeVariables(SubstituteFree(shadowing, {{kY, kX}})) == std::vector<ObjectRef>{kX});
}

TEST_CASE("depth does not matter") {
  T lets = kX;
  T steps = Declare(kY, kX);
  for (int i = 0; i < 20'000; ++i) {
    lets = LetIn(kY, kX, kY + lets);
    steps = Make<Seq>(steps, Declare(Make<Var>("t"), kY));
  }
  test::OnSmallStack([&] {
    for (const T& term : {lets, BlockOf({steps})}) {
      CHECK(FreeVariables(SubstituteFree(term, {{kX, kY}})) == std::vector<ObjectRef>{kY});
      CHECK(StructuralEqual(RenewBinders(term), term));
    }
  });
}

}  // namespace scoped::substitute_test
