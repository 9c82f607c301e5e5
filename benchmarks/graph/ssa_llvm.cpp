// What ssa.cpp times, in LLVM. A variable is an alloca.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>

#include <array>

#include "ssa_program.hpp"

namespace bench {
namespace {

using namespace llvm;

Function& Build(const SsaProgram& program, Module& module) {
  IRBuilder<> builder(module.getContext());
  Type* const word = builder.getInt64Ty();
  const FunctionCallee emit = module.getOrInsertFunction("emit", builder.getVoidTy(), word);
  auto* const type = FunctionType::get(builder.getVoidTy(), std::vector(SsaProgram::kInputs, word), false);
  Function& function = *Function::Create(type, Function::ExternalLinkage, "f", module);
  std::vector<BasicBlock*> blocks(program.blocks.size());
  for (BasicBlock*& block : blocks) block = BasicBlock::Create(module.getContext(), "", &function);
  builder.SetInsertPoint(blocks[0]);
  std::vector<Value*> slots(SsaProgram::kVariables);
  for (int i = SsaProgram::kInputs; i < SsaProgram::kVariables; ++i) slots[i] = builder.CreateAlloca(word);
  const auto read = [&](int i) -> Value* {
    return i < SsaProgram::kInputs ? static_cast<Value*>(function.getArg(i)) : builder.CreateLoad(word, slots[i]);
  };
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    builder.SetInsertPoint(blocks[i]);
    const auto& [steps, next, test] = program.blocks[i];
    for (const auto& [op, to, a, b] : steps) {
      constexpr std::array kOpcodes{Instruction::Add, Instruction::Sub, Instruction::Mul};
      if (op == SsaProgram::kEmit) {
        builder.CreateCall(emit, read(a));
      } else {
        builder.CreateStore(op == SsaProgram::kConstant
                                ? builder.getInt64(a)
                                : builder.CreateBinOp(kOpcodes.at(op - SsaProgram::kAdd), read(a), read(b)),
                            slots[to]);
      }
    }
    if (next.empty()) builder.CreateRetVoid();
    if (next.size() == 1) builder.CreateBr(blocks[next[0]]);
    if (next.size() == 2) builder.CreateCondBr(builder.CreateIsNull(read(test)), blocks[next[0]], blocks[next[1]]);
  }
  return function;
}

/// As `opt -passes=...` does, without reading, verifying or writing.
int RunPasses(Function& function, const char* passes) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  FunctionPassManager manager;
  cantFail(builder.parsePassPipeline(manager, passes));
  manager.run(function, functions);
  return 0;
}

int Edit(Function& function, const std::vector<Instruction*>& chosen) {
  for (Instruction* old : chosen) {
    old->replaceAllUsesWith(BinaryOperator::CreateSub(function.getArg(0), function.getArg(1), "", old));
    old->eraseFromParent();
  }
  return 0;
}

void Run(std::int64_t instructions, const std::string& shape, const std::string& operation, double seconds) {
  Require(operation == "pipeline" || operation == "verify" || operation == "edit",
          "there is no operation " + operation);
  const SsaProgram program(instructions, shape);
  Meter meter(seconds);
  for (int round = 0; round < 5 && meter.wants_more(); ++round) {
    LLVMContext context;
    Module module("m", context);
    Function& function = Build(program, module);
    if (operation == "pipeline") {
      meter.Run([&] { return RunPasses(function, "mem2reg,sccp,early-cse,loop-mssa(licm),adce,simplifycfg"); });
      continue;
    }
    RunPasses(function, "mem2reg");
    std::vector<Instruction*> chosen;
    for (BasicBlock& block : function) {
      for (Instruction& one : block) {
        if (one.isBinaryOp()) chosen.push_back(&one);
      }
    }
    std::shuffle(chosen.begin(), chosen.end(), std::mt19937(1));  // NOLINT(cert-msc51-cpp)
    chosen.resize(std::min<std::size_t>(chosen.size(), SsaProgram::kEdits));
    Require(!meter.Run([&] { return operation == "edit" ? Edit(function, chosen) : verifyFunction(function); }),
            "it is not valid");
  }
  meter.Print(instructions);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  bench::Require(args.size() == 4, "the arguments are INSTRUCTIONS few|many OPERATION SECONDS");
  bench::Run(std::stoll(args[0]), args[1], args[2], std::stod(args[3]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
