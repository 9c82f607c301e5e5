#include <reflir/algo/interner.hpp>
#include <reflir/algo/variable_hash.hpp>
#include <reflir/analysis/free_variables.hpp>
#include <set>

#include "support/check.hpp"
#include "support/scoped.hpp"

namespace scoped::scopes_test {

using namespace reflir;
using Free = std::vector<ObjectRef>;

const V kX = Make<Var>("x");
const V kY = Make<Var>("y");
const V kZ = Make<Var>("z");

TEST_CASE("a definition covers the fields that it names") {
  CHECK(StructuralEqual(LetIn(kX, kX + Num(1), kX), LetIn(kY, kX + Num(1), kY)));
  CHECK(FirstDifference(LetIn(kX, kX + Num(1), kX), LetIn(kY, kY + Num(1), kY))->path == "value.a");
  CHECK(StructuralEqual(LetIn(kX, kX, kX), LetIn(kY, kY, kY), {.map_free_vars = true}));
  CHECK(FreeVariables(LetIn(kX, kY, kX + kZ)) == Free{kY, kZ});
  CHECK(FreeVariables(nullptr).empty());
}

TEST_CASE("what is handed up ends with the list that holds its node") {
  CHECK(FreeVariables(BlockOf({kY, Declare(kX, kZ), Declare(kY, kX), kY})) == Free{kY, kZ});
  CHECK(FreeVariables(BlockOf({BlockOf({Declare(kX, Num(1))}), kX})) == Free{kX});
  CHECK(FreeVariables(Make<Branches>(Array<T>{Declare(kX, Num(1)), kX}, Array<T>{kX})) == Free{kX});
  CHECK(FreeVariables(Make<Do>(Array<T>{Declare(kX, Num(1))}, kX)).empty());
  CHECK(FreeVariables(BlockOf({kX, Make<Fun>(kX, kY, kY + kX)})).empty());
  CHECK(FreeVariables(Declare(kX, Num(1)) + kX) == Free{kX});
}

TEST_CASE("what a root hands up is compared as a free variable is") {
  CHECK(FreeVariables(Declare(kX, kY)) == Free{kY});
  CHECK(StructuralEqual(Declare(kX, Num(1)), Declare(kX, Num(1))));
  CHECK(!StructuralEqual(Declare(kX, Num(1)), Declare(kY, Num(1))));
  CHECK(FirstDifference(Array<T>{Declare(kX, Num(1))}, Array<T>{Declare(kY, Num(1))})->lhs == kX);
  CHECK(StructuralEqual(Declare(kX, Num(1)), Declare(kY, Num(1)), {.map_free_vars = true}));
  CHECK(VariableAwareHash(Declare(kX, Num(1))) != VariableAwareHash(Declare(kY, Num(1))));
}

struct Binding {
  V var;
  T value;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .reach = Reach::kOnwards}}};
};
struct Bindings {
  std::vector<Binding> bindings;
  T body;
  std::vector<Terms> cases{};
  static constexpr FieldNote kFieldNotes[] = {{"bindings", {.scope = "body"}}, {"cases", {.scope = "body"}}};
  REFLIR_DECLARE_NODE(Bindings, "scopes_test.Bindings", Term);
};

TEST_CASE("a nested struct hands up as a node does, and a list in a list keeps its own") {
  const auto make = [](const V& a, const V& b) { return Make(Bindings{{{a, kZ}, {b, a}}, a + b}); };
  CHECK(FreeVariables(make(kX, kY)) == Free{kZ});
  CHECK(StructuralEqual(make(kX, kY), make(kZ, kX)));
  CHECK(!StructuralEqual(make(kX, kY), make(kX, kX)));
  CHECK(FreeVariables(Make(Bindings{{}, kY, {{Declare(kX, Num(1)), kX}, {Declare(kY, kX)}}})) == Free{kX, kY});
}

struct Together {
  std::vector<Binding> bindings;
  T body;
  static constexpr FieldNote kFieldNotes[] = {{"bindings", {.scope = "body", .together = true}}};
  REFLIR_DECLARE_NODE(Together, "scopes_test.Together", Term);
};

TEST_CASE("definitions that take effect together see none of each other") {
  using Maker = T (*)(const V& a, const V& b);  // let a = y, b = x in a + b
  for (const Maker make :
       std::initializer_list<Maker>{[](const V& a, const V& b) -> T {
                                      return Make(Together{{{a, kY}, {b, kX}}, a + b});
                                    },
                                    [](const V& a, const V& b) -> T {
                                      return Make<Parallel>(Array<T>{Declare(a, kY), Declare(b, kX)}, a + b);
                                    },
                                    [](const V& a, const V& b) {
                                      return BlockOf({Make<Swap>(Terms{Declare(a, kY), Declare(b, kX)}), a + b});
                                    }}) {
    CHECK(FreeVariables(make(kX, kY)) == Free{kY, kX});
    CHECK(StructuralEqual(make(kX, kY), make(kZ, kX)));
    CHECK(VariableAwareHash(make(kX, kY)) == VariableAwareHash(make(kZ, kX)));
    CHECK(!StructuralEqual(make(kX, kY), make(kX, kX)));
  }
  CHECK(FreeVariables(Make<Parallel>(Array<T>{kX, Make<Fun>(kX, kY, kY)}, kX)).empty());
}

struct Typed {
  T type;
  REFLIR_DECLARE_NODE(Typed, "scopes_test.Typed", Term);
};
struct Generic {
  std::vector<V> params, type_params;
  T body, bound;
  static constexpr FieldNote kFieldNotes[] = {{"params", {.definition = true}},
                                              {"type_params", {.definition = true, .scope = "params, type, body"}}};
  REFLIR_DECLARE_NODE(Generic, "scopes_test.Generic", Typed);
};

