// Two small languages, of which the second has a twin for most types of the first.
#pragma once

#include <map>
#include <optional>
#include <reflir/lower.hpp>
#include <reflir/reflir.hpp>
#include <reflir/text.hpp>
#include <variant>

namespace test::rich {

using namespace reflir;

struct Expr {
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Expr, "rich.Expr", Object);
};
struct Num {
  std::int64_t value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Num, "rich.Num", Expr);
};
struct Var {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Var, "rich.Var", Expr);
};
enum class Op : std::uint8_t { kAdd, kSub };
struct Binary {
  Op op;
  Ref<Expr> a, b;
  static constexpr Syntax kSyntax{"$a $op $b", {.precedence = 5, .spellings = "kAdd=+ kSub=-"}};
  REFLIR_DECLARE_NODE(Binary, "rich.Binary", Expr);
};
struct Negate {
  Ref<Expr> a;
  static constexpr Syntax kSyntax{"neg($a)"};
  REFLIR_DECLARE_NODE(Negate, "rich.Negate", Expr);
};
struct Let {
  Ref<Var> var;
  Ref<Expr> value, body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "body"}}};
  static constexpr Syntax kSyntax{"let $var = $value in $body", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Let, "rich.Let", Expr);
};
struct Tuple {
  std::vector<Ref<Expr>> items;
  static constexpr Syntax kSyntax{"[$items]"};
  REFLIR_DECLARE_NODE(Tuple, "rich.Tuple", Expr);
};
/// Both languages have it.
struct Unit {
  std::string name;
  REFLIR_DECLARE_NODE(Unit, "rich.Unit", Object);
};
struct Arm {
  Op op;
  Ref<Expr> value;
};
struct Bag {
  std::vector<Arm> arms{};
  std::optional<Ref<Expr>> maybe{};
  std::variant<std::int32_t, std::int64_t, Ref<Expr>> either{};
  std::map<std::string, Ref<Expr>> named{};
  Array<Op> ops{};
  Array<Ref<Expr>> array{};
  Any any{};
  Ref<Unit> unit = Make<Unit>("m");
  std::int32_t small = 0;
  REFLIR_DECLARE_NODE(Bag, "rich.Bag", Expr);
};
REFLIR_REGISTER_NODES(Num, Var, Binary, Negate, Let, Tuple, Unit, Bag);

}  // namespace test::rich

namespace test::poor {

using namespace reflir;

struct Expr {
  Span where{};
  static constexpr FieldNote kFieldNotes[] = {{"where", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Expr, "poor.Expr", Object);
};
struct Num {
  std::int64_t value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Num, "poor.Num", Expr);
};
struct Var {
  std::string name;
  int uses = 7;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Var, "poor.Var", Expr);
};
/// In another order, as are the fields below.
enum class Op : std::uint16_t { kMul, kSub, kAdd };
struct Binary {
  Ref<Expr> b, a;
  Op op;
  static constexpr Syntax kSyntax{"$a $op $b", {.precedence = 5, .spellings = "kAdd=+ kSub=- kMul=*"}};
  REFLIR_DECLARE_NODE(Binary, "poor.Binary", Expr);
};
struct Let {
  Ref<Var> var;
  Ref<Expr> value, body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "body"}}};
  static constexpr Syntax kSyntax{"let $var = $value in $body", {.precedence = 1}};
  REFLIR_DECLARE_NODE(Let, "poor.Let", Expr);
};
struct Tuple {
  std::vector<Ref<Expr>> items;
  static constexpr Syntax kSyntax{"[$items]"};
  REFLIR_DECLARE_NODE(Tuple, "poor.Tuple", Expr);
};
struct Arm {
  Ref<Expr> value;
  Op op;
};
struct Bag {
  std::vector<Arm> arms{};
  std::optional<Ref<Expr>> maybe{};
  std::variant<std::int32_t, std::int64_t, Ref<Expr>> either{};
  Map<String, Ref<Expr>> named{};
  std::vector<Op> ops{};
  std::vector<Ref<Expr>> array{};
  Any any{};
  Ref<rich::Unit> unit{};
  std::int8_t small = 0;
  REFLIR_DECLARE_NODE(Bag, "poor.Bag", Expr);
};
REFLIR_REGISTER_NODES(Num, Var, Binary, Let, Tuple, Bag);

inline constexpr auto kNegate = [](const rich::Negate& negate, Lowerer& lower) {
  return Make<Binary>(lower(negate.a), Make<Num>(0), Op::kSub);
};

inline Ref<rich::Expr> Parse(std::string_view text) { return ParseText<rich::Expr>(text, {.source = "in"}); }

}  // namespace test::poor
