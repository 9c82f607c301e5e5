// From Bril to LLVM IR. Each variable gets a slot on the stack, which LLVM's mem2reg turns into SSA values.
#pragma once

#include <reflir/flow.hpp>
#include <reflir/llvm.hpp>

#include "bril.hpp"
#include "runtime.hpp"

namespace bril::native {

namespace ll = reflir::llvm_ir;
using enum ll::Scalar::Kind;
using enum Op;
using Values = std::vector<Ref<ll::Typed>>;

inline Ref<ll::Typed> Typed(ll::Scalar::Kind kind, Ref<ll::Value> of) { return Make<ll::Typed>(TypeOf(kind), of); }
inline Ref<ll::Typed> Address(const std::string& name) { return Typed(kPtr, Make<ll::Global>(name)); }
/// One letter for each type: void, bool, char, int, float and pointer.
inline char Letter(const Ref<ll::Type>& type) { return "vb..ci..fp"[static_cast<int>(type.as<ll::Scalar>()->kind)]; }

/// One function, while it is emitted.
struct Code : Emitter<ll::Function> {
  using Emitter::Emitter;
  Map<String, Ref<ll::Typed>> slots;  ///< The address of each variable, with the type of what it holds.
  std::map<std::string, Ref<ll::Label>> labels;

  Ref<ll::Value> Define(const Ref<ll::Operation>& value, const Ref<ll::Local>& result = Make<ll::Local>()) {
    Emit(Make<ll::Assign>(result, value));
    return result;
  }
  Ref<ll::Value> Call(const Ref<ll::Type>& type, const std::string& name, const Values& arguments) {
    const auto call = Make<ll::Call>(type, Make<ll::Global>(name), arguments);
    if (Letter(type) != 'v') return Define(call);
    Emit(call);
    return nullptr;
  }
  Ref<ll::Label> Named(const std::string& name) { return labels.emplace(name, Make<ll::Label>(name)).first->second; }
  void End(const Ref<ll::Terminator>& last, const Ref<ll::Label>& next = Make<ll::Label>()) {
    Emit(last);
    Start(Make<ll::Block>(next));
  }
  Ref<ll::Typed> Slot(const std::string& name) const {
    if (!slots.contains(name)) throw ValueError("nothing gives the variable '", name, "' a type and a value");
    return slots[name];
  }
};

class Translation {
 public:
  Ref<ll::Module> Run(const Ref<Program>& program) {
    for (const Ref<Function>& one : program->functions) functions_.Set(one->name, one);
    return Lower<ll::Module>(
        program, [&](const Program& own, Lowerer& lower) { return Whole(lower(own.functions), lower); },
        [&](const Function& own, Lowerer& lower) { return Body(own, lower); },
        [](const Scalar& own, Lowerer&) {
          return TypeOf(std::array{kI64, kI1, kDouble, kI32}[static_cast<int>(own.kind)]);
        },
        [](const Pointer&, Lowerer&) { return TypeOf(kPtr); },
        [](const Char& own, Lowerer&) { return Make<ll::Int>(own.CodePoint()); },
        [&](const Label& own, Lowerer&) { code_->End(Make<ll::Jump>(code_->Named(own.name)), code_->Named(own.name)); },
        [&](const Node<Const>& own, Lowerer& lower) {
          const Ref<ll::Typed> slot = code_->Slot(own.result);
          const Int* whole = Letter(slot->type) == 'f' ? own.value.as<Int>() : nullptr;
          const Ref<ll::Value> value = whole ? ll::FloatOf(static_cast<double>(whole->value)) : lower(own.value);
          code_->Emit(Make<ll::Store>(Make<ll::Typed>(slot->type, value), slot->value));
        },
        [&](const Node<Value>& own, Lowerer& lower) {
          const Ref<ll::Typed> slot = code_->Slot(own.result);
          const Ref<ll::Value> value = Apply(own.op, own.operands, slot->type, lower);
          code_->Emit(Make<ll::Store>(Make<ll::Typed>(slot->type, value), slot->value));
        },
        [&](const Effect& own, Lowerer& lower) { Apply(own.op, own.operands, TypeOf(kVoid), lower); });
  }

