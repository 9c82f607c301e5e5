// A simplifier and an unroller for the loop language.
#pragma once

#include <reflir/pass.hpp>

#include "loops.hpp"

namespace loops {

using namespace reflir;
using namespace reflir::pattern;

inline std::vector<Rule> Algebra() {
  const char* text = R"(
    plus_zero:  ?x + 0 => ?x
    times_zero: ?x * 0 => 0
    times_one:  ?x * 1 => ?x
    cancel:     ?x - ?x => 0
    factor:     ?x * ?y + ?x * ?z => ?x * (?y + ?z)
    no_turns:   for ?i in ?n..?n { ?body... } => { }
  )";
  std::vector<Rule> rules = ParseRules<Located>(text, {.source = "Algebra"});

  const Capture<std::int64_t> i, j;
  const auto small = [](std::int64_t value) { return value > INT32_MIN && value < INT32_MAX; };
  const auto a = Of<Int>(i.Where(small)), b = Of<Int>(j.Where(small));
  rules.push_back({"add", Of<Add>(a, b), [=](const Matched& m) { return Make<Int>(m[i] + m[j]); }});
  rules.push_back({"multiply", Of<Mul>(a, b), [=](const Matched& m) { return Make<Int>(m[i] * m[j]); }});
  const auto is_backwards = [=](const Matched& m) { return m[j] < m[i]; };
  rules.push_back({"backwards", Of<For>(Anything(), Of<Int>(i), Of<Int>(j), Anything()).When(is_backwards),
                   [](const Matched&) { return Make<Block>(Body()); }});
  return rules;
}

inline Ref<Func> Unroll(const Ref<Func>& func) {
  return Mutate(func, [](const Ref<For>& original, Mutator& mutate) -> Ref<Stmt> {
    Ref<For> loop = mutate.Children(original);
    const Int* from = loop->begin.as<Int>();
    const Int* to = loop->end.as<Int>();
    if (from == nullptr || to == nullptr) return loop;
    if (from->value < to->value && (from->value < 0 || to->value > 4)) return loop;
    Body turns;
    for (std::int64_t turn = from->value; turn < to->value; ++turn) {
      for (const Ref<Stmt>& stmt : loop->body) {
        turns.push_back(mutate(RenewBinders(SubstituteFree(stmt, {{loop->var, Make<Int>(turn)}}))));
      }
    }
    return Make<Block>(Located{loop->span}, turns);
  });
}

}  // namespace loops