TEST_CASE("a scope may name an inherited field, and an earlier definition") {
  const auto make = [](const V& type) {
    const V param = Make<Var>("p", type);
    return Make(Typed{type}, Generic{{param}, {type}, param + type, kZ + param});
  };
  CHECK(FreeVariables(make(kX)) == Free{kZ});
  CHECK(FreeVariables(make(kZ)) == Free{kZ});
  CHECK(StructuralEqual(make(kX), make(kY)));
}

template <int kFault>
struct Faulty : Object {
  V var;
  T body;
  int count = 0;
  void VisitAttrs(AttrVisitor* v) {
    const Reach reach = kFault == 1 ? Reach::kThroughout : Reach::kOwnNode;
    v->Visit("var", &var, {.definition = true, .scope = kFault == 0 ? "bdy" : "body", .reach = reach});
    v->Visit("body", &body, {.reach = kFault == 2 ? Reach::kOnwards : Reach::kOwnNode});
    v->Visit("count", &count, {.scope = kFault == 3 ? "body" : "", .together = kFault == 4});
  }
  static constexpr NodeKind kNodeKind = kFault == 2 ? NodeKind::kVariable : NodeKind::kValue;
  REFLIR_DECLARE_TEMPLATE_NODE(Faulty, "scopes_test.Faulty", Object);
};

TEST_CASE("a class's faulty scope is reported when its fields are first read") {
  CHECK_ERROR(TypeError, FieldsOf(TypeInfoOf<Faulty<0>>()), "'var'", "'bdy'", "names no field");
  CHECK_ERROR(TypeError, FieldsOf(TypeInfoOf<Faulty<1>>()), "'var'", "can have no scope");
  CHECK_ERROR(TypeError, FieldsOf(TypeInfoOf<Faulty<2>>()), "'body'", "no reach in a variable");
  CHECK_ERROR(TypeError, FieldsOf(TypeInfoOf<Faulty<3>>()), "'count'", "holds no nodes");
  CHECK_ERROR(TypeError, FieldsOf(TypeInfoOf<Faulty<4>>()), "'count'", "`together`");
}

TEST_CASE("terms that differ only in free variables have different hashes") {
  const std::vector<V> vars{kX, kY, kZ};
  std::set<std::uint64_t> aware;
  std::set<std::uint64_t> structural;
  for (int i = 0; i < 27; ++i) {
    const V own = Make<Var>("i");
    const T term = LetIn(own, vars[i % 3], (vars[i / 3 % 3] + own) + vars[i / 9]);
    aware.insert(VariableAwareHasher()(term));
    structural.insert(StructuralHash(term));
  }
  CHECK(aware.size() == 27);
  CHECK(structural.size() == 1);
  CHECK(VariableAwareHash(Map<String, T>{{"a", kX}, {"b", Fn({kY}, kY + kZ)}}) ==
        VariableAwareHash(Map<String, T>{{"b", Fn({kX}, kX + kZ)}, {"a", kX}}));
  CHECK(VariableAwareHash((kX + kY) + (kZ + kX)) != VariableAwareHash((kX + kZ) + (kY + kX)));
  CHECK(VariableAwareHash(1) != VariableAwareHash(2));
}

TEST_CASE("binders that shadow each other over what they share are hashed and interned") {
  const auto nest = [](const V& bound, const T& other) {
    T term = LetIn(bound, kZ, bound + other);
    for (int i = 0; i < 64; ++i) term = LetIn(bound, term + bound, term + bound);
    return Fn({bound}, term);
  };
  CHECK(VariableAwareHash(nest(kX, kZ)) == VariableAwareHash(nest(kY, kZ)));
  CHECK(VariableAwareHash(nest(kX, kZ)) != VariableAwareHash(nest(kX, kY)));
  const auto open = [](const V& bound, const T& other) {
    T term = bound + other;
    for (int i = 0; i < 64; ++i) term = LetIn(bound, term, term);
    return term;
  };
  Interner intern;
  const T first = intern(open(kX, kZ));
  CHECK(!intern(open(kY, kZ)).same_as(first));
  CHECK(intern(open(kX, kZ)).same_as(first));
}

struct Counted {
  int value = 0;
  static inline int keys = 0;
  [[nodiscard]] Any StructuralKey() const {
    ++keys;
    return value;
  }
  REFLIR_DECLARE_NODE(Counted, "scopes_test.Counted", Term);
};

TEST_CASE("the interner does not compare each binder with all of its shape") {
  constexpr int kCount = 300;
  const auto work_for = [](const Terms& terms) {
    Counted::keys = 0;
    const T interned = Interner()(BlockOf(terms));
    CHECK(interned.as<Block>()->body.front().same_as(interned.as<Block>()->body.back()));
    return Counted::keys;
  };
  Terms wide;
  for (int i = 0; i < kCount; ++i)
    wide.push_back(Fn({kY}, Make<Counted>() + (i % (kCount - 1) == 0 ? kX : Make<Var>("b"))));
  CHECK(work_for(wide) < 20 * kCount);

  Terms deep{kX, kY, kX};
  for (int i = 0; i < kCount; ++i) {
    for (T& term : deep) term = LetIn(Make<Var>("t"), Make<Counted>(i), term);
  }
  CHECK(work_for(deep) < 3 * 20 * kCount);
}

}  // namespace scoped::scopes_test
