// A small functional language goes through type inference, A-normal form and closure conversion.
#include <algorithm>
#include <map>
#include <memory>
#include <reflir/analysis.hpp>
#include <reflir/lower.hpp>
#include <reflir/pass.hpp>

#include "support/check.hpp"

namespace test::fun {

using namespace reflir;

struct Expr {
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Expr, "fun.Expr", Object);
};
struct Num {
  std::uint32_t value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Num, "fun.Num", Expr);
};
struct Var {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Var, "fun.Var", Expr);
};
struct Add {
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"$a + $b", {.precedence = 5}};
  REFLIR_DECLARE_NODE(Add, "fun.Add", Expr);
};
struct If {
  Ref<Expr> test, then, otherwise;
  static constexpr Syntax kSyntax{"if $test then $then else $otherwise", {.precedence = 1}};
  REFLIR_DECLARE_NODE(If, "fun.If", Expr);
};
struct Let {
  Ref<Var> var;
  Ref<Expr> value, body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "body"}}};
  static constexpr Syntax kSyntax{"let $var = $value in $body", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Let, "fun.Let", Expr);
};
struct Lambda {
  Ref<Var> parameter;
  Ref<Expr> body;
  static constexpr FieldNote kFieldNotes[] = {{"parameter", {.definition = true, .scope = "body"}}};
  static constexpr Syntax kSyntax{"fn $parameter => $body", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Lambda, "fun.Lambda", Expr);
};
struct Apply {
  Ref<Expr> function, argument;
  static constexpr Syntax kSyntax{"$function($argument)", {.precedence = 9}};
  REFLIR_DECLARE_NODE(Apply, "fun.Apply", Expr);
};

/// Its body reaches the values around it only through Captured.
struct Closure {
  std::vector<Ref<Expr>> captures;
  Ref<Var> parameter;
  Ref<Expr> body;
  static constexpr FieldNote kFieldNotes[] = {{"parameter", {.definition = true, .scope = "body"}}};
  static constexpr Syntax kSyntax{"closure[$captures] $parameter => $body", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Closure, "fun.closed.Closure", Expr);
};
struct Captured {
  std::size_t index;
  static constexpr Syntax kSyntax{"env[$index]"};
  REFLIR_DECLARE_NODE(Captured, "fun.closed.Captured", Expr);
};
REFLIR_REGISTER_NODES(Num, Var, Add, If, Let, Lambda, Apply, Closure, Captured);

template <class... Atoms>
Language WithOperands(const Language& language) {
  return language.Only<Add, Atoms...>("a, b")
      .template Only<Apply, Atoms...>("function, argument")
      .template Only<If, Atoms...>("test");
}
const Language kSource = Language::Of<Expr>();
const Language kNormal = WithOperands<Var, Num>(kSource.Named("normal"));
const Language kClosed =
    WithOperands<Var, Num, Captured>(kNormal.Named("closed").Without<Lambda>().With<Closure, Captured>());

/// Simple types, by unification.
class Inference {
 public:
  using Type = std::size_t;
  static constexpr Type kInt = 0;

  Type Run(const Ref<Expr>& root) {
    return Find(Fold<Type>(
        root, [](const Num& /*num*/, auto& /*infer*/) { return kInt; },
        [&](const Ref<Var>& var, auto& /*infer*/) { return variables_.at(var); },
        [&](const Add& add, auto& infer) {
          Unify(infer(add.a), kInt);
          return Unify(infer(add.b), kInt);
        },
        [&](const If& branch, auto& infer) {
          Unify(infer(branch.test), kInt);
          return Unify(infer(branch.then), infer(branch.otherwise));
        },
        [&](const Let& let, auto& infer) {
          variables_[let.var] = infer(let.value);
          return infer(let.body);
        },
        [&](const Lambda& lambda, auto& infer) {
          const Type parameter = variables_[lambda.parameter] = New();
          return New(parameter, infer(lambda.body));
        },
        [&](const Apply& apply, auto& infer) {
          const Type result = New();
          Unify(infer(apply.function), New(infer(apply.argument), result));
          return result;
        }));
  }

 private:
  static constexpr Type kNone = SIZE_MAX;
  struct Term {
    Type same_as, from, to;
  };

