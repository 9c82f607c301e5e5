// Scopes, mutators and analyses on one large graph, in a process of its own.
#include <map>
#include <reflir/algo/interner.hpp>
#include <reflir/algo/variable_hash.hpp>
#include <reflir/analysis.hpp>
#include <reflir/rewrite.hpp>

#include "harness.hpp"

namespace bench {
namespace {

using namespace reflir;

struct Term {
  REFLIR_DECLARE_NODE(Term, "bench.Term", Object);
};
using T = Ref<Term>;
struct Var {
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  REFLIR_DECLARE_NODE(Var, "bench.Var", Term);
};
struct Number {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Number, "bench.Number", Term);
};
struct Sum {
  T lhs, rhs;
  REFLIR_DECLARE_NODE(Sum, "bench.Sum", Term);
};
struct Let {
  Ref<Var> var;
  T value, body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "body"}}};
  REFLIR_DECLARE_NODE(Let, "bench.Let", Term);
};
struct Declare {
  Ref<Var> var;
  T value;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .reach = Reach::kOnwards}}};
  REFLIR_DECLARE_NODE(Declare, "bench.Declare", Term);
};
struct Block {
  std::vector<T> body;
  REFLIR_DECLARE_NODE(Block, "bench.Block", Term);
};

struct Sums {
  static T Num(std::int64_t value) { return Make<Number>(value); }
  static T Add(T lhs, T rhs) { return Make<Sum>(std::move(lhs), std::move(rhs)); }
};

/// A nest of lets, whose innermost body adds up all their variables and `free`.
T Deep(std::int64_t nodes, const Ref<Var>& free) {
  std::vector<Ref<Var>> vars(nodes / 4);
  T term = free;
  for (Ref<Var>& var : vars) term = Make<Sum>(term, var = Make<Var>());
  for (std::size_t i = vars.size(); i-- > 0;) term = Make<Let>(vars[i], Make<Number>(std::int64_t(i)), term);
  return term;
}

/// One block of statements that differ only in their variables. Each has a let, and reads the one before it.
T Wide(std::int64_t nodes, const Ref<Var>& free) {
  std::vector<T> body(nodes / 5);
  Ref<Var> last = free;
  for (T& statement : body) {
    const Ref<Var> own = Make<Var>();
    const T value = Make<Let>(own, last, Make<Sum>(own, free));
    statement = Make<Declare>(last = Make<Var>(), value);
  }
  return Make<Block>(body);
}

T ByHand(const T& term) {
  return Match(
      term, [&](const Number& /*number*/) { return term; },
      [&](const Sum& sum) -> T {
        T lhs = ByHand(sum.lhs);
        T rhs = ByHand(sum.rhs);
        return lhs.same_as(sum.lhs) && rhs.same_as(sum.rhs) ? term : Make<Sum>(std::move(lhs), std::move(rhs));
      });
}

void Run(const std::string& shape, Job job) {
  const Ref<Var> free = Make<Var>();
  const Ref<Var> other = Make<Var>();
  const auto build = [&](const Ref<Var>& var) {
    return shape == "tree" ? Builder<Sums>().Build(job) : (shape == "deep" ? Deep : Wide)(job.nodes, var);
  };
  const T graph = build(free);
  const T twin = build(free);
  const T unlike = build(other);
  const auto keep = [](const Ref<Number>& number, Mutator& /*mutate*/) { return number; };
  const auto recurse = [](const Ref<Sum>& sum, Mutator& mutate) { return mutate.Children(sum); };
  // Each says whether its result is right.
  const std::map<std::string, std::function<bool()>> operations{
      {"by-hand", [&] { return ByHand(graph).same_as(graph); }},
      {"mutate", [&] { return Mutate(graph, keep).same_as(graph); }},
      {"mutate-cases", [&] { return Mutate(graph, keep, recurse).same_as(graph); }},
      {"traverse",
       [&] {
         std::int64_t sums = 0;
         Traverse(graph, [&](const Ref<Sum>& sum, Traverser& traverse) {
           ++sums;
           traverse.Children(sum);
         });
         return sums >= job.nodes / 5;
       }},
      {"equal", [&] { return StructuralEqual(graph, twin); }},
      {"hash", [&] { return VariableAwareHash(graph) != VariableAwareHash(unlike); }},
      {"intern",
       [&] {
         Interner intern;
         const T first = intern(graph);
         return !intern(unlike).same_as(first) && intern(twin).same_as(first);
       }},
      {"free", [&] { return FreeVariables(graph) == std::vector<ObjectRef>{free}; }},
      {"substitute",
       [&] {
         return !SubstituteFree(graph, {{free, other}}).same_as(graph);
       }},
      {"renew", [&] { return !RenewBinders(graph).same_as(graph); }},
      {"users", [&] { return Users(graph).UseCount(free) > 0; }},
      {"dominators", [&] { return DominatorTree(graph).Dominates(graph, free); }},
      {"diagnose", [&] { return Diagnose(graph).size() == 1; }}};
  Require(operations.contains(job.operation), "there is no operation " + job.operation);
  Meter meter(job.seconds);
  while (meter.wants_more()) Require(meter.Run(operations.at(job.operation)), job.operation + " gave a wrong result");
  meter.Print(job.nodes);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  bench::Require(args.size() == 4, "the arguments are tree|deep|wide NODES OPERATION SECONDS");
  bench::Run(args[0], {false, std::stoll(args[1]), args[2], std::stod(args[3])});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
