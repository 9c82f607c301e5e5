// From a language with negation, through one without it, to LLVM IR.
#include <iostream>
#include <reflir/flow.hpp>
#include <reflir/llvm.hpp>

using namespace reflir;

namespace calc {

struct Expr {
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Expr, "calc.Expr", Object);
};
struct Int {
  std::int64_t value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Int, "calc.Int", Expr);
};
struct Sub {
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"$a - $b", {.precedence = 10}};
  REFLIR_DECLARE_NODE(Sub, "calc.Sub", Expr);
};
struct Negate {
  Ref<Expr> a;
  static constexpr Syntax kSyntax{"neg($a)"};
  REFLIR_DECLARE_NODE(Negate, "calc.Negate", Expr);
};
struct Program {
  Ref<Expr> result;
  static constexpr Syntax kSyntax{"return $result"};
  REFLIR_DECLARE_NODE(Program, "calc.Program", Object);
};
REFLIR_REGISTER_NODES(Int, Sub, Negate, Program);

const Language kCore = Language::Of<Expr>().Named("core").Without<Negate>();

Ref<Program> Desugar(const Ref<Program>& program) {
  return Lower<Program>(program, {.to = kCore},
                        [](const Negate& negate, Lowerer& lower) { return Make<Sub>(Make<Int>(0), lower(negate.a)); });
}

std::int64_t Evaluate(const Ref<Expr>& expr) {
  return Fold<std::int64_t>(
      expr, [](const Int& number, auto& /*fold*/) { return number.value; },
      [](const Sub& sub, auto& fold) { return fold(sub.a) - fold(sub.b); },
      [](const Negate& negate, auto& fold) { return -fold(negate.a); });
}

namespace ll = reflir::llvm_ir;

Ref<ll::Module> Compile(const Ref<Program>& program) {
  const Ref<ll::Type> i32 = ll::TypeOf(ll::Scalar::Kind::kI32);
  std::optional<Emitter<ll::Function>> code;
  return Lower<ll::Module>(
      program, {.from = kCore},
      [&](const Program& whole, Lowerer& lower) {
        const ll::Function empty{i32, {}, {Make<ll::Block>(Make<ll::Label>("entry"))}};
        code.emplace(Make(ll::Entity{Make<ll::Global>("main")}, empty), lower);
        code->Emit(Make<ll::Return>(i32, lower(whole.result)));
        return Make(ll::Module{{code->Finish()}});
      },
      [&](const Sub& sub, Lowerer& lower) {
        const ll::Binary difference{ll::Binary::Op::kSub, i32, lower(sub.a), lower(sub.b)};
        Ref<ll::Local> result = Make<ll::Local>();
        code->Emit(Make<ll::Assign>(result, Make(difference)));
        return result;
      });
}

}  // namespace calc

int main() {
  using namespace calc;
  const Ref<Program> program = ParseText<Program>("return 7 - neg(2)");
  std::cout << ToText(Desugar(program)) << '\n' << Evaluate(program->result) << '\n';

  const BasicPass<Program> desugar("desugar", Desugar);
  const BasicPass<Program, ll::Module> compile("emit-llvm", Compile);
  std::cout << ToText(RunPasses(program, Chain("all", desugar, compile), {.verify = true}).root) << '\n';
}
