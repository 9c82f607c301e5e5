// Lox, the language of Robert Nystrom's book Crafting Interpreters.
#pragma once

#include <cstdint>
#include <reflir/declare.hpp>
#include <reflir/text/custom.hpp>
#include <reflir/text/lexicon.hpp>
#include <string>
#include <vector>

namespace lox {

using reflir::FieldNote;
using reflir::Ref;
using reflir::Syntax;

struct Located {
  reflir::Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  // Parentheses are a node, since Lox tells `(a) = 1` from `a = 1`.
  static constexpr reflir::Lexicon kLexicon{.name = "[A-Za-z_][A-Za-z0-9_]*",
                                            .integer = "",
                                            .real = R"([0-9]+(\.[0-9]+)?)",
                                            .escapes = reflir::Escapes::kNone,
                                            .multiline_strings = true,
                                            .parentheses = false,
                                            .generic_forms = false};
  REFLIR_DECLARE_NODE(Located, "lox.Located", reflir::Object);
};

struct Expr {
  REFLIR_DECLARE_NODE(Expr, "lox.Expr", Located);
};
struct Nil {
  static constexpr Syntax kSyntax{"nil"};
  REFLIR_DECLARE_NODE(Nil, "lox.Nil", Expr);
};
struct Bool {
  bool value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Bool, "lox.Bool", Expr);
};
struct Number {
  double value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Number, "lox.Number", Expr);
};
struct String {
  std::string text;
  static constexpr Syntax kSyntax{R"("$text")"};
  REFLIR_DECLARE_NODE(String, "lox.String", Expr);
};
struct This {
  static constexpr Syntax kSyntax{"this"};
  REFLIR_DECLARE_NODE(This, "lox.This", Expr);
};
struct Super {
  std::string method;
  static constexpr Syntax kSyntax{"super.$method"};
  REFLIR_DECLARE_NODE(Super, "lox.Super", Expr);
};
struct Group {
  Ref<Expr> inner;
  static constexpr Syntax kSyntax{"($inner)"};
  REFLIR_DECLARE_NODE(Group, "lox.Group", Expr);
};

/// What can be assigned to.
struct Place {
  REFLIR_DECLARE_NODE(Place, "lox.Place", Expr);
};
struct Variable {
  std::string name;
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Variable, "lox.Variable", Place);
};
struct Property {
  Ref<Expr> object;
  std::string name;
  static constexpr Syntax kSyntax{"$object.$name", {.precedence = 9}};
  REFLIR_DECLARE_NODE(Property, "lox.Property", Place);
};

struct Call {
  Ref<Expr> callee;
  std::vector<Ref<Expr>> arguments;
  static constexpr Syntax kSyntax{R"($callee($arguments*", "))", {.precedence = 9}};
  REFLIR_DECLARE_NODE(Call, "lox.Call", Expr);
};
struct Unary {
  enum class Op : std::uint8_t { kNot, kNegate };
  Op op;
  Ref<Expr> operand;
  static constexpr Syntax kSyntax{"$op$operand", {.precedence = 8, .spellings = "kNot=! kNegate=-"}};
  REFLIR_DECLARE_NODE(Unary, "lox.Unary", Expr);
};
struct Binary {
  enum class Op : std::uint8_t { kMul, kDiv, kAdd, kSub, kLt, kLe, kGt, kGe, kEq, kNe, kAnd, kOr };
  Op op;
  Ref<Expr> a, b;
  REFLIR_DECLARE_NODE(Binary, "lox.Binary", Expr);
};
REFLIR_REGISTER_SYNTAX(Binary, {{{"$a $op $b", {.precedence = 7, .spellings = "kMul=* kDiv=/"}}},
                                {{"$a $op $b", {.precedence = 6, .spellings = "kAdd=+ kSub=-"}}},
                                {{"$a $op $b", {.precedence = 5, .spellings = "kLt=< kLe=<= kGt=> kGe=>="}}},
                                {{"$a $op $b", {.precedence = 4, .spellings = "kEq=== kNe=!="}}},
                                {{"$a $op $b", {.precedence = 3, .spellings = "kAnd=and"}}},
                                {{"$a $op $b", {.precedence = 2, .spellings = "kOr=or"}}}});
