// The passes that any IR in SSA form can have. See docs/guides/ssa.md.
#pragma once

#include <cstdint>
#include <memory>
#include <reflir/flow/dataflow.hpp>
#include <reflir/flow/instruction_set.hpp>
#include <reflir/pass/basic_pass.hpp>
#include <reflir/rewrite/mutate.hpp>
#include <reflir/rewrite/splice.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {

/// The limits of StockPasses::Inline. Sizes are numbers of instructions.
struct InlineOptions {
  std::size_t max_callee = 100;
  /// Nothing more is inlined into a function once it has grown by this many instructions.
  std::size_t max_growth = 2000;
  /// How often a function that calls itself is inlined into itself, while it is small enough.
  std::size_t max_recursion = 0;
};

namespace detail::flow {

/// The Python package passes these as numbers, so their order must not change.
enum class Stock : std::uint8_t {
  kIntoSsa,
  kOutOfSsa,
  kRemoveDeadCode,
  kPropagateConstants,
  kNumberValues,
  kHoistInvariants,
  kSink,
  kRotateLoops,
  kDuplicateTails,
  kCleanBlocks,
  kOrderBlocks,
};

using SharedHooks = std::shared_ptr<const Hooks>;

REFLIR_API AnyPass StockPass(Stock which, const SharedHooks& hooks, std::size_t max_size = 0);
REFLIR_API AnyPass PeepholePass(std::string name, std::vector<Rule> rules, RewriteOptions options,
                                const SharedHooks& hooks);
REFLIR_API AnyPass InlinePass(const TypeInfo& function, InlineOptions options, const SharedHooks& hooks);

}  // namespace detail::flow

/// Makes the standard passes for a Function, which is any node type with a region.
///
///     const StockPasses<Function> stock(instruction_set);
///     const Ref<Function> optimised = RunPasses(function, {stock.NumberValues(), stock.RemoveDeadCode()}).root;
///
/// The passes also work on inner regions, and they drop unreachable blocks. All but IntoSsa and OrderBlocks throw a
/// DiagnosticError unless the function is in SSA form. The hooks that each one names are those of the InstructionSet.
///
/// No pass moves or drops an instruction that has an effect, except for a repeat that must give the same results as the
/// first.
template <class Function>
class StockPasses {
  using Pass = BasicPass<Function>;
  using enum detail::flow::Stock;

 public:
  template <class Instruction, class Value, class Label>
  explicit StockPasses(const InstructionSet<Instruction, Value, Label>& set)
      : hooks_(std::make_shared<const detail::flow::Hooks>(detail::flow::Erased(set))) {}

  /// Converts to SSA form. Each definition gets a variable of its own, and blocks get the parameters that this
  /// requires. It needs `undefined` if a variable may be used before it is assigned.
  [[nodiscard]] Pass IntoSsa() const { return Of(kIntoSsa); }
  /// Converts out of SSA form, by replacing the parameters of blocks with assignments and as few copies as it can. It
  /// needs `copy` and `jump`.
  [[nodiscard]] Pass OutOfSsa() const { return Of(kOutOfSsa); }
  /// Removes the instructions and block parameters whose values nothing needs, even if they use each other in a cycle.
  [[nodiscard]] Pass RemoveDeadCode() const { return Of(kRemoveDeadCode); }
  /// Runs sparse conditional constant propagation. It needs `fold` and `constant`, and to decide branches also `taken`
  /// and `jump`.
  [[nodiscard]] Pass PropagateConstants() const { return Of(kPropagateConstants); }
  /// Runs value numbering: replaces an instruction by an equal one that dominates it, provided that nothing has since
  /// written the memory that it reads. It removes copies if `is_copy` is set, and uses `commutes` if that is.
  [[nodiscard]] Pass NumberValues() const { return Of(kNumberValues); }
  /// Moves loop-invariant instructions to just before their loop. It needs `jump`, and uses `is_loop` if that is set.
  [[nodiscard]] Pass HoistInvariants() const { return Of(kHoistInvariants); }
  /// Moves each pure instruction down to the branch that needs it, but never into a loop.
  [[nodiscard]] Pass Sink() const { return Of(kSink); }
  /// Turns a loop that tests at its top into one that tests at its bottom, with a copy of the header in front of the
  /// loop. It skips a header with more than `max_size` instructions.
  [[nodiscard]] Pass RotateLoops(std::size_t max_size = 16) const { return Of(kRotateLoops, max_size); }
  /// Replaces a jump by a copy of its target block, if that has at most `max_size` instructions.
  [[nodiscard]] Pass DuplicateTails(std::size_t max_size = 4) const { return Of(kDuplicateTails, max_size); }
  /// Simplifies the control-flow graph. It bypasses blocks that only jump, merges blocks that always run in sequence,
  /// and drops parameters that always get the same value. It uses `jump` if that is set.
  [[nodiscard]] Pass CleanBlocks() const { return Of(kCleanBlocks); }
  /// Reorders the blocks, so that the target of a jump comes directly after it where possible. Jumps in inner loops
  /// have priority, and the exits come last.
  [[nodiscard]] Pass OrderBlocks() const { return Of(kOrderBlocks); }

  /// Applies the rules to each instruction, and to the expression that its result `stands_for`. A pattern looks through
  /// an operand to the pure expression that defines it. It uses the hook `name` if that is set.
  [[nodiscard]] Pass Peephole(std::string name, std::vector<Rule> rules, RewriteOptions options = {}) const {
    return Pass(detail::flow::PeepholePass(std::move(name), std::move(rules), options, hooks_));
  }

  /// Inlines calls in all functions of a module, callees first. No function is removed. It needs `call`, `returned` and
  /// `jump`.
  template <class Module>
  [[nodiscard]] BasicPass<Module> Inline(InlineOptions options = {}) const {
    return BasicPass<Module>(detail::flow::InlinePass(TypeInfoOf<Function>(), options, hooks_));
  }

 private:
  [[nodiscard]] Pass Of(detail::flow::Stock which, std::size_t max_size = 0) const {
    return Pass(detail::flow::StockPass(which, hooks_, max_size));
  }

  detail::flow::SharedHooks hooks_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/flow/stock_passes.ipp>
#endif
