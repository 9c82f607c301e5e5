#include <reflir/algo/equal.hpp>
#include <reflir/algo/match.hpp>
#include <reflir/algo/node_functor.hpp>

#include "support/check.hpp"
#include "support/nodes.hpp"

namespace reflir::dispatch_test {

using namespace test;

TEST_CASE("NodeFunctor falls back to the nearest ancestor, and stays open after a call") {
  NodeFunctor<std::string(const ObjectRef&, const std::string&)> describe;
  CHECK_FALSE(describe.can_dispatch(N(1)));
  CHECK_ERROR(TypeError, describe(N(1), ""), "test.Num", "set_dispatch");
  describe.set_dispatch<Object>([](const ObjectRef& /*node*/, const std::string& prefix) { return prefix + "object"; });
  CHECK(describe(N(1), "an ") == "an object");
  describe.set_dispatch<Num>([](const Ref<Num>& num, const std::string& prefix) { return StrCat(prefix, num->value); });
  describe.set_dispatch<Term>(
      [word = "term"](const Term& /*term*/, const std::string& prefix) { return prefix + word; });
  const auto copy = describe;
  describe.set_dispatch<Num>([](const Num& /*num*/, const std::string& /*prefix*/) { return "replaced"; });
  CHECK(copy(N(1), "#") == "#1");
  CHECK(describe(N(1), "#") == "replaced");
  CHECK(describe(Boxed(1), "a ") == "a term");
  CHECK(describe(Make<Link>(), "") == "object");
  CHECK_ERROR(ValueError, describe(nullptr, ""), "null");
}

struct Cost {
  static NodeFunctor<int(const ObjectRef&)>& table() {
    static NodeFunctor<int(const ObjectRef&)> functor;
    return functor;
  }
};
REFLIR_STATIC_FUNCTOR(Cost, table).set_dispatch<Add>([](const Add& /*add*/) { return 2; });

TEST_CASE("REFLIR_STATIC_FUNCTOR fills a user's table") { CHECK(Cost::table()(Plus(N(1), N(2))) == 2); }

TEST_CASE("Match gives the nearest common ancestor of the handles that its cases return") {
  const auto to_num = [](const Add& /*add*/) { return Make<Num>(7); };
  const auto to_add = [](const Node<Num>& num) { return Make<Add>(GetRef(&num), GetRef(&num)); };
  const auto to_null = [](const Name& /*name*/) { return nullptr; };
  const auto to_link = [](const Lambda& /*lambda*/) { return Make<Link>(); };
  const auto to_itself = [](const Ref<Box>& box) -> const Ref<Box>& { return box; };
  static_assert(std::same_as<decltype(Match(N(1), to_num, to_null)), Ref<Num>>);
  static_assert(std::same_as<decltype(Match(N(1), to_null, to_num, to_add)), Ref<Term>>);
  static_assert(std::same_as<decltype(Match(N(1), to_num, to_add, to_link, to_null, to_itself)), ObjectRef>);
  CHECK(StructuralEqual(Match(N(1), to_num, to_add), Plus(N(1), N(1))));
  CHECK(StructuralEqual(Match(Plus(N(1), N(1)), to_num, to_add, to_link, to_null, to_itself), N(7)));
  const Ref<Term> box = Boxed(1);
  CHECK(Match(box, to_itself, to_num).same_as(box));
}

TEST_CASE("Match takes the most specific case, wherever it stands") {
  const auto brief = [](const ObjectRef& node) {
    return Match(
        node, [](const auto& /*other*/) { return 0; }, [](const Term& /*term*/) { return 1; },
        [](const Ref<Num>& num) { return num->value; });
  };
  int offset = 10;
  const auto lengthy = [&](const ObjectRef& node) {
    return Match(
        node, [](const Term& /*term*/) { return 1; },
        [&](const Num& num) { return offset + static_cast<int>(num.value); }, [](const Add& /*add*/) { return 3; },
        [](const Name& /*name*/) { return 4; }, [](const Lambda& /*lambda*/) { return 5; });
  };
  CHECK(brief(N(7)) == 7);
  CHECK(brief(Boxed(1)) == 1);
  CHECK(brief(Make<Link>()) == 0);
  for (; offset < 13; ++offset) {  // The second round takes the remembered jumps.
    CHECK(lengthy(N(7)) == offset + 7);
    CHECK(lengthy(Boxed(1)) == 1);
    CHECK_ERROR(TypeError, lengthy(Make<Link>()), "test.Link", "test.Lambda");
  }
}

TEST_CASE("a case may return its handle by reference") {
  const Ref<test::Term> term = test::N(5);
  const auto same = [](const Ref<test::Num>& num) -> const Ref<test::Num>& { return num; };
  const Ref<test::Num>& matched = Match(term, same);
  NodeFunctor<const ObjectRef&(const ObjectRef&)> functor;
  functor.set_dispatch<test::Num>(same);
  const ObjectRef& dispatched = functor(term);
  CHECK(matched->value == 5);
  CHECK(dispatched.same_as(term));
  CHECK(term.unique());

  const Ref<test::Add> sum = Make<test::Add>(term, term);
  const auto left = [](const Ref<test::Add>& add) -> const Ref<test::Term>& { return add->lhs; };
  CHECK(&Match(sum, left) == &sum->lhs);
}

}  // namespace reflir::dispatch_test