  Type New(Type from = kNone, Type to = kNone) { return terms_.emplace_back(Term{terms_.size(), from, to}).same_as; }
  Type Find(Type type) {
    while (terms_[type].same_as != type) type = terms_[type].same_as = terms_[terms_[type].same_as].same_as;
    return type;
  }
  bool Occurs(Type open, Type type) {
    type = Find(type);
    return type == open ||
           (terms_[type].from != kNone && (Occurs(open, terms_[type].from) || Occurs(open, terms_[type].to)));
  }
  Type Unify(Type a, Type b) {
    a = Find(a);
    b = Find(b);
    if (b != kInt && terms_[b].from == kNone) std::swap(a, b);
    if (a == b) return a;
    if (a != kInt && terms_[a].from == kNone && !Occurs(a, b)) return terms_[a].same_as = b;
    if (terms_[a].from == kNone || terms_[b].from == kNone) throw TypeError("the types do not agree");
    Unify(terms_[a].from, terms_[b].from);
    Unify(terms_[a].to, terms_[b].to);
    return a;
  }

  std::vector<Term> terms_{{kInt, kNone, kNone}};
  std::unordered_map<Ref<Var>, Type> variables_;
};

Ref<Expr> Normalize(const Ref<Expr>& root) {
  std::vector<std::pair<Ref<Var>, Ref<Expr>>> pending;
  const auto named = [&](const Ref<Expr>& value) -> Ref<Expr> {
    return value.as<Var>() || value.as<Num>() ? value : pending.emplace_back(Make<Var>("t"), value).first;
  };
  const auto enclosed = [&](Ref<Expr> result, std::size_t first) {
    for (; pending.size() > first; pending.pop_back())
      result = Make<Let>(pending.back().first, pending.back().second, result);
    return result;
  };
  const auto block = [&](const Ref<Expr>& body, Lowerer& lower) {
    const std::size_t first = pending.size();
    return enclosed(lower(body), first);
  };
  return enclosed(
      Lower<Expr>(
          root, [&](const Expr& /*any*/, Lowerer& lower) { return named(lower.Twin()); },
          [&](const Let& let, Lowerer& lower) {
            lower.Map(let.var, lower(let.value));
            return lower(let.body);
          },
          [&](const Lambda& lambda, Lowerer& lower) {
            return named(lower.Twin({{"body", block(lambda.body, lower)}}));
          },
          [&](const If& own, Lowerer& lower) {
            return named(lower.Twin({{"then", block(own.then, lower)}, {"otherwise", block(own.otherwise, lower)}}));
          }),
      0);
}

Ref<Expr> ConvertClosures(const Ref<Expr>& root) {
  const FreeVariableSets free(root);
  return Lower<Expr>(root, {.from = kNormal, .to = kClosed}, [&](const Ref<Lambda>& lambda, Lowerer& lower) {
    const std::vector<ObjectRef> outer = free.Of(lambda);
    const std::vector<Ref<Expr>> captures = lower(outer);
    for (std::size_t i = 0; i < outer.size(); ++i) lower.Map(outer[i], Make<Captured>(i));
    const Ref<Expr> body = lower(lambda->body);
    for (std::size_t i = 0; i < outer.size(); ++i) lower.Map(outer[i], captures[i]);
    return Make<Closure>(captures, lambda->parameter, body);
  });
}

struct Frame;
struct Value {
  std::uint32_t number = 0;
  Ref<Expr> code{};
  std::shared_ptr<const Frame> frame{};
};
struct Frame {
  std::vector<Value> captures{};
  std::map<const Object*, Value> variables{};
};

/// A Lambda keeps all variables around it, and a Closure only its captures.
std::uint32_t Evaluate(const Ref<Expr>& root) {
  Frame now;
  const auto call = [&](const Value& function, const Value& argument, Folder<Value>& run) {
    const Frame caller = std::exchange(now, *function.frame);
    now.variables[GetAttr(function.code, "parameter").object()] = argument;
    Value result = run(GetAttr(function.code, "body").cast<ObjectRef>());
    now = caller;
    return result;
  };
  return Fold<Value>(
             root, [](const Num& num, auto& /*run*/) { return Value{num.value}; },
             [&](const Ref<Var>& var, auto& /*run*/) { return now.variables.at(var.get()); },
             [&](const Captured& own, auto& /*run*/) { return now.captures.at(own.index); },
             [](const Add& add, auto& run) { return Value{run(add.a).number + run(add.b).number}; },
             [](const If& own, auto& run) { return run(run(own.test).number != 0 ? own.then : own.otherwise); },
             [&](const Let& let, auto& run) {
               now.variables[let.var.get()] = run(let.value);
               return run(let.body);
             },
             [&](const Ref<Lambda>& own, auto& /*run*/) {
               return Value{0, own, std::make_shared<Frame>(now)};
             },
             [](const Ref<Closure>& own, auto& run) {
               return Value{0, own, std::make_shared<Frame>(Frame{run(own->captures)})};
             },
             [&](const Apply& own, auto& run) { return call(run(own.function), run(own.argument), run); })
      .number;
}

