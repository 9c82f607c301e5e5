// A language whose forms get in each other's way as much as they can.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/text/custom.hpp>
#include <string>
#include <variant>
#include <vector>

namespace tricky {

using reflir::Associativity;
using reflir::FieldNote;
using reflir::Ref;
using reflir::Syntax;

struct Any {
  REFLIR_DECLARE_NODE(Any, "tricky.Any", reflir::Object);
};
struct Expr {
  REFLIR_DECLARE_NODE(Expr, "tricky.Expr", Any);
};
struct Stmt {
  REFLIR_DECLARE_NODE(Stmt, "tricky.Stmt", Any);
};
using E = Ref<Expr>;

/// Another family, with other keywords.
struct Type {
  std::string name;
  std::vector<Ref<Type>> arguments{};
  E size{};
  static constexpr FieldNote kFieldNotes[] = {{"size", {.optional = true}}};
  static constexpr Syntax kSyntax{"$name$(<$arguments>)?$([$size])?"};
  REFLIR_DECLARE_NODE(Type, "tricky.Type", reflir::Object);
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name, members and an initialiser.
#define TRICKY_NODE(Name, Parent, members, ...)         \
  struct Name {                                         \
    members;                                            \
    static constexpr Syntax kSyntax{__VA_ARGS__};       \
    REFLIR_DECLARE_NODE(Name, "tricky." #Name, Parent); \
  };                                                    \
  REFLIR_REGISTER_NODE(Name)
// NOLINTEND(bugprone-macro-parentheses)

struct Var {
  std::string name;
  Ref<Type> type{};
  static constexpr reflir::NodeKind kNodeKind = reflir::NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}, {"type", {.optional = true}}};
  static constexpr Syntax kSyntax{"$name$(: $type)?"};
  REFLIR_DECLARE_NODE(Var, "tricky.Var", Expr);
};
/// Its name counts, and each use has its width.
struct Register {
  std::string name;
  std::int32_t width = 0;
  static constexpr reflir::NodeKind kNodeKind = reflir::NodeKind::kVariable;
  static constexpr Syntax kSyntax{"%$name'$width"};
  REFLIR_DECLARE_NODE(Register, "tricky.Register", Expr);
};
struct Lambda {
  E body;
  std::vector<E> patterns;
  static constexpr FieldNote kFieldNotes[] = {{"patterns", {.definition = true}}};
  static constexpr Syntax kSyntax{"$body where $patterns", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Lambda, "tricky.Lambda", Expr);
};
struct Declare {
  Ref<Var> var;
  E value;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .reach = reflir::Reach::kOnwards}}};
  static constexpr Syntax kSyntax{"$var = $value"};
  REFLIR_DECLARE_NODE(Declare, "tricky.Declare", Stmt);
};
REFLIR_REGISTER_NODES(Type, Var, Register, Lambda, Declare);

enum class Colour : std::uint8_t { kRed, kGreen };
enum class Sign : std::uint8_t { kTimes, kOver, kOther };
using Choice = std::variant<bool, std::int32_t, std::int64_t, std::string>;
using Table = reflir::Map<E, E>;
using MaybeInt = std::optional<std::int16_t>;