 private:
  static Ref<ll::Type> ResultOf(const Function& own, Lowerer& lower) {
    return own.result ? lower(own.result) : TypeOf(kVoid);
  }

  /// A prefix keeps Bril's functions apart from those of the runtime and the C library.
  Ref<ll::Function> Body(const Function& own, Lowerer& lower) {
    ll::Function head{result_ = ResultOf(own, lower), {}, {Make<ll::Block>(Make<ll::Label>())}, ll::Linkage::kInternal};
    for (const auto& one : own.parameters)
      head.parameters.push_back(Make<ll::Typed>(lower(one->type), Make<ll::Local>()));
    Code code(Make(ll::Entity{Make<ll::Global>("bril." + own.name)}, head), lower);
    code_ = &code;
    const auto declare = [&](const std::string& name, const Ref<ll::Type>& type, const ObjectRef& place) {
      if (!code.slots.contains(name))
        code.slots.Set(name, Make<ll::Typed>(type, code.Define(Make<ll::Alloca>(type), Make<ll::Local>(name))));
      if (Letter(code.slots[name]->type) != Letter(type)) lower.Error("'", name, "' has another type above").At(place);
    };
    for (std::size_t i = 0; i < own.parameters.size(); ++i) {
      declare(own.parameters[i]->name, head.parameters[i]->type, own.parameters[i]);
      code.Emit(Make<ll::Store>(head.parameters[i], code.slots[own.parameters[i]->name]->value));
    }
    for (const Ref<Item>& item : own.body) {
      if (const auto* to = item.as<Definition>(); to && to->type) declare(to->result, lower(to->type), item);
    }
    lower(own.body);
    code.Emit(Make<ll::Return>(result_, own.result ? Make<ll::Special>(ll::Special::Kind::kZero) : nullptr));
    return code.Finish();
  }