TEST_CASE("the stages of a small program") {
  const Ref<Expr> source = ParseText<Expr>("let k = 1 + 2 in (fn x => fn y => x + y + k)(3)(4)", {.source = "in"});
  CHECK(Inference().Run(source) == Inference::kInt);
  CHECK_ERROR(TypeError, Inference().Run(ParseText<Expr>("fn f => f(f)")), "do not agree");
  const Ref<Expr> closed = ConvertClosures(Normalize(source));
  CHECK(ToText(closed) ==
        "let t = 1 + 2 in let t = closure[t] x => let t = closure[env[0], x] y => let t = env[1] + y in "
        "let t = t + env[0] in t in t in let t = t(3) in let t = t(4) in t");
  CHECK((Evaluate(source) == 10 && Evaluate(closed) == 10));
}

TEST_CASE("a language says what may appear at its stage") {
  const Ref<Expr> source = ParseText<Expr>("(fn x => x)(1 + 2)", {.source = "in"});
  CHECK((kSource.Diagnose(source).empty() && kSource.Has(TypeInfoOf<Lambda>()) &&
         !kSource.Allows(TypeInfoOf<Closure>())));
  CHECK_ERROR(DiagnosticError, throw DiagnosticError(kClosed.Diagnose(source)),
              "in:1:2: error: the language 'closed' has no fun.Lambda",
              "in:1:13: error: in the language 'closed', fun.Apply.argument may hold only fun.Var, fun.Num, "
              "fun.closed.Captured, but has a fun.Add");
  CHECK_ERROR(TypeError, Lower<Expr>(source, {.from = kNormal, .to = kClosed}), "needs a case for fun.Lambda");
  const auto forgets_the_body = [](const Lambda& own, Lowerer& /*lower*/) {
    return Make(Closure{{}, own.parameter, own.body});
  };
  CHECK_ERROR(DiagnosticError, Lower<Expr>(ParseText<Expr>("fn x => fn y => x"), {.to = kClosed}, forgets_the_body),
              "has no fun.Lambda");
  CHECK_ERROR(AttributeError, (kSource.Only<Add, Var>("c").Diagnose(source)), "'c'");
  CHECK(Lower<Expr>(source) == source);
}

TEST_CASE("random programs keep their values, and each subterm has the free variables that it has alone") {
  int typed = 0;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    const Ref<Expr> source = Generate<Expr>(seed, {.size = static_cast<std::size_t>(5 + seed % 12),
                                                   .exclude = {"fun.closed.Closure", "fun.closed.Captured"}});
    const FreeVariableSets free(source);
    PostOrderVisit(
        source, [&](const ObjectRef& term) { CHECK(std::ranges::is_permutation(free.Of(term), FreeVariables(term))); });
    try {
      Inference().Run(source);
    } catch (const TypeError&) {
      continue;
    }
    const Ref<Expr> normal = Normalize(source);
    const Ref<Expr> closed = ConvertClosures(normal);
    CHECK((kNormal.Diagnose(normal).empty() && Diagnose(closed).empty()));
    CHECK((Evaluate(normal) == Evaluate(source) && Evaluate(closed) == Evaluate(source)));
    ++typed;
  }
  CHECK(typed > 100);
}

DEEP_TEST_CASE("at a depth of a million") {
#ifdef REFLIR_SANITIZED
  constexpr std::uint32_t kDepth = 20'000;
#else
  constexpr std::uint32_t kDepth = 1'000'000;
#endif
  // `let step = 3 in step + (step + (... (fn x => step + (... x))(1)))`, with a function at each tenth level.
  const Ref<Var> step = Make<Var>("step");
  Ref<Expr> deep = Make<Num>(0U);
  for (std::uint32_t i = 0; i < kDepth / 10; ++i) {
    const Ref<Var> x = Make<Var>("x");
    deep = Make<Add>(x, deep);
    for (int j = 0; j < 7; ++j) deep = Make<Add>(step, deep);
    deep = Make<Apply>(Make<Lambda>(x, deep), Make<Num>(1U));
  }
  deep = Make<Let>(step, Make<Add>(Make<Num>(1U), Make<Num>(2U)), deep);
  OnSmallStack([&] {
    CHECK(Inference().Run(deep) == Inference::kInt);
    CHECK(Evaluate(ConvertClosures(Normalize(deep))) == kDepth / 10 * 22);
  });
}

}  // namespace test::fun
