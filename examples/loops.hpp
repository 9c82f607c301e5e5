// A loop language. Its scopes and its text follow from these declarations.
#pragma once

#include <cstdint>
#include <reflir/declare.hpp>
#include <string>
#include <vector>

namespace loops {

using reflir::FieldNote;
using reflir::Ref;
using reflir::Syntax;

struct Located {
  reflir::Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Located, "loops.Located", reflir::Object);
};
struct Expr {
  REFLIR_DECLARE_NODE(Expr, "loops.Expr", Located);
};
struct Stmt {
  REFLIR_DECLARE_NODE(Stmt, "loops.Stmt", Located);
};
using Body = std::vector<Ref<Stmt>>;

struct Var {
  std::string name;
  static constexpr reflir::NodeKind kNodeKind = reflir::NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Var, "loops.Var", Expr);
};
struct Int {
  std::int64_t value = 0;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Int, "loops.Int", Expr);
};
struct Less {
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"$a < $b", {.precedence = 5, .associativity = reflir::Associativity::kNone}};
  REFLIR_DECLARE_NODE(Less, "loops.Less", Expr);
};
struct Add {
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"$a + $b", {.precedence = 10}};
  REFLIR_DECLARE_NODE(Add, "loops.Add", Expr);
};
struct Sub {
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"$a - $b", {.precedence = 10}};
  REFLIR_DECLARE_NODE(Sub, "loops.Sub", Expr);
};
struct Mul {
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"$a * $b", {.precedence = 20}};
  REFLIR_DECLARE_NODE(Mul, "loops.Mul", Expr);
};
struct Min {
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"min($a, $b)"};
  REFLIR_DECLARE_NODE(Min, "loops.Min", Expr);
};
struct Load {
  Ref<Var> buffer;
  std::vector<Ref<Expr>> index;
  static constexpr Syntax kSyntax{"$buffer[$index]"};
  REFLIR_DECLARE_NODE(Load, "loops.Load", Expr);
};
struct Let {
  Ref<Var> var;
  Ref<Expr> value, body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "body"}}};
  static constexpr Syntax kSyntax{"let $var = $value in $body", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Let, "loops.Let", Expr);
};

struct Store {
  Ref<Var> buffer;
  std::vector<Ref<Expr>> index;
  Ref<Expr> value;
  static constexpr Syntax kSyntax{"$buffer[$index] = $value;"};
  REFLIR_DECLARE_NODE(Store, "loops.Store", Stmt);
};
struct Block {
  Body body;
  static constexpr Syntax kSyntax{"{ $body }"};
  REFLIR_DECLARE_NODE(Block, "loops.Block", Stmt);
};
struct If {
  Ref<Expr> test;
  Body then;
  Body otherwise{};
  static constexpr Syntax kSyntax{"if $test { $then } $(else { $otherwise })?"};
  REFLIR_DECLARE_NODE(If, "loops.If", Stmt);
};
struct For {
  Ref<Var> var;
  Ref<Expr> begin, end;
  Body body;
  bool parallel = false;  // The syntax has no place for it.
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "body"}}};
  static constexpr Syntax kSyntax{"for $var in $begin..$end { $body }"};
  void Verify(reflir::Diagnostics& diagnostics) const {
    const Int* from = begin.as<Int>();
    const Int* to = end.as<Int>();
    if (from != nullptr && to != nullptr && to->value < from->value) diagnostics.Error("this loop runs backwards");
  }
  REFLIR_DECLARE_NODE(For, "loops.For", Stmt);
};
struct Func {
  std::string name;
  std::vector<Ref<Var>> params;
  Body body;
  static constexpr FieldNote kFieldNotes[] = {{"params", {.definition = true}}};
  static constexpr Syntax kSyntax{"func $name($params) { $body }"};
  REFLIR_DECLARE_NODE(Func, "loops.Func", Located);
};

REFLIR_REGISTER_NODES(Var, Int, Less, Add, Sub, Mul, Min, Load, Let, Store, Block, If, For, Func);

}  // namespace loops