  Ref<ll::Value> Apply(Op op, const std::vector<Ref<Operand>>& operands, const Ref<ll::Type>& type, Lowerer& lower) {
    Code& code = *code_;
    Values in;
    std::vector<Ref<ll::Label>> to;
    std::string callee, found(1, Letter(type));
    for (const Ref<Operand>& one : operands) {
      if (one.as<Target>()) to.push_back(code.Named(one->name));
      if (one.as<Callee>()) callee = one->name;
      if (const Ref<ll::Typed> slot = one.as<Variable>() ? code.Slot(one->name) : nullptr) {
        in.push_back(Make<ll::Typed>(slot->type, code.Define(Make<ll::Load>(slot->type, slot->value))));
        found += Letter(slot->type);
      }
    }
    found.append(to.size(), 'l');
    const auto checked = [&](const std::string& letters) -> Code& {
      if (letters == found) return code;
      throw ValueError("the result or the operands do not have the types that this opcode needs");
    };
    const auto two = [&]<class T>(T first, Op from, const std::string& letters) {
      const auto own =
          static_cast<typename T::Op>(static_cast<int>(first.op) + static_cast<int>(op) - static_cast<int>(from));
      return checked(letters).Define(Make<T>(own, in[0]->type, in[0]->value, in[1]->value));
    };
    const auto cast = [&](auto how, auto kinds) { return checked(kinds).Define(Make<ll::Cast>(how, in[0], type)); };
    using B = ll::Binary;
    if (op >= kAdd && op <= kMul) return two(B{}, kAdd, "iii");
    if (op >= kFadd && op <= kFdiv) return two(B{B::Op::kFadd, {}, {}, {}}, kFadd, "fff");
    if (op == kAnd || op == kOr) return two(B{B::Op::kAnd, {}, {}, {}}, kAnd, "bbb");
    if (op >= kEq && op <= kGe) return two(ll::CompareInts{}, kEq, "bii");
    if (op >= kCeq && op <= kCge) return two(ll::CompareInts{}, kCeq, "bcc");
    if (op >= kFeq && op <= kFge) return two(ll::CompareFloats{}, kFeq, "bff");
    switch (op) {
      case kId: checked({found[0], found[0]}); return in[0]->value;
      case kDiv: return checked("iii").Call(type, "divide", in);
      case kNot: return checked("bb").Define(Make<B>(B::Op::kXor, type, in[0]->value, Make<ll::Bool>(true)));
      case kFloatToBits: return cast(ll::Cast::Op::kBitcast, "if");
      case kBitsToFloat: return cast(ll::Cast::Op::kBitcast, "fi");
      case kCharToInt: return cast(ll::Cast::Op::kZext, "ic");
      case kIntToChar: return cast(ll::Cast::Op::kTrunc, "ci");
      case kAlloc: return checked("pi").Call(type, "calloc", {in[0], Typed(kI64, Make<ll::Int>(8))});
      case kFree: return checked("vp").Call(type, "free", in);
      case kLoad: return checked({found[0], 'p'}).Define(Make<ll::Load>(type, in[0]->value));
      case kPtradd: return checked("ppi").Define(Make<ll::ElementAddress>(in[1]->type, in[0]->value, Values{in[1]}));
      case kStore: checked({'v', 'p', found.back()}).Emit(Make<ll::Store>(in.at(1), in[0]->value)); break;
      case kJmp: checked("vl").End(Make<ll::Jump>(to[0])); break;
      case kBr: checked("vbll").End(Make<ll::Branch>(in[0]->value, to[0], to[1])); break;
      case kRet:
        checked(Letter(result_) == 'v' ? "v" : StrCat('v', Letter(result_)))
            .End(Make<ll::Return>(result_, in.empty() ? nullptr : in[0]->value));
        break;
      case kPrint:
        for (const Ref<ll::Typed>& one : in)
          code.Call(type, StrCat("print.", Letter(one->type)), {one, Address(one != in.back() ? "space" : "none")});
        return code.Call(type, "print.line", {});
      case kCall: {
        if (!functions_.contains(callee)) throw ValueError("there is no function @", callee);
        const Ref<ll::Type> result = ResultOf(*functions_[callee], lower);
        std::string letters(1, found[0] == 'v' ? 'v' : Letter(result));
        for (const Ref<Parameter>& one : functions_[callee]->parameters) letters += Letter(lower(one->type));
        return checked(letters).Call(result, "bril." + callee, in);
      }
      case kNop: break;
      default: throw ValueError("the extensions for SSA and speculation have no translation to LLVM IR");
    }
    return nullptr;
  }

  /// With the runtime, and a `main` that reads its arguments.
  Ref<ll::Module> Whole(std::vector<Ref<ll::Entity>> entities, Lowerer& lower) {
    if (!functions_.contains("main")) throw ValueError("the program has no function @main");
    const Values line{Typed(kI32, Make<ll::Local>("count")), Typed(kPtr, Make<ll::Local>("words"))};
    const ll::Function head{TypeOf(kI32), line, {Make<ll::Block>(Make<ll::Label>())}};
    Code code(Make(ll::Entity{Make<ll::Global>("main")}, head), lower);
    const Ref<Function> main = functions_["main"];
    code.Call(TypeOf(kVoid), "start", {line[0], Typed(kI32, Make<ll::Int>(std::ssize(main->parameters) + 1))});
    Values in;
    for (const Ref<Parameter>& one : main->parameters) {
      const Ref<ll::Type> type = lower(one->type);
      const Values word{line[1], Typed(kI64, Make<ll::Int>(std::ssize(in) + 1))};
      in.push_back(Make<ll::Typed>(type, code.Call(type, StrCat("read.", Letter(type)), word)));
    }
    code.Call(ResultOf(*main, lower), "bril.main", in);
    code.Emit(Make<ll::Return>(TypeOf(kI32), Make<ll::Int>(0)));
    entities.emplace_back(code.Finish());
    for (const Ref<ll::Entity>& one : Runtime()) entities.push_back(one);
    return Make<ll::Module>(std::move(entities));
  }

  Map<String, Ref<Function>> functions_;
  Code* code_ = nullptr;
  Ref<ll::Type> result_;  ///< Of the current function.
};

}  // namespace bril::native