struct Assign {
  Ref<Place> target;
  Ref<Expr> value;
  static constexpr Syntax kSyntax{"$target = $value",
                                  {.precedence = 1, .associativity = reflir::Associativity::kRight}};
  REFLIR_DECLARE_NODE(Assign, "lox.Assign", Expr);
};

struct Declaration {
  REFLIR_DECLARE_NODE(Declaration, "lox.Declaration", Located);
};
struct Var {
  std::string name;
  Ref<Expr> value{};
  static constexpr FieldNote kFieldNotes[] = {{"value", {.optional = true}}};
  static constexpr Syntax kSyntax{"var $name$( = $value)?;"};
  REFLIR_DECLARE_NODE(Var, "lox.Var", Declaration);
};
struct Function {
  std::string name;
  std::vector<std::string> parameters;
  std::vector<Ref<Declaration>> body;
  static constexpr Syntax kSyntax{R"($name($parameters*", ") { $body })"};
  REFLIR_DECLARE_NODE(Function, "lox.Function", Located);
};
struct Fun {
  Ref<Function> function;
  static constexpr Syntax kSyntax{"fun $function"};
  REFLIR_DECLARE_NODE(Fun, "lox.Fun", Declaration);
};
struct Class {
  std::string name;
  Ref<Variable> parent{};
  std::vector<Ref<Function>> methods{};
  static constexpr FieldNote kFieldNotes[] = {{"parent", {.optional = true}}};
  static constexpr Syntax kSyntax{"class $name$( < $parent)? { $methods }"};
  REFLIR_DECLARE_NODE(Class, "lox.Class", Declaration);
};

/// The body of a branch or a loop can be one of these, and no other declaration.
struct Statement {
  REFLIR_DECLARE_NODE(Statement, "lox.Statement", Declaration);
};
struct Evaluate {
  Ref<Expr> value;
  static constexpr Syntax kSyntax{"$value;"};
  REFLIR_DECLARE_NODE(Evaluate, "lox.Evaluate", Statement);
};
struct Print {
  Ref<Expr> value;
  static constexpr Syntax kSyntax{"print $value;"};
  REFLIR_DECLARE_NODE(Print, "lox.Print", Statement);
};
struct Return {
  Ref<Expr> value{};
  static constexpr FieldNote kFieldNotes[] = {{"value", {.optional = true}}};
  static constexpr Syntax kSyntax{"return$( $value)?;"};
  REFLIR_DECLARE_NODE(Return, "lox.Return", Statement);
};
struct Block {
  std::vector<Ref<Declaration>> body;
  static constexpr Syntax kSyntax{"{ $body }"};
  REFLIR_DECLARE_NODE(Block, "lox.Block", Statement);
};
struct If {
  Ref<Expr> test;
  Ref<Statement> then;
  Ref<Statement> otherwise{};
  static constexpr FieldNote kFieldNotes[] = {{"otherwise", {.optional = true}}};
  static constexpr Syntax kSyntax{"if ($test) $then$( else $otherwise)?"};
  REFLIR_DECLARE_NODE(If, "lox.If", Statement);
};
struct While {
  Ref<Expr> test;
  Ref<Statement> body;
  static constexpr Syntax kSyntax{"while ($test) $body"};
  REFLIR_DECLARE_NODE(While, "lox.While", Statement);
};
struct For {
  Ref<Var> variable{};
  Ref<Expr> start{}, test{}, step{};
  Ref<Statement> body{};
  static constexpr FieldNote kFieldNotes[] = {{"variable", {.optional = true}},
                                              {"start", {.optional = true}},
                                              {"test", {.optional = true}},
                                              {"step", {.optional = true}}};
  REFLIR_DECLARE_NODE(For, "lox.For", Statement);
};
REFLIR_REGISTER_SYNTAX(For, {{{"for ($variable$( $test)?;$( $step)?) $body"}},
                             {{"for ($($start)?;$( $test)?;$( $step)?) $body"}}});

struct Program {
  std::vector<Ref<Declaration>> body;
  static constexpr Syntax kSyntax{"\n$body"};
  REFLIR_DECLARE_NODE(Program, "lox.Program", Located);
};

REFLIR_REGISTER_NODES(Nil, Bool, Number, String, This, Super, Group, Variable, Property, Call, Unary, Binary, Assign);
REFLIR_REGISTER_NODES(Var, Function, Fun, Class, Evaluate, Print, Return, Block, If, While, For, Program);

}  // namespace lox
