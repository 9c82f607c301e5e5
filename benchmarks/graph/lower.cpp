// Lower and Fold, beside recursive functions by hand that do the same.
#include <random>
#include <reflir/lower.hpp>
#include <reflir/reflir.hpp>

#include "harness.hpp"

namespace {

using namespace reflir;

/// Two languages with the same declarations.
#define DECLARE_LANGUAGE(space)                                                                  \
  namespace space {                                                                              \
  struct Expr {                                                                                  \
    Span span{};                                                                                 \
    static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};                    \
    REFLIR_DECLARE_NODE(Expr, #space ".Expr", Object);                                           \
  };                                                                                             \
  struct Num {                                                                                   \
    std::int64_t value;                                                                          \
    REFLIR_DECLARE_NODE(Num, #space ".Num", Expr);                                               \
  };                                                                                             \
  struct Var {                                                                                   \
    std::string name;                                                                            \
    static constexpr NodeKind kNodeKind = NodeKind::kVariable;                                   \
    REFLIR_DECLARE_NODE(Var, #space ".Var", Expr);                                               \
  };                                                                                             \
  struct Sub {                                                                                   \
    Ref<Expr> a, b;                                                                              \
    REFLIR_DECLARE_NODE(Sub, #space ".Sub", Expr);                                               \
  };                                                                                             \
  struct Let {                                                                                   \
    Ref<Var> var;                                                                                \
    Ref<Expr> value, body;                                                                       \
    static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "body"}}}; \
    REFLIR_DECLARE_NODE(Let, #space ".Let", Expr);                                               \
  };                                                                                             \
  struct Call {                                                                                  \
    std::string callee;                                                                          \
    std::vector<Ref<Expr>> arguments;                                                            \
    REFLIR_DECLARE_NODE(Call, #space ".Call", Expr);                                             \
  };                                                                                             \
  REFLIR_REGISTER_NODES(Num, Var, Sub, Let, Call);                                               \
  }

DECLARE_LANGUAGE(high)
DECLARE_LANGUAGE(low)

struct Negate {
  Ref<high::Expr> a;
  REFLIR_DECLARE_NODE(Negate, "high.Negate", high::Expr);
};
REFLIR_REGISTER_NODE(Negate);

/// Random terms with spans. A `deep` one has nearly all its nodes on one path.
class Source {
 public:
  explicit Source(bool is_deep) : is_deep_(is_deep) {}

  Ref<high::Expr> Build(std::int64_t nodes) {
    if (!is_deep_) return Tree(nodes);
    Ref<high::Expr> chain = Tree(1);
    for (std::int64_t i = 0; i < nodes; i += 4) chain = Make<high::Sub>(Here(), Tree(3), chain);
    return chain;
  }

 private:
  high::Expr Here() { return {MakeSpan(name_, ++line_)}; }

  Ref<high::Expr> Tree(std::int64_t nodes) {
    if (nodes <= 1 && (scope_.empty() || dice_() % 2 == 0)) return Make<high::Num>(Here(), std::int64_t{line_});
    if (nodes <= 1) return scope_[dice_() % scope_.size()];
    const std::uint64_t kind = dice_() % 8;
    if (nodes == 2 || kind == 0) return Make<Negate>(Here(), Tree(nodes - 1));
    Ref<high::Expr> first = Tree((nodes - 1) / 2);
    if (kind == 1) scope_.push_back(Make<high::Var>(Here(), "x"));
    Ref<high::Expr> second = Tree(nodes / 2);
    if (kind == 2) return Make<high::Call>(Here(), "f", std::vector{first, second});
    if (kind != 1) return Make<high::Sub>(Here(), first, second);
    Ref<high::Expr> let = Make<high::Let>(Here(), scope_.back(), first, second);
    scope_.pop_back();
    return let;
  }

