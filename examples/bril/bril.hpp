// Bril, the teaching IR of Cornell's CS 6120, with its extensions for floats, memory, characters, SSA and speculation.
#pragma once

#include <reflir/declare.hpp>
#include <reflir/text/lexicon.hpp>

namespace bril {

using namespace reflir;

struct Located {
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  // Bril puts a quote between quotes with no escape, so a character keeps its spelling.
  static constexpr TokenKind kTokens[] = {{"char", "'(\\\\.|.[\x80-\xBF]*)'"}};
  static constexpr Lexicon kLexicon{.line_comment = "#",
                                    .name = "[A-Za-z_%][A-Za-z0-9_%.]*",
                                    .integer = "[-+]?[0-9]{1,19}",
                                    .real = R"([-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)",
                                    .tokens = kTokens,
                                    .string_quote = 0,
                                    .keywords = Keywords::kWhereTheyFit,
                                    .parentheses = false,
                                    .generic_forms = false};
  REFLIR_DECLARE_NODE(Located, "bril.Located", Object);
};

struct Type {
  REFLIR_DECLARE_NODE(Type, "bril.Type", Located);
};
struct Scalar {
  enum class Kind : std::uint8_t { kInt, kBool, kFloat, kChar };
  Kind kind;
  static constexpr Syntax kSyntax{"$kind", {.spellings = "kInt=int kBool=bool kFloat=float kChar=char"}};
  REFLIR_DECLARE_NODE(Scalar, "bril.Scalar", Type);
};
struct Pointer {
  Ref<Type> to;
  static constexpr Syntax kSyntax{"ptr<$to>"};
  REFLIR_DECLARE_NODE(Pointer, "bril.Pointer", Type);
};

struct Literal {
  REFLIR_DECLARE_NODE(Literal, "bril.Literal", Located);
};
struct Int {
  std::int64_t value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Int, "bril.Int", Literal);
};
struct Float {
  double value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Float, "bril.Float", Literal);
};
struct Bool {
  bool value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Bool, "bril.Bool", Literal);
};
struct Char {
  std::string spelling;
  static constexpr Syntax kSyntax{"$spelling", {.token = "char"}};
  [[nodiscard]] std::int64_t CodePoint() const {
    const std::string text = spelling.substr(1, spelling.size() - 2);
    if (text.size() == 2 && text[0] == '\\') {
      const std::size_t escape = std::string_view("0      abtnvfr").find(text[1]);
      return escape != std::string_view::npos ? static_cast<std::int64_t>(escape) : text[1];
    }
    std::int64_t code = text[0] & (text.size() == 1 ? 0x7F : 0x7F >> text.size());
    for (const char c : text.substr(1)) code = code << 6 | (c & 0x3F);
    return code;
  }
  REFLIR_DECLARE_NODE(Char, "bril.Char", Literal);
};

/// An instruction may list its variables, labels and functions in any order.
struct Operand {
  std::string name;
  REFLIR_DECLARE_NODE(Operand, "bril.Operand", Located);
};
struct Variable {
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Variable, "bril.Variable", Operand);
};
struct Target {
  static constexpr Syntax kSyntax{".$name"};
  REFLIR_DECLARE_NODE(Target, "bril.Target", Operand);
};
struct Callee {
  static constexpr Syntax kSyntax{"@$name"};
  REFLIR_DECLARE_NODE(Callee, "bril.Callee", Operand);
};

// clang-format off
enum class Op : std::uint8_t {
  kId, kAdd, kSub, kMul, kDiv, kEq, kLt, kGt, kLe, kGe, kNot, kAnd, kOr, kCall, kJmp, kBr, kRet, kPrint, kNop,
  kFadd, kFsub, kFmul, kFdiv, kFeq, kFlt, kFgt, kFle, kFge, kFloatToBits, kBitsToFloat,
  kAlloc, kFree, kStore, kLoad, kPtradd,
  kCeq, kClt, kCgt, kCle, kCge, kCharToInt, kIntToChar,
  kPhi, kSet, kGet, kUndef, kSpeculate, kCommit, kGuard,
};
// clang-format on

struct Item {
  REFLIR_DECLARE_NODE(Item, "bril.Item", Located);
};
struct Label {
  std::string name;
  static constexpr Syntax kSyntax{".$name:"};
  REFLIR_DECLARE_NODE(Label, "bril.Label", Item);
};
struct Definition {
  std::string result;
  Ref<Type> type{};
  static constexpr FieldNote kFieldNotes[] = {{"type", {.optional = true}}};
  REFLIR_DECLARE_NODE(Definition, "bril.Definition", Item);
};
struct Const {
  Ref<Literal> value;
  static constexpr Syntax kSyntax{"$result$(: $type)? = const $value;"};
  REFLIR_DECLARE_NODE(Const, "bril.Const", Definition);
};
struct Value {
  Op op;
  std::vector<Ref<Operand>> operands;
  static constexpr Syntax kSyntax{
      R"($result$(: $type)? = $op $operands*" ";)",
      {.spellings = "kId=id kAdd=add kSub=sub kMul=mul kDiv=div kEq=eq kLt=lt kGt=gt kLe=le kGe=ge kNot=not kAnd=and "
                    "kOr=or kCall=call kFadd=fadd kFsub=fsub kFmul=fmul kFdiv=fdiv kFeq=feq kFlt=flt kFgt=fgt kFle=fle "
                    "kFge=fge kFloatToBits=float2bits kBitsToFloat=bits2float kAlloc=alloc kLoad=load kPtradd=ptradd "
                    "kCeq=ceq kClt=clt kCgt=cgt kCle=cle kCge=cge kCharToInt=char2int kIntToChar=int2char kPhi=phi "
                    "kGet=get kUndef=undef"}};
  REFLIR_DECLARE_NODE(Value, "bril.Value", Definition);
};
struct Effect {
  Op op;
  std::vector<Ref<Operand>> operands;
  static constexpr Syntax kSyntax{
      R"($op $operands*" ";)",
      {.spellings = "kCall=call kJmp=jmp kBr=br kRet=ret kPrint=print kNop=nop kFree=free "
                    "kStore=store kSet=set kSpeculate=speculate kCommit=commit kGuard=guard"}};
  REFLIR_DECLARE_NODE(Effect, "bril.Effect", Item);
};

struct Parameter {
  std::string name;
  Ref<Type> type;
  static constexpr Syntax kSyntax{"$name: $type"};
  REFLIR_DECLARE_NODE(Parameter, "bril.Parameter", Located);
};
struct Function {
  std::string name;
  std::vector<Ref<Parameter>> parameters{};
  Ref<Type> result{};
  std::vector<Ref<Item>> body{};
  static constexpr FieldNote kFieldNotes[] = {{"result", {.optional = true}}};
  static constexpr Syntax kSyntax{R"(@$name$(($parameters*", "))?$(: $result)? { $body })"};
  REFLIR_DECLARE_NODE(Function, "bril.Function", Located);
};
struct Program {
  std::vector<Ref<Function>> functions;
  static constexpr Syntax kSyntax{"\n$functions"};
  REFLIR_DECLARE_NODE(Program, "bril.Program", Located);
};

REFLIR_REGISTER_NODES(Scalar, Pointer, Int, Float, Bool, Char, Variable, Target, Callee);
REFLIR_REGISTER_NODES(Label, Const, Value, Effect, Parameter, Function, Program);

}  // namespace bril
