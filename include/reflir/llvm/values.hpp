// The tokens, types and values of LLVM IR.
#pragma once

#include <bit>
#include <cstdint>
#include <reflir/declare.hpp>
#include <reflir/text/custom.hpp>
#include <reflir/text/lexicon.hpp>
#include <string>
#include <vector>

namespace reflir::llvm_ir {

/// The base of all node types in this language. It has the span, and the lexicon that makes their text LLVM's.
struct Located {
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  static constexpr TokenKind kTokens[] = {{"bits", "0x[0-9A-F]{16}"}};
  // LLVM truncates long local names, so their length is limited here. Labels and values share one namespace, in which
  // no name may shadow another.
  static constexpr Lexicon kLexicon{.line_comment = ";",
                                    .name = "[-A-Za-z$._][-A-Za-z$._0-9]{0,63}",
                                    .real = R"(-?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?)",
                                    .tokens = kTokens,
                                    .escapes = Escapes::kHex,
                                    .keywords = Keywords::kWhereTheyFit,
                                    .parentheses = false,
                                    .generic_forms = false,
                                    .shadowing = false};
  REFLIR_DECLARE_NODE(Located, "llvm.Located", Object);
};

/// The base of LLVM's types.
struct Type {
  REFLIR_DECLARE_NODE(Type, "llvm.Type", Located);
};
/// A type that is one word. `kVariadic` is the `...` that ends a list of parameters.
struct Scalar {
  /// The type, named as in LLVM.
  enum class Kind : std::uint8_t { kVoid, kI1, kI8, kI16, kI32, kI64, kI128, kFloat, kDouble, kPtr, kVariadic };
  Kind kind;
  static constexpr Syntax kSyntax{"$kind",
                                  {.spellings = "kVoid=void kI1=i1 kI8=i8 kI16=i16 kI32=i32 kI64=i64 kI128=i128 "
                                                "kFloat=float kDouble=double kPtr=ptr kVariadic=..."}};
  REFLIR_DECLARE_NODE(Scalar, "llvm.Scalar", Type);
};
/// `[4 x i8]`
struct ArrayType {
  std::uint64_t size;
  Ref<Type> element;
  static constexpr Syntax kSyntax{"[$size x $element]"};
  REFLIR_DECLARE_NODE(ArrayType, "llvm.ArrayType", Type);
};
/// `{i64, ptr}`
struct StructType {
  std::vector<Ref<Type>> members;
  static constexpr Syntax kSyntax{R"({$members*", "})"};
  REFLIR_DECLARE_NODE(StructType, "llvm.StructType", Type);
};
/// `i32 (ptr, ...)`, which a call of a variadic function needs in place of its result's type.
struct FunctionType {
  Ref<Type> result;
  std::vector<Ref<Type>> parameters;
  static constexpr Syntax kSyntax{R"($result ($parameters*", "))"};
  REFLIR_DECLARE_NODE(FunctionType, "llvm.FunctionType", Type);
};

/// Makes a scalar type, as in `TypeOf(Scalar::Kind::kI64)`.
[[nodiscard]] inline Ref<Type> TypeOf(Scalar::Kind kind) { return Make<Scalar>(kind); }

/// The base of operands.
struct Value {
  REFLIR_DECLARE_NODE(Value, "llvm.Value", Located);
};
/// A parameter or the result of an instruction. Its name is only a hint, which the printer makes valid and unique.
struct Local {
  std::string name = "t";
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"%$name"};
  REFLIR_DECLARE_NODE(Local, "llvm.Local", Value);
};
/// The address of a function or a global variable. The linker sees its name, so the printer keeps the name unchanged,
/// in quotes if necessary.
struct Global {
  std::string name;
  REFLIR_DECLARE_NODE(Global, "llvm.Global", Value);
};
REFLIR_REGISTER_SYNTAX(Global, {{{"@$name"}}, {{R"(@"$name")"}}});

/// An integer of any width.
struct Int {
  std::int64_t value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Int, "llvm.Int", Value);
};
/// An `i1`.
struct Bool {
  bool value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Bool, "llvm.Bool", Value);
};
/// A finite floating-point constant. If it is used as a `float`, that type must represent it exactly.
struct Float {
  double value;
  static constexpr Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Float, "llvm.Float", Value);
};
/// The bits of a double, which is how LLVM spells an infinity or a NaN of either type.
struct FloatBits {
  std::string spelling;
  static constexpr Syntax kSyntax{"$spelling", {.token = "bits"}};
  REFLIR_DECLARE_NODE(FloatBits, "llvm.FloatBits", Value);
};

/// Makes a floating-point constant: a Float for a finite number, and a FloatBits for an infinity or a NaN.
[[nodiscard]] inline Ref<Value> FloatOf(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  if ((bits >> 52 & 0x7FF) != 0x7FF) return Make<Float>(value);
  std::string spelling = "0x";
  for (int shift = 60; shift >= 0; shift -= 4) spelling += "0123456789ABCDEF"[bits >> shift & 15];
  return Make<FloatBits>(spelling);
}

/// A constant that is a keyword: `zeroinitializer`, `null`, `undef` or `poison`.
struct Special {
  /// The keyword.
  enum class Kind : std::uint8_t { kZero, kNull, kUndef, kPoison };
  Kind kind;
  static constexpr Syntax kSyntax{"$kind",
                                  {.spellings = "kZero=zeroinitializer kNull=null kUndef=undef kPoison=poison"}};
  REFLIR_DECLARE_NODE(Special, "llvm.Special", Value);
};
/// An array of `i8`, with any bytes. No NUL is added.
struct Bytes {
  std::string text;
  static constexpr Syntax kSyntax{R"(c"$text")"};
  REFLIR_DECLARE_NODE(Bytes, "llvm.Bytes", Value);
};

/// A value after its type, as in `i64 %x`.
struct Typed {
  Ref<Type> type;
  Ref<Value> value;
  static constexpr Syntax kSyntax{"$type $value"};
  REFLIR_DECLARE_NODE(Typed, "llvm.Typed", Located);
};

/// `[i64 1, i64 2]`
struct ArrayOf {
  std::vector<Ref<Typed>> items;
  static constexpr Syntax kSyntax{R"([$items*", "])"};
  REFLIR_DECLARE_NODE(ArrayOf, "llvm.ArrayOf", Value);
};
/// `{i64 1, ptr @f}`
struct StructOf {
  std::vector<Ref<Typed>> members;
  static constexpr Syntax kSyntax{R"({$members*", "})"};
  REFLIR_DECLARE_NODE(StructOf, "llvm.StructOf", Value);
};

/// The label of a block. As with a Local, its name is only a hint to the printer.
struct Label {
  std::string name = "b";
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(Label, "llvm.Label", Located);
};

REFLIR_REGISTER_NODES(Scalar, ArrayType, StructType, FunctionType, Local, Global, Int, Bool, Float, FloatBits, Special,
                      Bytes, Typed, ArrayOf, StructOf, Label);

}  // namespace reflir::llvm_ir