  bool is_deep_;
  String name_ = "in";
  std::int32_t line_ = 0;
  std::mt19937_64 dice_{1};
  std::vector<Ref<high::Var>> scope_;
};

class ByHand {
 public:
  Ref<low::Expr> operator()(const Ref<high::Expr>& expr) {
    const auto here = [&] { return low::Expr{expr->span}; };
    return Match(
        expr, [&](const high::Num& num) { return Make<low::Num>(here(), num.value); },
        [&](const high::Var& var) { return Variable(expr, var); },
        [&](const high::Sub& sub) {
          return Make(here(), low::Sub{(*this)(sub.a), (*this)(sub.b)});
        },
        [&](const Negate& own) {
          return Make(here(), low::Sub{Make<low::Num>(here(), 0), (*this)(own.a)});
        },
        [&](const high::Let& let) {
          return Make(here(), low::Let{Variable(let.var, *let.var), (*this)(let.value), (*this)(let.body)});
        },
        [&](const high::Call& call) {
          std::vector<Ref<low::Expr>> arguments;
          arguments.reserve(call.arguments.size());
          for (const Ref<high::Expr>& one : call.arguments) arguments.push_back((*this)(one));
          return Make<low::Call>(here(), call.callee, std::move(arguments));
        });
  }

 private:
  Ref<low::Var> Variable(const Ref<high::Expr>& node, const high::Var& var) {
    Ref<low::Var>& known = variables_[node.get()];
    return known ? known : known = Make<low::Var>(low::Expr{node->span}, var.name);
  }

  std::unordered_map<const Object*, Ref<low::Var>> variables_;
};

Ref<low::Expr> ByLower(const Ref<high::Expr>& root) {
  return Lower<low::Expr>(
      root, [](const Negate& own, Lowerer& lower) { return Make<low::Sub>(Make<low::Num>(0), lower(own.a)); });
}

std::int64_t Sum(const Ref<high::Expr>& expr) {
  return Match(
      expr, [](const high::Num& num) { return num.value; }, [](const high::Var& /*var*/) { return std::int64_t{1}; },
      [](const high::Sub& sub) { return Sum(sub.a) - Sum(sub.b); }, [](const Negate& own) { return -Sum(own.a); },
      [](const high::Let& let) { return Sum(let.value) + Sum(let.body); },
      [](const high::Call& call) { return Sum(call.arguments[0]) + Sum(call.arguments[1]); });
}

std::int64_t Folded(const Ref<high::Expr>& root) {
  return Fold<std::int64_t>(
      root, [](const high::Num& num, auto& /*fold*/) { return num.value; },
      [](const high::Var& /*var*/, auto& /*fold*/) { return 1; },
      [](const high::Sub& sub, auto& fold) { return fold(sub.a) - fold(sub.b); },
      [](const Negate& own, auto& fold) { return -fold(own.a); },
      [](const high::Let& let, auto& fold) { return fold(let.value) + fold(let.body); },
      [](const high::Call& call, auto& fold) { return fold(call.arguments[0]) + fold(call.arguments[1]); });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  bench::Require(args.size() == 4,
                 "the arguments are tree|deep NODES lower|lower-by-hand|fold|fold-by-hand|free SECONDS");
  const std::int64_t nodes = std::stoll(args[1]);
  const Ref<high::Expr> root = Source(args[0] == "deep").Build(nodes);
  const Ref<high::Expr> sample = Source(false).Build(1000);
  bench::Require(SaveJSON(ByLower(sample)) == SaveJSON(ByHand()(sample)) && Folded(sample) == Sum(sample),
                 "the results differ");
  // A small term is too quick to time once.
  const std::int64_t repeats = std::max<std::int64_t>(1, 100'000 / nodes);
  bench::Meter meter(std::stod(args[3]));
  const auto time = [&](std::string_view name, auto work) {
    while (args[2] == name && meter.wants_more()) {
      const volatile bool is_kept = static_cast<bool>(meter.Run([&] {
        for (std::int64_t i = 1; i < repeats; ++i) static_cast<void>(static_cast<volatile bool>(work()));
        return work();
      }));
      static_cast<void>(is_kept);
    }
  };
  time("lower", [&] { return ByLower(root); });
  time("lower-by-hand", [&] { return ByHand()(root); });
  time("fold", [&] { return Folded(root); });
  time("fold-by-hand", [&] { return Sum(root); });
  time("free", [&] { return std::make_unique<FreeVariableSets>(root); });
  bench::Require(!meter.wants_more(), "there is no operation " + args[2]);
  meter.Print(nodes * repeats);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
