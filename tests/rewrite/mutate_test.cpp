#include <array>
#include <optional>
#include <reflir/algo/equal.hpp>
#include <reflir/algo/rewrite.hpp>
#include <reflir/algo/walk.hpp>
#include <reflir/rewrite/mutate.hpp>
#include <reflir/rewrite/traverse.hpp>
#include <stdexcept>

#include "support/check.hpp"
#include "support/scoped.hpp"

namespace scoped::mutate_test {

using namespace reflir;

const auto kNext = [](const Int& number, Mutator& /*mutate*/) { return Num(number.value + 1); };

T Chain(int depth, T leaf) {
  for (int i = 0; i < depth; ++i) leaf = i % 2 == 0 ? leaf + Num(0) : BlockOf({leaf});
  return leaf;
}

TEST_CASE("a case decides whether and when its children are visited") {
  const V x = Make<Var>("x");
  const T untouched = x + x;
  const T term = LetIn(x, Num(1), Fn({}, Num(5)) + (Num(2) + untouched));
  std::string order;
  const T result = Mutate(
      term,
      [&](const Ref<Let>& let, Mutator& mutate) -> T {
        const T body = mutate(let->body);
        return LetIn(let->var, mutate(let->value), body);
      },
      [](const Ref<Lambda>& lambda, Mutator& /*mutate*/) -> const Ref<Lambda>& { return lambda; },
      [&](const Int& number, Mutator& mutate) {
        order += StrCat(number.value);
        return kNext(number, mutate);
      });
  CHECK(order == "21");
  CHECK(StructuralEqual(result, LetIn(x, Num(2), Fn({}, Num(5)) + (Num(3) + untouched))));
  CHECK(result.as<Let>()->body.as<Add>()->b.as<Add>()->b.same_as(untouched));
  CHECK(Mutate(term).same_as(term));
  CHECK(!Mutate(T(), kNext).defined());
}

TEST_CASE("the nearest ancestor's case is chosen, and a generic one takes the rest") {
  std::string seen;
  const auto note = [&](char letter) { seen += letter; };
  Traverse(
      Make<Add>(Term{MakeSpan("a", 1)}, Num(1), Make<Var>("x")),
      [&](const T& term, Traverser& traverse) {
        note('t');
        traverse.Children(term);
      },
      [&](const Int& /*number*/, Traverser& /*traverse*/) { note('i'); },
      [&](const auto& /*other*/, auto& /*traverse*/) { note('o'); });
  CHECK(seen == "toit");
}

TEST_CASE("a value of any field type can be visited") {
  const std::vector<Arm> arms{{Make<Var>("x"), Num(1)}};
  int sum = 0;
  const T result = Mutate(BlockOf({}), kNext, [&](const Block& /*block*/, Mutator& mutate) -> T {
    sum += mutate(std::optional<T>(Num(1))).value().as<Int>()->value;
    sum += mutate(Map<String, T>{{"a", Num(10)}})["a"].as<Int>()->value;
    return Make<Do>(mutate(Array<T>{Num(3), nullptr}), Make<Switch>(mutate(arms)));
  });
  CHECK(sum == 13);
  CHECK(StructuralEqual(result,
                        Make<Do>(Array<T>{Num(4), nullptr}, Make<Switch>(std::vector<Arm>{{arms[0].var, Num(2)}}))));
  Traverse(
      BlockOf({}), [&](const Int& number, Traverser& /*traverse*/) { sum += number.value; },
      [&](const Block& /*block*/, Traverser& traverse) {
        traverse(arms);
        traverse(Array<T>{Num(6)});
        traverse(T());
      });
  CHECK(sum == 20);
}

TEST_CASE("a shared node is visited once for each path, unless there is a memo") {
  T term = Num(1);
  for (int i = 0; i < 4; ++i) term = term + term;
  int visits = 0;
  const auto count = [&](const Int& /*number*/, Traverser& /*traverse*/) { ++visits; };
  Traverse(term, count);
  CHECK(std::exchange(visits, 0) == 16);
  for (int i = 0; i < 64; ++i) term = term + term;
  Traverse(term, {.memo = true}, count);
  CHECK(visits == 1);
  const T result = Mutate(term, VisitOptions{.memo = true}, kNext);
  CHECK(!result.same_as(term));
  CHECK(result.as<Add>()->a.same_as(result.as<Add>()->b));
}

TEST_CASE("results that come out alike are one node, however many levels a case builds") {
  T term = Num(1);
  for (int i = 0; i < 6; ++i) term = i % 2 == 0 ? term + term : BlockOf({term, term});
  const auto wrap = [](const Add& add, Mutator& mutate) -> T {
    return BlockOf({mutate(add.a) + Num(0), mutate(add.b)});
  };
  const auto by_list = [](const Block& block, Mutator& mutate) { return BlockOf(mutate(block.body)); };
  const auto size = [](const T& root) {
    int count = 0;
    PostOrderVisit(root, [&](const ObjectRef& /*node*/) { ++count; });
    return count;
  };
  CHECK(size(Mutate(term, kNext)) == 7);
  CHECK(size(Mutate(term, kNext, by_list)) == 7);
  CHECK(size(Mutate(term, kNext, wrap)) == 13);
  CHECK(StructuralEqual(Mutate(term, kNext, wrap), Mutate(term, {.memo = true}, kNext, wrap)));
}

TEST_CASE("results that differ stay apart, and what is alike in them is still one node") {
  const V x = Make<Var>("x");
  const T shared = x + (Num(1) + Num(2));
  int visits = 0;
  const auto alternate = [&](const Var& /*var*/, Mutator& /*mutate*/) { return Num(visits++ % 2); };
  const T result = Mutate(BlockOf({shared, shared, shared, shared}), kNext, alternate);
  const Terms& body = result.as<Block>()->body;
  CHECK((body[0].same_as(body[2]) && body[1].same_as(body[3]) && !body[0].same_as(body[1])));
  CHECK(body[0].as<Add>()->b.same_as(body[1].as<Add>()->b));

  const T one = Num(1);
  const auto with_span = [&](const Int& /*number*/, Mutator& /*mutate*/) {
    return Make<Int>(Term{MakeSpan("a", ++visits)}, 1);
  };
  const auto fresh = [](const Int& /*number*/, Mutator& /*mutate*/) { return Make<Var>("t"); };
  for (const T& sum : {Mutate(one + one, with_span), Mutate(one + one, fresh)}) {
    CHECK(!sum.as<Add>()->a.same_as(sum.as<Add>()->b));
  }
}

TEST_CASE("a shared part in which no case runs is entered once") {
  T term = Make<Var>("x");
  for (int i = 0; i < 100; ++i) term = i % 2 == 0 ? term + term : Make<Do>(Array<T>{term}, term);
  CHECK(Mutate(term + Num(1), kNext).as<Add>()->a.same_as(term));
  int visits = 0;
  Traverse(term + Num(1), [&](const Int& /*number*/, Traverser& /*traverse*/) { ++visits; });
  CHECK(visits == 1);
}

TEST_CASE("null clears an optional field, and is refused in any other") {
  const auto erase = [](const ObjectRef& node) { return node->IsInstance<Int>() ? nullptr : node; };
  const V x = Make<Var>("x");
  CHECK_ERROR(TypeError, Rewrite(x + Num(1), erase), "scoped.Add.b", "null");
  CHECK_ERROR(TypeError, Rewrite(BlockOf({x, Num(1)}), erase), "scoped.Block.body", "null");
  CHECK_ERROR(TypeError, Rewrite(Make<Do>(Array<T>{x, Num(1)}, x), erase), "scoped.Do.steps", "null");
  CHECK_ERROR(TypeError, Rewrite(Make<Switch>(std::vector<Arm>{{x, Num(1)}}), erase), "scoped.Switch.arms", "null");
  CHECK_ERROR(TypeError, Mutate(x + Num(1), [](const Int& /*number*/, Mutator& /*mutate*/) { return T(); }), "Add.b");
  CHECK(!Rewrite(Make<Var>("v", Num(1)), erase).as<Var>()->type.defined());
}

TEST_CASE("a variable whose fields change stays one variable") {
  const V before = Make<Var>("v", Num(1));
  const V after = Make<Var>("v", Num(2));
  CHECK(StructuralEqual(Mutate(Fn({before}, before + before), kNext), Fn({after}, after + after)));
}

TEST_CASE("a result of the wrong type names its field") {
  const V x = Make<Var>("x");
  const auto to_number = [](const Var& /*var*/, Mutator& /*mutate*/) { return Num(0); };
  CHECK_ERROR(TypeError, Mutate(LetIn(x, x, x), to_number), "scoped.Let.var", "scoped.Int");
  CHECK_ERROR(TypeError, Mutate(Fn({x}, x), to_number), "scoped.Lambda.params");
  CHECK_ERROR(TypeError, Mutate(x, to_number), "scoped.Var", "scoped.Int");
  const auto in_let = [](const Let& let, Mutator& mutate) { return mutate(let.var); };
  CHECK_ERROR(TypeError, Mutate(LetIn(x, x, x), to_number, in_let), "scoped.Let.var");
  const auto in_lambda = [](const Lambda& lambda, Mutator& mutate) { return mutate(lambda.params[0]); };
  CHECK_ERROR(TypeError, Mutate(Fn({x}, x), to_number, in_lambda), "scoped.Lambda.params");
  const auto to_span = [](const Int& /*number*/, Mutator& /*mutate*/) { return ObjectRef(MakeSpan("a", 1)); };
  CHECK_ERROR(TypeError, Mutate(Make<Do>(Array<T>{Num(1)}, x), to_span), "scoped.Do.steps");
}

TEST_CASE("a case that visits its own node for ever is stopped") {
  CHECK_ERROR(ValueError, Mutate(Num(1), [](const T& term, Mutator& mutate) { return mutate(term); }), "its own node");
}

TEST_CASE("MapChildren goes one level down") {
  const T inner = Num(1) + Num(2);
  const Ref<Do> node = Make<Do>(Array<T>{inner, Num(3)}, Num(4));
  const auto zero = [](const ObjectRef& child) { return child->IsInstance<Int>() ? ObjectRef(Num(0)) : child; };
  CHECK(StructuralEqual(MapChildren(node, zero), Make<Do>(Array<T>{inner, Num(0)}, Num(0))));
  CHECK(MapChildren(node, [](const ObjectRef& child) { return child; }).same_as(node));
}

DEEP_TEST_CASE("depth does not matter, also with large frames and for a Mutate in each case") {
  const T deep = Chain(100'000, Num(1));
  test::OnSmallStack([&] {
    const T result =
        Mutate(deep, [](const Ref<Int>& number, Mutator& /*mutate*/) { return number->value == 1 ? Num(2) : number; });
    CHECK(StructuralEqual(result, Chain(100'000, Num(2))));

    int depth = 0;
    Traverse(Chain(2000, Num(1)), [&](const Block& block, Traverser& traverse) {
      std::array<volatile char, 50'000> buffer;
      buffer.front() = 1;
      buffer.back() = 1;
      traverse(block.body);
      depth += buffer.front();
    });
    CHECK(depth == 1000);

    const std::function<T(const T&)> nested = [&](const T& term) {
      return Mutate(term, [&](const Block& block, Mutator& /*mutate*/) {
        ++depth;
        return nested(block.body[0]);
      });
    };
    CHECK(nested(Chain(20'000, Num(1)))->IsInstance<Add>());
    CHECK(depth == 11'000);
  });
}

#ifdef __wasm__
TEST_CASE("without a second stack, a graph that is too deep is an error") {
  const T deep = Chain(30'000, Make<Var>("x"));
  test::OnSmallStack([&] { CHECK_ERROR(LimitError, Mutate(deep, kNext), "too deep", "STACK_SIZE"); });
}
#endif

DEEP_TEST_CASE("an exception from any depth reaches the caller or a case that catches it") {
  const T deep = Chain(30'000, Make<Var>("x"));
  const auto fail = [](const Var& /*var*/, Mutator& /*mutate*/) -> T { throw std::out_of_range("at the bottom"); };
  test::OnSmallStack([&] {
    CHECK_ERROR(std::out_of_range, Mutate(deep, kNext, fail), "at the bottom");
    CHECK(deep.unique());
    const T result =
        Mutate(Num(1) + Fn({}, Num(1) + deep), kNext, fail, [](const Ref<Lambda>& lambda, Mutator& mutate) -> T {
          try {
            return mutate.Children(lambda);
          } catch (const std::out_of_range&) {
            return mutate(Num(7));
          }
        });
    CHECK(StructuralEqual(result, Num(2) + Num(8)));
  });
}

}  // namespace scoped::mutate_test