TRICKY_NODE(Int, Expr, std::int64_t value, "$value");
TRICKY_NODE(Float, Expr, double value, "$value");
TRICKY_NODE(Single, Expr, float value, "$value f");
TRICKY_NODE(Bool, Expr, bool value, "$value");
TRICKY_NODE(Text, Expr, std::string value, "$value");
TRICKY_NODE(Nothing, Expr, static constexpr int kUnused = 0, "null");
TRICKY_NODE(Hash, Expr, std::string name, "#$name");
TRICKY_NODE(Pragma, Expr, Colour colour, "#tricky $colour");
TRICKY_NODE(Negate, Expr, E a, "-$a", {.precedence = 30});
TRICKY_NODE(Minus, Expr, E a; E b, "$a-$b", {.precedence = 10});
TRICKY_NODE(Decrement, Expr, E a, "$a--");
TRICKY_NODE(Power, Expr, E a; E b, "$a^$b", {.precedence = 40, .associativity = Associativity::kRight});
TRICKY_NODE(Equal, Expr, E a; E b, "$a == $b", {.precedence = 5, .associativity = Associativity::kNone});
TRICKY_NODE(Less, Expr, E a; E b, "$a<$b", {.precedence = 5});
TRICKY_NODE(Shift, Expr, E a; E b, "$a>>$b", {.precedence = 7});
TRICKY_NODE(Or, Expr, E a; E b, "$a|$b", {.precedence = 6});
TRICKY_NODE(Size, Expr, E a, "|$a|");
TRICKY_NODE(Comma, Expr, E a; E b, "$a, $b", {.precedence = 0});
TRICKY_NODE(Paint, Expr, E a; Colour colour; E b, "$a $colour $b", {.precedence = 8});
TRICKY_NODE(Apply, Expr, E a; E b, "$a $b", {.precedence = 50});
TRICKY_NODE(Call, Expr, std::string callee; std::vector<E> args, "$callee($args)");
TRICKY_NODE(Member, Expr, E a; std::uint32_t index, "$a.$index");
TRICKY_NODE(Tuple, Expr, reflir::Array<E> items, "($items)");
TRICKY_NODE(Range, Expr, E a; E b, "[$a, $b)");
TRICKY_NODE(Select, Expr, E a; E b; E c, "$a ? $b : $c", {.precedence = 3, .associativity = Associativity::kRight});
TRICKY_NODE(Cast, Expr, E a; Ref<Type> type, "$a as $type", {.precedence = 25});
TRICKY_NODE(When, Expr, E a; E b; std::optional<E> c, "if $a then $b $(else $c)?", {.precedence = 2});
TRICKY_NODE(Lookup, Expr, Table table; Choice choice; MaybeInt maybe, "lookup $table $choice $maybe");
TRICKY_NODE(Noted, Expr, E a; std::string note; reflir::Any extra, "noted $a $*");
TRICKY_NODE(Line, Expr, std::string name; E a, "line $a $*", {.label = "name"});
TRICKY_NODE(Block, Expr, std::vector<Ref<Stmt>> body, "{ $body }");
TRICKY_NODE(Evaluate, Stmt, E a, "$a");
TRICKY_NODE(Return, Stmt, std::vector<E> values, "return $values");
TRICKY_NODE(Skip, Stmt, static constexpr int kUnused = 0, ";");
#undef TRICKY_NODE

struct Scale {
  Sign sign = Sign::kTimes;
  E a, b;
  REFLIR_DECLARE_NODE(Scale, "tricky.Scale", Expr);
};
REFLIR_REGISTER_SYNTAX(Scale, {{{"$a*$b", {.precedence = 20}}, {{"sign", Sign::kTimes}}},
                               {{"$a/$b", {.precedence = 20}}, {{"sign", Sign::kOver}}}});

/// `try a`, and then `catch b` on a line of its own for each handler.
struct Try {
  E body;
  std::vector<E> handlers;
  std::int32_t lost = 0;
  REFLIR_DECLARE_NODE(Try, "tricky.Try", Expr);
};
/// Makes `catch` a keyword.
struct Catch {
  static constexpr Syntax kSyntax{"catch!"};
  REFLIR_DECLARE_NODE(Catch, "tricky.Catch", Any);
};
REFLIR_REGISTER_NODE(Catch);

inline void PrintTry(const Try& node, reflir::TextPrinter& printer) {
  printer.Text(" ");
  printer.Field("body", 60);
  printer.Cover("handlers");
  printer.Indent(1);
  for (std::size_t i = 0; i < node.handlers.size(); ++i) {
    printer.Text("\ncatch ");
    printer.Item("handlers", i, 60);
  }
  printer.Indent(-1);
  printer.Absent("catch");
}

inline void ParseTry(reflir::TextParser& parser) {
  parser.Field("body", 60);
  while (parser.Accept("catch")) parser.Item("handlers", 60);
}

REFLIR_REGISTER_SYNTAX(Try, {{.syntax = {"try", {.precedence = 2}}, .print = &PrintTry, .parse = &ParseTry}});

}  // namespace tricky
