// The instructions of LLVM IR. Each means what the LLVM Language Reference says of its keyword.
#pragma once

#include <cstdint>
#include <reflir/llvm/values.hpp>
#include <vector>

namespace reflir::llvm_ir {

/// The base of all instructions, which are the items of a Block.
struct Instruction {
  REFLIR_DECLARE_NODE(Instruction, "llvm.Instruction", Located);
};

/// An instruction that computes a value. To use the value, put the operation in an Assign.
struct Operation {
  REFLIR_DECLARE_NODE(Operation, "llvm.Operation", Instruction);
};
/// Names the result of an operation, as in `%x = add i64 %a, %b`.
struct Assign {
  Ref<Local> result;
  Ref<Operation> value;
  static constexpr FieldNote kFieldNotes[] = {
      {"result", {.definition = true, .reach = Reach::kOnwards, .stands_for = "value"}}};
  static constexpr Syntax kSyntax{"$result = $value"};
  REFLIR_DECLARE_NODE(Assign, "llvm.Assign", Instruction);
};

/// An arithmetic or logical operation, as in `add i64 %a, %b`. Integer arithmetic wraps around.
struct Binary {
  // clang-format off
  /// The opcode, named as in LLVM.
  enum class Op : std::uint8_t {
    kAdd, kSub, kMul, kSdiv, kUdiv, kSrem, kUrem, kShl, kLshr, kAshr, kAnd, kOr, kXor,
    kFadd, kFsub, kFmul, kFdiv, kFrem,
  };
  // clang-format on
  Op op;
  Ref<Type> type;
  Ref<Value> a, b;
  static constexpr Syntax kSyntax{
      "$op $type $a, $b",
      {.spellings = "kAdd=add kSub=sub kMul=mul kSdiv=sdiv kUdiv=udiv kSrem=srem kUrem=urem kShl=shl kLshr=lshr "
                    "kAshr=ashr kAnd=and kOr=or kXor=xor kFadd=fadd kFsub=fsub kFmul=fmul kFdiv=fdiv kFrem=frem"}};
  /// A division of integers may trap.
  [[nodiscard]] Effects EffectsOf() const { return {.may_fail = op >= Op::kSdiv && op <= Op::kUrem}; }
  REFLIR_DECLARE_NODE(Binary, "llvm.Binary", Operation);
};
/// `fneg double %x`
struct Negate {
  Ref<Typed> operand;
  static constexpr Syntax kSyntax{"fneg $operand"};
  REFLIR_DECLARE_NODE(Negate, "llvm.Negate", Operation);
};
/// `icmp`, for integers and pointers.
struct CompareInts {
  /// The predicate, named as in LLVM.
  enum class Op : std::uint8_t { kEq, kSlt, kSgt, kSle, kSge, kNe, kUlt, kUgt, kUle, kUge };
  Op op;
  Ref<Type> type;
  Ref<Value> a, b;
  static constexpr Syntax kSyntax{
      "icmp $op $type $a, $b",
      {.spellings = "kEq=eq kSlt=slt kSgt=sgt kSle=sle kSge=sge kNe=ne kUlt=ult kUgt=ugt kUle=ule kUge=uge"}};
  REFLIR_DECLARE_NODE(CompareInts, "llvm.CompareInts", Operation);
};
/// `fcmp`. With a NaN, an ordered comparison is false and an unordered one is true.
struct CompareFloats {
  /// The predicate, named as in LLVM.
  enum class Op : std::uint8_t { kOeq, kOlt, kOgt, kOle, kOge, kOne, kOrd, kUeq, kUlt, kUgt, kUle, kUge, kUne, kUno };
  Op op;
  Ref<Type> type;
  Ref<Value> a, b;
  static constexpr Syntax kSyntax{"fcmp $op $type $a, $b",
                                  {.spellings = "kOeq=oeq kOlt=olt kOgt=ogt kOle=ole kOge=oge kOne=one kOrd=ord "
                                                "kUeq=ueq kUlt=ult kUgt=ugt kUle=ule kUge=uge kUne=une kUno=uno"}};
  REFLIR_DECLARE_NODE(CompareFloats, "llvm.CompareFloats", Operation);
};
/// `zext i32 %x to i64`
struct Cast {
  // clang-format off
  /// The opcode, named as in LLVM.
  enum class Op : std::uint8_t {
    kTrunc, kZext, kSext, kFptrunc, kFpext, kFptoui, kFptosi, kUitofp, kSitofp, kPtrtoint, kInttoptr, kBitcast,
  };
  // clang-format on
  Op op;
  Ref<Typed> operand;
  Ref<Type> type;
  static constexpr Syntax kSyntax{
      "$op $operand to $type",
      {.spellings = "kTrunc=trunc kZext=zext kSext=sext kFptrunc=fptrunc kFpext=fpext kFptoui=fptoui kFptosi=fptosi "
                    "kUitofp=uitofp kSitofp=sitofp kPtrtoint=ptrtoint kInttoptr=inttoptr kBitcast=bitcast"}};
  REFLIR_DECLARE_NODE(Cast, "llvm.Cast", Operation);
};
/// `select i1 %c, i64 %a, i64 %b`
struct Select {
  Ref<Value> test;
  Ref<Typed> then, otherwise;
  static constexpr Syntax kSyntax{"select i1 $test, $then, $otherwise"};
  REFLIR_DECLARE_NODE(Select, "llvm.Select", Operation);
};
/// `extractvalue`, which reads a member of a struct or an array that is held as a value.
struct Extract {
  Ref<Typed> aggregate;
  std::vector<std::uint32_t> indices;
  static constexpr Syntax kSyntax{R"(extractvalue $aggregate, $indices+", ")"};
  REFLIR_DECLARE_NODE(Extract, "llvm.Extract", Operation);
};
/// `insertvalue`, which gives a copy of a struct or an array with one member replaced.
struct Insert {
  Ref<Typed> aggregate, member;
  std::vector<std::uint32_t> indices;
  static constexpr Syntax kSyntax{R"(insertvalue $aggregate, $member, $indices+", ")"};
  REFLIR_DECLARE_NODE(Insert, "llvm.Insert", Operation);
};

/// `alloca`, which reserves memory on the stack. If it is in the entry block, LLVM turns that memory into SSA values
/// where it can.
struct Alloca {
  Ref<Type> type;
  Ref<Typed> count{};
  static constexpr FieldNote kFieldNotes[] = {{"count", {.optional = true}}};
  static constexpr Syntax kSyntax{"alloca $type$(, $count)?"};
  /// Each allocation gives a different address, so two cannot be merged.
  static Effects EffectsOf() { return {.allocates = true}; }
  REFLIR_DECLARE_NODE(Alloca, "llvm.Alloca", Operation);
};
/// `load i64, ptr %p`
struct Load {
  Ref<Type> type;
  Ref<Value> address;
  static constexpr Syntax kSyntax{"load $type, ptr $address"};
  /// The address may be invalid.
  static Effects EffectsOf() { return {.reads = true, .may_fail = true}; }
  REFLIR_DECLARE_NODE(Load, "llvm.Load", Operation);
};
/// `store i64 %x, ptr %p`
struct Store {
  Ref<Typed> value;
  Ref<Value> address;
  static constexpr Syntax kSyntax{"store $value, ptr $address"};
  /// The address may be invalid.
  static Effects EffectsOf() { return {.writes = true, .may_fail = true}; }
  REFLIR_DECLARE_NODE(Store, "llvm.Store", Instruction);
};
/// `getelementptr i64, ptr %p, i64 %i`
struct ElementAddress {
  Ref<Type> type;
  Ref<Value> base;
  std::vector<Ref<Typed>> indices;
  static constexpr Syntax kSyntax{R"(getelementptr $type, ptr $base, $indices+", ")"};
  REFLIR_DECLARE_NODE(ElementAddress, "llvm.ElementAddress", Operation);
};
/// `call i64 @f(i64 %x)`. `type` is the type of the result, or a FunctionType for a variadic callee.
struct Call {
  Ref<Type> type;
  Ref<Value> callee;
  std::vector<Ref<Typed>> arguments{};
  static constexpr Syntax kSyntax{R"(call $type $callee($arguments*", "))"};
  /// The callee may have any effect.
  static bool IsPure() { return false; }
  REFLIR_DECLARE_NODE(Call, "llvm.Call", Operation);
};

/// The value that a Phi gives when control comes from the block `from`.
struct Incoming {
  Ref<Value> value;
  Ref<Label> from;
  static constexpr Syntax kSyntax{"[$value, %$from]"};
  REFLIR_DECLARE_NODE(Incoming, "llvm.Incoming", Located);
};
/// `phi i64 [%a, %left], [%b, %right]`. Phis come first in their block, and have a value for each jump to it.
struct Phi {
  Ref<Type> type;
  std::vector<Ref<Incoming>> incoming;
  static constexpr Syntax kSyntax{R"(phi $type $incoming+", ")"};
  REFLIR_DECLARE_NODE(Phi, "llvm.Phi", Operation);
};

/// The base of the instructions that end a block.
struct Terminator {
  REFLIR_DECLARE_NODE(Terminator, "llvm.Terminator", Instruction);
};
/// `ret i64 %x`, or `ret void` without a value.
struct Return {
  Ref<Type> type;
  Ref<Value> value{};
  static constexpr FieldNote kFieldNotes[] = {{"value", {.optional = true}}};
  static constexpr Syntax kSyntax{"ret $type$( $value)?"};
  REFLIR_DECLARE_NODE(Return, "llvm.Return", Terminator);
};
/// `br label %b`
struct Jump {
  Ref<Label> to;
  static constexpr FieldNote kFieldNotes[] = {{"to", {.successor = true}}};
  static constexpr Syntax kSyntax{"br label %$to"};
  REFLIR_DECLARE_NODE(Jump, "llvm.Jump", Terminator);
};
/// `br i1 %c, label %a, label %b`
struct Branch {
  Ref<Value> test;
  Ref<Label> then, otherwise;
  static constexpr FieldNote kFieldNotes[] = {{"then", {.successor = true}}, {"otherwise", {.successor = true}}};
  static constexpr Syntax kSyntax{"br i1 $test, label %$then, label %$otherwise"};
  REFLIR_DECLARE_NODE(Branch, "llvm.Branch", Terminator);
};
/// The block to which a Switch goes for one constant.
struct Case {
  Ref<Typed> value;
  Ref<Label> to;
  static constexpr FieldNote kFieldNotes[] = {{"to", {.successor = true}}};
  static constexpr Syntax kSyntax{"$value, label %$to"};
  REFLIR_DECLARE_NODE(Case, "llvm.Case", Located);
};
/// `switch i64 %x, label %other [i64 0, label %zero]`
struct Switch {
  Ref<Typed> value;
  Ref<Label> otherwise;
  std::vector<Ref<Case>> cases{};
  static constexpr FieldNote kFieldNotes[] = {{"otherwise", {.successor = true}}};
  static constexpr Syntax kSyntax{R"(switch $value, label %$otherwise [$cases*" "])"};
  REFLIR_DECLARE_NODE(Switch, "llvm.Switch", Terminator);
};
/// `unreachable`, which promises that control never gets here.
struct Unreachable {
  static constexpr Syntax kSyntax{"unreachable"};
  REFLIR_DECLARE_NODE(Unreachable, "llvm.Unreachable", Terminator);
};

REFLIR_REGISTER_NODES(Assign, Binary, Negate, CompareInts, CompareFloats, Cast, Select, Extract, Insert, Alloca, Load,
                      Store, ElementAddress, Call, Incoming, Phi, Return, Jump, Branch, Case, Switch, Unreachable);

}  // namespace reflir::llvm_ir
