#include <algorithm>
#include <cmath>
#include <reflir/algo/rewrite.hpp>
#include <unordered_set>

#include "support/check.hpp"
#include "support/everything.hpp"

namespace reflir::equal_test {

using namespace test;

/// Also checks that the other ways of asking agree.
bool Equal(const Any& a, const Any& b, EqualOptions options = {}) {
  const bool equal = StructuralEqual(a, b, options);
  CHECK(StructuralEqual(b, a, options) == equal);
  CHECK(FirstDifference(a, b, options).has_value() != equal);
  if (equal) CHECK(StructuralHash(a) == StructuralHash(b));
  return equal;
}

Ref<Term> Fresh() { return Make<Name>(); }

TEST_CASE("floats compare by bits, without a NaN's payload") {
  CHECK(Equal(Make(Everything{.f64 = std::nan("1")}), Make(Everything{.f64 = std::nan("2")})));
  CHECK_FALSE(Equal(Make(Everything{.f32 = 0.0F}), Make(Everything{.f32 = -0.0F})));
  CHECK_FALSE(Equal(Boxed(1e-10), Boxed(2e-10)));
  CHECK_FALSE(Equal(Boxed(1), Boxed(1.0)));
}

TEST_CASE("tensors compare by content") {
  const auto tensor = [](float a, float b) { return NDArray::FromValues<float>({2}, {a, b}); };
  CHECK(Equal(tensor(1, std::nanf("1")), tensor(1, std::nanf("2"))));
  CHECK_FALSE(Equal(tensor(1, std::nanf("1")), tensor(2, std::nanf("2"))));
  CHECK_FALSE(Equal(tensor(1, 2), tensor(1, 2).Reshaped({1, 2})));
  CHECK(StructuralHash(tensor(1, 2)) != StructuralHash(tensor(1, 3)));
}

TEST_CASE("sharing, ignored fields and an empty container's allocation do not matter") {
  const Ref<Term> one = N(1);
  CHECK(Equal(Plus(one, one), Plus(N(1), N(1))));
  Everything emptied{.array = {one}, .comment = "other"};
  emptied.array.pop_back();
  CHECK(Equal(Make<Everything>(), Make(emptied)));
  CHECK(Equal(Doubled(N(1)), Doubled(N(1))));
  CHECK_FALSE(Equal(Doubled(N(1)), Doubled(N(2))));
}

struct Holder {
  ObjectRef object{};
  REFLIR_DECLARE_NODE(Holder, "equal_test.Holder", Object);
};

TEST_CASE("a string or a container in an ObjectRef compares by content") {
  CHECK(Equal(Make<Holder>(String("a")), DeepCopy(Make<Holder>(String("a")))));
  CHECK_FALSE(Equal(Make<Holder>(String("a")), Make<Holder>(String("b"))));
  CHECK_FALSE(Equal(Make<Holder>(Array<int>()), Make<Holder>()));
}

TEST_CASE("bound variables match by position, within their scope") {
  const Ref<Term> x = Fresh(), y = Fresh(), a = Fresh(), b = Fresh();
  const Ref<Term> body = Plus(x, y), other = Plus(a, b);
  CHECK(Equal(Fn({x, y}, body), Fn({a, b}, other)));
  CHECK_FALSE(Equal(Fn({x, y}, body), Fn({y, x}, body)));
  CHECK_FALSE(Equal(Plus(Fn({x, y}, body), Fn({y, x}, body)), Plus(Fn({a, b}, other), Fn({a, b}, other))));
  CHECK_FALSE(Equal(Plus(Fn({x, y}, body), body), Plus(Fn({a, b}, other), other)));
  CHECK(Equal(Plus(Fn({x, y}, body), body), Plus(Fn({a, b}, other), body)));
  CHECK_FALSE(Equal(Fn({x}, Fn({x}, x)), Fn({a}, Fn({b}, a))));
  CHECK_FALSE(Equal(Fn({x}, y), Fn({y}, y)));
  CHECK_FALSE(Equal(Fn({x}, x), Fn({Make<Name>("", 1)}, x)));
  CHECK(Equal(Fn({Plus(x, y)}, y), Fn({Plus(a, b)}, b)));
  const Ref<Term> f = Fn({x}, x);
  CHECK(Equal(Plus(f, f), Plus(f, DeepCopy(f))));
}

TEST_CASE("free variables match by identity, or one to one if asked") {
  const Ref<Term> x = Fresh(), y = Fresh();
  CHECK_FALSE(Equal(Plus(x, y), Plus(y, x)));
  CHECK(Equal(Plus(x, y), Plus(y, x), {.map_free_vars = true}));
  CHECK_FALSE(Equal(Plus(x, y), Plus(x, x), {.map_free_vars = true}));
  const Ref<Term> shared = Plus(x, N(1));
  CHECK_FALSE(Equal(Plus(shared, x), Plus(shared, y), {.map_free_vars = true}));
}

TEST_CASE("open functions that are shared between scopes compare in linear time") {
  const Ref<Term> outer = Fresh();
  Ref<Term> term = outer;
  for (int i = 0; i < 64; ++i) term = Plus(Fn({Fresh()}, term), Fn({Fresh()}, term));
  const Ref<Term> function = Fn({outer}, term);
  CHECK(Equal(function, DeepCopy(function)));
}

/// A term as text with de Bruijn levels, which is equal exactly when the terms are.
std::string Nameless(const Ref<Term>& term, std::vector<const Object*> scope = {}) {
  if (const Add* add = term.as<Add>())
    return StrCat('(', Nameless(add->lhs, scope), ' ', Nameless(add->rhs, scope), ')');
  if (const Lambda* lambda = term.as<Lambda>()) {
    scope.push_back(lambda->params[0].get());
    return "fn " + Nameless(lambda->body, scope);
  }
  const auto binder = std::find(scope.rbegin(), scope.rend(), term.get());
  return binder != scope.rend() ? StrCat(scope.rend() - binder) : "free " + term.as<Name>()->hint;
}

TEST_CASE("equality agrees with de Bruijn terms on random graphs that rebind and share") {
  const std::array<Ref<Term>, 2> names{Make<Name>("x"), Make<Name>("y")};
  int equal = 0;
  for (std::uint32_t seed = 0; seed < 3000; ++seed) {
    // Two graphs of one shape, which now and then pick another variable.
    std::mt19937 random(seed);
    std::array<std::vector<Ref<Term>>, 2> pools{{{names[0], names[1]}, {names[seed % 2], names[1 - seed % 2]}}};
    for (int step = 0; step < 9; ++step) {
      const std::size_t kind = random() % 2, name = random() % 2, swap = random() % 8 == 0 ? 1 : 0;
      const std::size_t last = pools[0].size() - 1, other = random() % pools[0].size();
      for (std::size_t side = 0; side < 2; ++side) {
        auto& pool = pools[side];
        pool.push_back(kind == 0 ? Plus(pool[last], pool[other]) : Fn({pool[name ^ (side & swap)]}, pool[last]));
      }
    }
    const bool expected = Nameless(pools[0].back()) == Nameless(pools[1].back());
    REQUIRE_MESSAGE(StructuralEqual(pools[0].back(), pools[1].back()) == expected, seed);
    equal += expected ? 1 : 0;
  }
  CHECK((equal > 300 && equal < 2700));
}

TEST_CASE("map order is irrelevant, also for keys that are nodes") {
  using AnyMap = Map<Any, Any>;
  CHECK(Equal(AnyMap{{"a", 1}, {2, N(2)}}, AnyMap{{2, N(2)}, {"a", 1}}));
  CHECK_FALSE(Equal(AnyMap{{"a", 1}, {"b", 2}}, AnyMap{{"a", 2}, {"b", 1}}));
  CHECK(Equal(AnyMap{{N(1), "a"}, {N(1), "b"}, {N(2), "c"}}, AnyMap{{N(2), "c"}, {N(1), "b"}, {N(1), "a"}}));
  CHECK_FALSE(Equal(AnyMap{{N(1), "a"}, {N(1), "a"}}, AnyMap{{N(1), "a"}, {N(1), "b"}}));
  const Ref<Term> x = Fresh(), y = Fresh(), a = Fresh(), b = Fresh();
  const Ref<Term> left = Fn({x, y}, Boxed(AnyMap{{x, 1}, {y, 2}, {Plus(x, x), 3}, {Plus(y, y), 4}}));
  CHECK(Equal(left, Fn({a, b}, Boxed(AnyMap{{Plus(b, b), 4}, {b, 2}, {Plus(a, a), 3}, {a, 1}}))));
  CHECK_FALSE(Equal(left, Fn({a, b}, Boxed(AnyMap{{a, 1}, {b, 2}, {Plus(a, a), 4}, {Plus(b, b), 3}}))));
  CHECK(Equal(AnyMap{{x, 1}, {y, 2}}, AnyMap{{b, 2}, {a, 1}}, {.map_free_vars = true}));
}

struct Fraction {
  int top = 0;
  int bottom = 1;
  [[nodiscard]] Any StructuralKey() const { return Array<Any>{static_cast<double>(top) / bottom}; }
  REFLIR_DECLARE_NODE(Fraction, "equal_test.Fraction", Term);
};

TEST_CASE("a type may say what it is compared and hashed by") {
  CHECK(Equal(Boxed(Make<Fraction>(1, 2)), Boxed(Make<Fraction>(2, 4))));
  CHECK_FALSE(Equal(Make<Fraction>(1, 2), Make<Fraction>(1, 3)));
  const std::unordered_set<ObjectRef, StructuralHasher, StructuralEqualTo> set{Make<Fraction>(1, 2),
                                                                               Make<Fraction>(3, 6), N(1)};
  CHECK(set.size() == 2);
}

TEST_CASE("FirstDifference gives the first path in field order, and both values") {
  const auto with = [](int term, int mapped, std::int16_t nested) {
    return Make(Everything{
        .term = Plus(N(0), N(term)), .map = {{"k", Array<int>{0, mapped}}}, .nested = {.children = {{nested}}}});
  };
  const Difference difference = *FirstDifference(with(1, 1, 1), with(2, 2, 2));
  CHECK(difference.path == "term.rhs.value");
  CHECK((difference.lhs == 1 && difference.rhs == 2));
  CHECK(FirstDifference(with(1, 1, 1), with(1, 2, 2))->path == R"(map["k"][1])");
  CHECK(FirstDifference(with(1, 1, 1), with(1, 1, 2))->path == "nested.children[0].number");
  CHECK(FirstDifference(N(1), Boxed(1))->path.empty());
}

TEST_CASE("random graphs: equal implies one hash, and changing any compared field breaks equality") {
  std::unordered_set<std::string_view> changed;
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    RandomGraph maker(seed);
    const Ref<Everything> graph = maker.Build(8);
    REQUIRE_MESSAGE(Equal(graph, RandomGraph(seed).Build(8)), seed);
    REQUIRE_MESSAGE(Equal(graph, DeepCopy(graph)), seed);
    // Each edit is written out, so that it is known to be a change without asking the code under test.
    const auto edit = [&](std::string_view field, const std::function<void(Everything&)>& change) {
      Everything fields = *graph;
      change(fields);
      const Ref<Term> edited = Plus(N(0), Make(fields));
      CHECK_MESSAGE(!Equal(Plus(N(0), graph), edited), field);
      CHECK_MESSAGE(StructuralHash(Plus(N(0), graph)) != StructuralHash(edited), field);
      CHECK(FirstDifference(Plus(N(0), graph), edited)->path.starts_with(StrCat("rhs.", field)));
      changed.insert(field);
    };
    const Ref<Term> novel = N(42);
#define EDIT(field, ...) edit(#field, [&](Everything& node) { node.field __VA_ARGS__; })
    EDIT(flag, = !node.flag), EDIT(letter, ^= 1), EDIT(i8, ^= 1), EDIT(u16, ^= 256), EDIT(i32, ^= 1 << 30);
    EDIT(i64, ^= 1LL << 62), EDIT(u64, ^= 1ULL << 63), EDIT(f32, = 42), EDIT(f64, = 42),
        EDIT(wide, = std::nextafter(node.wide, 1e30L));
    EDIT(colour, = static_cast<Colour>(42)), EDIT(text, += '\0'), EDIT(shared_text, = "42"),
        EDIT(dtype, = DataType::Bool());
    EDIT(term, = novel), EDIT(tensor, = NDArray::Scalar(42)), EDIT(any, = novel), EDIT(array, .push_back(nullptr));
    EDIT(numbers, .push_back(0)), EDIT(map, .Set("42", {})), EDIT(by_node, .Set(novel, 0)),
        EDIT(vector, .emplace_back());
    EDIT(bits, .push_back(false)), EDIT(pair, [1] = 42), EDIT(maybe, = "42"), EDIT(maybe_twice, = novel);
    EDIT(ordered, [42] = novel), EDIT(unordered, ["42"] = {}), EDIT(choice, = novel),
        EDIT(nested, .children[0].term = novel);
    EDIT(custom, = Wrapper(novel));
#undef EDIT
  }
  CHECK(changed.size() + 1 == FieldsOf(TypeInfoOf<Everything>()).size());
}

}  // namespace reflir::equal_test
