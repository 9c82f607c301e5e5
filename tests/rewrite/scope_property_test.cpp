// Random terms, with sharing and with few variables that shadow each other, against a model with de Bruijn indices.
#include <random>
#include <reflir/algo/interner.hpp>
#include <reflir/algo/repr.hpp>
#include <reflir/algo/variable_hash.hpp>
#include <reflir/analysis/diagnose.hpp>
#include <reflir/rewrite/mutate.hpp>
#include <reflir/rewrite/substitute.hpp>

#include "de_bruijn.hpp"
#include "support/check.hpp"

namespace scoped::scope_property_test {

using namespace reflir;

constexpr unsigned kSeeds = 1500;

/// Two generators with one `shape` make the same term, but for the variables that `names` makes them change.
class Generator {
 public:
  Generator(const std::vector<V>& vars, unsigned shape, unsigned names) : vars_(vars), shape_(shape), names_(names) {}

  T Run() { return BlockOf({Next(1 + shape_() % 4)}); }

 private:
  V Name() { return vars_[(shape_() + (names_() % 8 == 0 ? names_() : 0)) % vars_.size()]; }
  Terms List(unsigned depth) {
    Terms items(shape_() % 4);
    for (T& item : items) item = Next(depth);
    return items;
  }

  T Next(unsigned depth) {
    if (!made_.empty() && shape_() % 4 == 0) return made_[shape_() % made_.size()];
    if (depth == 0) return shape_() % 5 == 0 ? Num(1) : Name();
    return made_.emplace_back(Inner(depth - 1));
  }

  /// Braces fix the order in which the arguments are made.
  T Inner(unsigned d) {
    switch (shape_() % 14) {
      case 0: return Make(Add{Next(d), Next(d)});
      case 1: return Make(Lambda{Next(d), {Name(), Name()}});
      case 2: return Make(Let{Name(), Next(d), Next(d)});
      case 3: return Make(Overlap{Next(d), Next(d), Next(d), Name(), Name()});
      case 4: return Make(Switch{{{Name(), Next(d)}, {Name(), Next(d)}}});
      case 5: return Make(Rec{Name(), Name(), Next(d)});
      case 6: return Make(Fun{Name(), Name(), Next(d)});
      case 7: return Make(Block{List(d)});
      case 8: return Make(Branches{List(d), List(d)});
      case 9: return Make(Do{List(d), Next(d)});
      case 10: return Make(Seq{Next(d), Next(d)});
      case 11: return Make(Group{List(d)});
      default: return Make(Decl{Name(), Next(d)});
    }
  }

  std::vector<V> vars_;
  std::mt19937 shape_;
  std::mt19937 names_;
  Terms made_;
};

std::vector<V> Vars() { return {Make<Var>("x"), Make<Var>("y"), Make<Var>("z")}; }

std::string Model(const T& term) { return DeBruijn()(term); }

/// The same term as a tree.
T Unshared(const T& term) {
  return Mutate(
      term, [](const Ref<Var>& var, Mutator& /*mutate*/) { return var; },
      [](const T& other, Mutator& mutate) {
        T copy = mutate.Children(other);
        const T held = copy;  // NOLINT(performance-unnecessary-copy-initialization): it forces a copy.
        copy.CopyOnWrite();
        return copy;
      });
}

TEST_CASE("equality, the hashes and the interner agree with the model") {
  const std::vector<V> vars = Vars();
  std::size_t renamed = 0;
  std::size_t different = 0;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    const T a = Generator(vars, seed, 0).Run();
    Interner intern;
    const T interned = intern(a);
    REQUIRE(Model(interned) == Model(a));
    for (unsigned names = 0; names < 4; ++names) {
      const T shared = Generator(vars, seed, names * (seed + 1)).Run();
      const T b = names % 2 == 0 ? Unshared(shared) : shared;
      const bool equal = Model(a) == Model(b);
      REQUIRE(StructuralEqual(a, b) == equal);
      REQUIRE(StructuralEqual(b, a) == equal);
      REQUIRE(FirstDifference(a, b).has_value() != equal);
      REQUIRE(StructuralHash(a) == StructuralHash(b));
      REQUIRE(Model(intern(b)) == Model(b));
      REQUIRE(intern(b).same_as(interned) == equal);
      if (equal) REQUIRE(VariableAwareHash(a) == VariableAwareHash(b));
      if (FreeVariables(a) != FreeVariables(b)) REQUIRE(VariableAwareHash(a) != VariableAwareHash(b));
      renamed += equal && Repr(a) != Repr(shared) ? 1 : 0;
      different += equal ? 0 : 1;
    }
  }
  CHECK(renamed > kSeeds / 10);
  CHECK(different > kSeeds / 10);
}

TEST_CASE("free variables and Diagnose agree with the model") {
  const std::vector<V> vars = Vars();
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    const T term = Generator(vars, seed, 0).Run();
    DeBruijn model;
    model(term);
    std::multiset<std::string> free;
    for (const ObjectRef& var : FreeVariables(term)) free.insert(var.as<Var>()->name);
    REQUIRE(std::ranges::equal(free, model.free));
    std::multiset<std::string> unbound;
    for (const Diagnostic& found : Diagnose(term)) {
      if (!found.message.ends_with("twice")) unbound.insert(found.node.as<Var>()->name);
    }
    REQUIRE(unbound == free);
  }
}

TEST_CASE("substitution and renewal agree with the model") {
  const std::vector<V> vars = Vars();
  std::size_t changed = 0;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    const T term = Generator(vars, seed, 0).Run();
    const T first = seed % 2 == 0 ? T(vars[1]) : Generator(vars, seed + kSeeds, 0).Run();
    const T second = vars[0] + vars[2];
    DeBruijn model;
    model.replacements = {{"x", Model(first)}, {"y", Model(second)}};
    const T result = SubstituteFree(term, {{vars[0], first}, {vars[1], second}});
    REQUIRE(Model(result) == model(term));
    REQUIRE(result.same_as(term) == !(model.free.contains("x") || model.free.contains("y")));
    changed += result.same_as(term) ? 0 : 1;

    const T renewed = RenewBinders(term);
    REQUIRE(Model(renewed) == Model(term));
    REQUIRE(StructuralEqual(renewed, term));
    REQUIRE(VariableAwareHash(renewed) == VariableAwareHash(term));
    // No old variable is bound any more, so replacing them all, everywhere, captures nothing.
    REQUIRE(Model(Downcast<T>(Substitute(renewed, {{vars[0], first}, {vars[1], second}}))) == Model(result));
  }
  CHECK(changed > kSeeds / 2);
}

}  // namespace scoped::scope_property_test
