// A language with binders, effects and floats, and its evaluator.
#pragma once

#include <functional>
#include <map>
#include <reflir/declare.hpp>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace effects {

using reflir::FieldNote;
using reflir::Reach;
using reflir::Ref;
using reflir::Syntax;

struct Expr {
  REFLIR_DECLARE_NODE(Expr, "effects.Expr", reflir::Object);
};
using E = Ref<Expr>;

struct Real {
  double value = 0;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Real, "effects.Real", Expr);
};
struct Var {
  std::string name;
  static constexpr reflir::NodeKind kNodeKind = reflir::NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Var, "effects.Var", Expr);
};
struct Add {
  E a, b;
  static constexpr Syntax kSyntax{"$a + $b", {.precedence = 10}};
  REFLIR_DECLARE_NODE(Add, "effects.Add", Expr);
};
struct Mul {
  E a, b;
  static constexpr Syntax kSyntax{"$a * $b", {.precedence = 20}};
  REFLIR_DECLARE_NODE(Mul, "effects.Mul", Expr);
};
struct Square {
  E a;
  static constexpr Syntax kSyntax{"square($a)"};
  REFLIR_DECLARE_NODE(Square, "effects.Square", Expr);
};
/// It evaluates both, and gives the first.
struct First {
  E a, b;
  static constexpr Syntax kSyntax{"first($a, $b)"};
  REFLIR_DECLARE_NODE(First, "effects.First", Expr);
};
struct Let {
  Ref<Var> var;
  E value, body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "body"}}};
  static constexpr Syntax kSyntax{"let $var = $value in $body", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Let, "effects.Let", Expr);
};
struct Declare {
  Ref<Var> var;
  E value;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .reach = Reach::kOnwards}}};
  static constexpr Syntax kSyntax{"var($var = $value)"};
  REFLIR_DECLARE_NODE(Declare, "effects.Declare", Expr);
};
/// The value of its last item, or 0.
struct Block {
  std::vector<E> items;
  static constexpr Syntax kSyntax{"block($items)"};
  REFLIR_DECLARE_NODE(Block, "effects.Block", Expr);
};
struct Read {
  static bool IsPure() { return false; }
  static constexpr Syntax kSyntax{"read()"};
  REFLIR_DECLARE_NODE(Read, "effects.Read", Expr);
};
struct Print {
  E a;
  static bool IsPure() { return false; }
  static constexpr Syntax kSyntax{"print($a)"};
  REFLIR_DECLARE_NODE(Print, "effects.Print", Expr);
};
REFLIR_REGISTER_NODES(Real, Var, Add, Mul, Square, First, Let, Declare, Block, Read, Print);

/// Evaluates a term as a tree, from left to right. Each read gives another number.
class Evaluator {
 public:
  /// The value, and each number that was read or printed.
  static std::pair<double, std::vector<double>> Run(const E& term) {
    Evaluator evaluator;
    const double value = evaluator.Of(term, {});
    return {value, evaluator.log_};
  }

 private:
  using Scope = std::map<const reflir::Object*, double>;

  double Of(const E& term, Scope scope) {
    const auto both = [&](const E& a, const E& b) { return std::pair<double, double>{Of(a, scope), Of(b, scope)}; };
    const auto bind = [&](const Ref<Var>& var, const E& value) {
      const double number = Of(value, scope);
      return scope[var.get()] = number;
    };
    if (const Real* real = term.as<Real>()) return real->value;
    if (const Add* add = term.as<Add>()) return std::apply(std::plus(), both(add->a, add->b));
    if (const Mul* mul = term.as<Mul>()) return std::apply(std::multiplies(), both(mul->a, mul->b));
    if (const First* first = term.as<First>()) return both(first->a, first->b).first;
    if (const Declare* declare = term.as<Declare>()) return Of(declare->value, scope);
    if (term.as<Read>() != nullptr) return log_.emplace_back(0.1 + static_cast<double>(log_.size()));
    if (const Print* print = term.as<Print>()) return log_.emplace_back(Of(print->a, scope));
    if (const Square* square = term.as<Square>()) {
      const double a = Of(square->a, scope);
      return a * a;
    }
    if (const Let* let = term.as<Let>()) {
      bind(let->var, let->value);
      return Of(let->body, scope);
    }
    if (const Block* block = term.as<Block>()) {
      double last = 0;
      for (const E& item : block->items) {
        const Declare* declare = item.as<Declare>();
        last = declare != nullptr ? bind(declare->var, declare->value) : Of(item, scope);
      }
      return last;
    }
    return scope.at(term.get());
  }

  std::vector<double> log_;
};

}  // namespace effects
