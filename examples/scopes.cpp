// Scopes, a typed mutator and a verifier for a small language.
#include <cstdlib>
#include <iostream>
#include <reflir/algo/equal.hpp>
#include <reflir/analysis.hpp>
#include <reflir/rewrite.hpp>
#include <unordered_map>

using namespace reflir;

struct Term {
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Term, "small.Term", Object);
};
struct Var {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Var, "small.Var", Term);
};
struct Let {
  Ref<Var> var;
  Ref<Term> value, body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "body"}}};
  REFLIR_DECLARE_NODE(Let, "small.Let", Term);
};
struct Num {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Num, "small.Num", Term);
};
struct Div {
  Ref<Term> a, b;
  void Verify(Diagnostics& diagnostics) const {
    const Num* divisor = b.as<Num>();
    if (divisor != nullptr && divisor->value == 0) diagnostics.Error("this divides by zero").At(b);
  }
  REFLIR_DECLARE_NODE(Div, "small.Div", Term);
};
REFLIR_REGISTER_NODES(Var, Let, Num, Div);

static void Expect(bool holds) {
  if (!holds) std::abort();
}

static Ref<Term> InlineNumbers(const Ref<Term>& root) {
  std::unordered_map<Ref<Var>, Ref<Term>> numbers;
  return Mutate(
      root,
      [&](const Ref<Let>& let, Mutator& mutate) -> Ref<Term> {
        const Ref<Term> value = mutate(let->value);
        const bool is_number = value->IsInstance<Num>();
        const Ref<Term> outer = std::exchange(numbers[let->var], is_number ? value : nullptr);
        Ref<Term> body = mutate(let->body);
        numbers[let->var] = outer;
        if (is_number) return body;
        return Make<Let>(Term{let->span}, let->var, value, body);
      },
      [&](const Ref<Var>& var, Mutator& /*mutate*/) -> Ref<Term> { return numbers[var] ? numbers[var] : var; });
}

int main() {
  const Ref<Var> x = Make<Var>("x"), y = Make<Var>("y"), z = Make<Var>("z");
  const Ref<Term> term = Make<Let>(y, x, Make<Div>(x, y));  // let y = x in x / y
  Expect(FreeVariables(term) == std::vector<ObjectRef>{x});
  Expect(StructuralEqual(SubstituteFree(term, {{x, y}}), Make<Let>(z, y, Make<Div>(y, z))));

  const Ref<Term> zero = Make<Num>(Term{MakeSpan("a.small", 1, 9)}, 0);
  const Ref<Term> faulty = InlineNumbers(Make<Let>(x, zero, Make<Div>(Make<Num>(1), x)));

  std::string report;
  for (const Diagnostic& found : Diagnose(faulty)) {
    report += FormatDiagnostic(found, {{"a.small", "let x = 0 in 1 / x"}}) + '\n';
  }

  std::cout << report;
  Expect(report == "a.small:1:9: error: this divides by zero\nlet x = 0 in 1 / x\n        ^\n");
}
