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

/// For StockPasses::Inline. Sizes count instructions.
struct InlineOptions {
  std::size_t max_callee = 100;
  /// Nothing more is inlined into a function that has grown by this much.
  std::size_t max_growth = 2000;
  /// How often a function that calls itself is inlined into itself, while it is small enough.
  std::size_t max_recursion = 0;
};

namespace detail::flow {

/// Python knows them by their numbers.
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

/// Makes passes over a Function, which is any type with a region. They also work on the regions inside that, and drop
/// blocks that cannot be reached. All but IntoSsa and OrderBlocks throw a DiagnosticError unless it is in SSA form.
///
/// None moves or drops an instruction that has an effect, but for a repeat that must give what the first gave.
template <class Function>
class StockPasses {
  using Pass = BasicPass<Function>;
  using enum detail::flow::Stock;

 public:
  template <class Instruction, class Value, class Label>
  explicit StockPasses(const InstructionSet<Instruction, Value, Label>& set)
      : hooks_(std::make_shared<const detail::flow::Hooks>(detail::flow::Erased(set))) {}

  /// Gives each definition a variable of its own, and blocks the parameters that then are needed. May ask `undefined`.
  [[nodiscard]] Pass IntoSsa() const { return Of(kIntoSsa); }
  /// Replaces the parameters of blocks by assignments, with few copies. Asks `copy` and `jump`.
  [[nodiscard]] Pass OutOfSsa() const { return Of(kOutOfSsa); }
  /// Drops the results and parameters that nothing needs, also in cycles.
  [[nodiscard]] Pass RemoveDeadCode() const { return Of(kRemoveDeadCode); }
  /// Sparse conditional constant propagation. Asks `fold` and `constant`, and for branches `taken` and `jump`.
  [[nodiscard]] Pass PropagateConstants() const { return Of(kPropagateConstants); }
  /// Replaces an instruction by an equal one that dominates it, if nothing has written what it reads since. With
  /// `is_copy` it removes copies, and it uses `commutes`.
  [[nodiscard]] Pass NumberValues() const { return Of(kNumberValues); }
  /// Moves what does not change in a loop to just before that. Asks `jump`, and uses `is_loop`.
  [[nodiscard]] Pass HoistInvariants() const { return Of(kHoistInvariants); }
  /// Moves an instruction down to the branch that needs it, but into no loop.
  [[nodiscard]] Pass Sink() const { return Of(kSink); }
  /// Makes a loop that tests at its top test at its bottom, with a copy of a header of at most this size before it.
  [[nodiscard]] Pass RotateLoops(std::size_t max_size = 16) const { return Of(kRotateLoops, max_size); }
  /// Replaces a jump by a copy of the block that it goes to, if that has at most this size.
  [[nodiscard]] Pass DuplicateTails(std::size_t max_size = 4) const { return Of(kDuplicateTails, max_size); }
  /// Skips blocks that only jump, joins those in a row, and drops parameters that always get one value. Uses `jump`.
  [[nodiscard]] Pass CleanBlocks() const { return Of(kCleanBlocks); }
  /// Puts the target of a jump directly after it where it can, inner loops first, and the exits last.
  [[nodiscard]] Pass OrderBlocks() const { return Of(kOrderBlocks); }

  /// Tries the rules on each instruction, and on the expression that its result `stands_for`. A pattern looks through
  /// an operand to the pure expression that defines it. Uses `name`.
  [[nodiscard]] Pass Peephole(std::string name, std::vector<Rule> rules, RewriteOptions options = {}) const {
    return Pass(detail::flow::PeepholePass(std::move(name), std::move(rules), options, hooks_));
  }

  /// Over all functions of a module, callees first. No function is dropped. Asks `call`, `returned` and `jump`.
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
