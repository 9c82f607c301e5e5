// Defines what <reflir/flow/stock_passes.hpp> declares. Each pass edits a Work; see work.hpp.
#pragma once

#include <array>
#include <reflir/flow/stock_passes.hpp>
#include <reflir/impl/flow/constants.hpp>
#include <reflir/impl/flow/dead_code.hpp>
#include <reflir/impl/flow/duplication.hpp>
#include <reflir/impl/flow/inliner.hpp>
#include <reflir/impl/flow/motion.hpp>
#include <reflir/impl/flow/numbering.hpp>
#include <reflir/impl/flow/out_of_ssa.hpp>
#include <reflir/impl/flow/peephole.hpp>
#include <reflir/impl/node/shared.hpp>

namespace reflir::detail::flow {

inline void RunStock(Stock which, Work& work, std::size_t max_size) {
  switch (which) {
    case Stock::kIntoSsa: return SsaBuilder(work).Run(true);
    case Stock::kOutOfSsa: return SsaDestroyer(work).Run();
    case Stock::kRemoveDeadCode: return DeadCode(work).Run();
    case Stock::kPropagateConstants: return ConstantPropagation(work).Run();
    case Stock::kNumberValues: return ValueNumbering(work).Run();
    case Stock::kHoistInvariants: return Hoisting(work).Run();
    case Stock::kSink: return Sink(work);
    case Stock::kRotateLoops: return Duplication(work, max_size).RotateLoops();
    case Stock::kDuplicateTails: return Duplication(work, max_size).DuplicateTails();
    case Stock::kCleanBlocks: return BlockCleaner(work).Run();
    case Stock::kOrderBlocks: return OrderBlocks(work);
  }
}

REFLIR_ENGINE AnyPass StockPass(Stock which, const SharedHooks& hooks, std::size_t max_size) {
  constexpr std::array kNames{
      "into_ssa", "out_of_ssa",   "remove_dead_code", "propagate_constants", "number_values", "hoist_invariants",
      "sink",     "rotate_loops", "duplicate_tails",  "clean_blocks",        "order_blocks"};
  return {kNames[static_cast<std::size_t>(which)], [=](const ObjectRef& function, Diagnostics& /*diagnostics*/) {
            Work work(function, *hooks, which != Stock::kIntoSsa && which != Stock::kOrderBlocks);
            RunStock(which, work, max_size);
            return Rewritten<ObjectRef>{{}, work.Finish()};
          }};
}

REFLIR_ENGINE AnyPass PeepholePass(std::string name, std::vector<Rule> rules, RewriteOptions options,
                                   const SharedHooks& hooks) {
  return {std::move(name), [=, set = Shared(new const RuleSet(std::move(rules)))](const ObjectRef& function,
                                                                                  Diagnostics& /*diagnostics*/) {
            Work work(function, *hooks, true);
            Rewritten<ObjectRef> result;
            Peephole(work, *set, result).Run(options);
            result.root = work.Finish();
            return result;
          }};
}

REFLIR_ENGINE AnyPass InlinePass(const TypeInfo& function, InlineOptions options, const SharedHooks& hooks) {
  return {"inline", [=, type = &function](const ObjectRef& module, Diagnostics& /*diagnostics*/) {
            return Rewritten<ObjectRef>{{}, Inliner(*hooks, options).Run(module, *type)};
          }};
}

}  // namespace reflir::detail::flow
