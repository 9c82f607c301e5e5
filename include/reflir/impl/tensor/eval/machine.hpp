// The second half of the evaluator: an abstract machine that runs the plans of plan.hpp.
//
// Evaluation is demand driven, as in call by need: a step runs when another one needs its value, and at most once in
// each call of its function. An explicit stack of tasks takes the place of recursion, so graphs may have any depth.
//
// A frame is one call of a plan, and has a cell for each step. A cell holds the step's value, and a reference count
// that starts at the step's number of uses. Each user releases the cell when it has read the value, or when it turns
// out that it will never run. At 0 the value is freed. If the step has not run by then, it releases its own operands.
//
// A task takes one step through one stage. Open pushes Compute, and above it an Open for each operand. Compute produces
// the value, or else awaits another step, whose value Fetch then copies. With `a = Relu(x)` and `c` false, the plan of
// `fn(x, c) { if c { Neg(a) } else { a } }` runs like this:
//
//     Task        What happens                                                                Uses left of `a`
//     Open if     Opens only the condition, which is a parameter and so is done.              2
//     Compute if  Releases Neg(a), which has not run and so releases `a`. Awaits `a`.         1
//     Open a      Opens `x`, which is done.                                                   1
//     Compute a   Takes `x`, releases its cell, and runs the kernel of Relu.                  1
//     Fetch if    Copies the value of `a` to the cell of the `if`, and releases `a`.          0
//
// A call of a function makes a frame and awaits that frame's result. A loop does the same for each iteration, and keeps
// its progress in a LoopState. A closure is a plan with the frame in which it was made, and a kCapture step follows
// these `outer` links (the static chain) to the frame that has its value. Captured cells are not freed by counting.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <list>
#include <map>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/tensor/eval/loop_state.hpp>
#include <reflir/impl/tensor/eval/plan.hpp>
#include <utility>
#include <vector>

namespace reflir::detail {

/// A run-time value is an NDArray, an Array of values for a tuple, or an integer, which is an index into `closures_`.
class Machine {
 public:
  /// Returns the value of each of the plan's roots. An argument that the plan does not use may be null.
  std::vector<Any> Run(const Plan& plan, std::vector<Any> args) {
    Frame& frame = *NewFrame(plan, nullptr, std::move(args));
    std::vector<Any> results;
    for (const std::size_t result : plan.results) {
      for (tasks_.push_back({&frame, result}); !tasks_.empty();) Advance();
      results.push_back(frame.cells[result].value);
    }
    return results;
  }

 private:
  enum class State : std::uint8_t { kWaiting, kRunning, kDone };
  struct Cell {
    Any value;
    std::size_t uses;  ///< The users that have not yet released this cell.
    State state;
  };
  struct Frame {
    const Plan* plan;
    Frame* outer;  ///< The frame of the enclosing function, which need not be the caller. Null at the top level.
    std::vector<Cell> cells{};
  };
  using FrameHandle = std::list<Frame>::iterator;
  struct Closure {
    const Plan* plan;
    Frame* outer;

    auto operator<=>(const Closure&) const = default;
  };

  enum class Stage : std::uint8_t {
    kOpen,     ///< The step's value is needed.
    kCompute,  ///< The operands are ready.
    kFetch,    ///< The step's value is that of `source_step` in the frame `source`, which is ready.
  };
  struct Task {
    Frame* frame;
    std::size_t step;
    Stage stage = Stage::kOpen;
    Frame* source = nullptr;
    std::size_t source_step = 0;
  };

  FrameHandle NewFrame(const Plan& plan, Frame* outer, std::vector<Any> args) {
    Frame& frame = frames_.emplace_back(Frame{&plan, outer});
    frame.cells.reserve(plan.steps.size());
    for (const Step& step : plan.steps) frame.cells.push_back({nullptr, step.uses + 1, State::kWaiting});
    for (std::size_t i = 0; i < args.size(); ++i)
      frame.cells[i] = {std::move(args[i]), frame.cells[i].uses, State::kDone};
    // Each count starts one too high. Releasing that extra use frees unused arguments, and rules out unused steps.
    for (std::size_t i = 0; i < plan.steps.size(); ++i) Release(frame, i);
    return std::prev(frames_.end());
  }

  /// Counts off one use of the step `first`. A step with no uses left drops its value, and if it never ran, releases
  /// its operands in turn.
  void Release(Frame& frame, std::size_t first) {
    for (released_.assign(1, first); !released_.empty();) {
      const std::size_t index = released_.back();
      released_.pop_back();
      if (index == Step::kAbsent) continue;
      Cell& cell = frame.cells[index];
      const Step& step = frame.plan->steps[index];
      if (--cell.uses != 0 || step.captured) continue;
      cell.value = nullptr;
      if (cell.state == State::kWaiting) released_.insert(released_.end(), step.operands.begin(), step.operands.end());
    }
  }

  /// Runs the task on top of the stack.
  void Advance() {
    const Task task = tasks_.back();
    tasks_.pop_back();
    const Step& step = task.frame->plan->steps[task.step];
    switch (task.stage) {
      case Stage::kOpen: return Open(task, step);
      case Stage::kCompute: return Compute(task, step);
      case Stage::kFetch: return Fetch(task, step);
    }
  }

  /// Schedules a step after its operands, unless it is done. Of an if's operands, only the condition is scheduled.
  void Open(const Task& task, const Step& step) {
    State& state = task.frame->cells[task.step].state;
    if (state == State::kDone) return;
    if (state == State::kRunning) throw ValueError("the value of a let depends on its own variable");
    state = State::kRunning;
    tasks_.push_back({task.frame, task.step, Stage::kCompute});
    for (std::size_t i = step.kind == Step::Kind::kIf ? 1 : step.operands.size(); i-- > 0;) {
      if (step.operands[i] != Step::kAbsent) tasks_.push_back({task.frame, step.operands[i]});
    }
  }

  /// Runs a step whose operands are ready.
  void Compute(const Task& task, const Step& step) {
    Frame& frame = *task.frame;
    if (step.kind == Step::Kind::kIf) {
      const bool condition =
          WithErrorContext(step, [&] { return LoopState::IsTrue(frame.cells[step.operands[0]].value); });
      Release(frame, step.operands[0]);
      Release(frame, step.operands[condition ? 2 : 1]);
      return Await(task, frame, step.operands[condition ? 1 : 2]);
    }
    if (step.kind == Step::Kind::kCapture) {
      Frame* owner = frame.outer;
      while (owner->plan != step.plan) owner = owner->outer;
      return Await(task, *owner, step.outer_step);
    }
    std::vector<Any> operands;
    operands.reserve(step.operands.size());
    for (const std::size_t index : step.operands) {
      operands.push_back(index != Step::kAbsent ? frame.cells[index].value : nullptr);
      Release(frame, index);
    }
    if (step.kind == Step::Kind::kApply) return Apply(task, step, std::move(operands));
    if (step.kind == Step::Kind::kLoop) return StartLoop(task, step, std::move(operands));
    Finish(task, ValueOf(frame, step, operands));
  }

  Any ValueOf(Frame& frame, const Step& step, const std::vector<Any>& operands) {
    switch (step.kind) {
      case Step::Kind::kConstant: return static_cast<const ConstantNode*>(step.expr)->data;
      case Step::Kind::kOperator: return RunOperator(step, operands);
      case Step::Kind::kOffload: {
        const std::vector<NDArray> inputs = TensorsOf(step, operands);
        return WithErrorContext(step, [&] { return step.offloaded->Call(inputs); });
      }
      case Step::Kind::kTuple: return Array<Any>(operands);
      case Step::Kind::kItem: return Item(static_cast<const TupleGetItemNode&>(*step.expr), operands[0]);
      case Step::Kind::kFunction: {
        // Equal closures share a number, or a loop that holds an If would add one in each iteration.
        const Closure closure{step.plan, step.plan->depth == 0 ? nullptr : &frame};
        const auto [entry, is_new] = closure_numbers_.try_emplace(closure, closures_.size());
        if (is_new) closures_.push_back(closure);
        return entry->second;
      }
      default: return operands[0];
    }
  }

  static Any Item(const TupleGetItemNode& item, const Any& tuple) {
    const ArrayNode* fields = tuple.as<ArrayNode>();
    if (fields == nullptr) throw TypeError(Describe(item), ": its operand is not a tuple");
    CheckIndex(item.index, fields->items.size(), "a tuple");
    return fields->items[item.index];
  }

  /// Runs `action`, and adds a description of the step's expression to any error.
  template <class Action>
  static std::invoke_result_t<Action> WithErrorContext(const Step& step, Action action) {
    try {
      return action();
    } catch (Error& error) {
      error.AddContext(Describe(*step.expr));
      throw;
    }
  }

  static std::vector<NDArray> TensorsOf(const Step& step, const std::vector<Any>& operands) {
    std::vector<NDArray> inputs;
    for (const Any& operand : operands) {
      if (!operand.is<NDArray>()) throw TypeError(Describe(*step.expr), ": input ", inputs.size(), " is not a tensor");
      inputs.push_back(operand.cast<NDArray>());
    }
    return inputs;
  }

  /// The value of a call with these results: a tensor if the call has one output, and otherwise a tuple.
  static Any ValueOfCall(const Step& step, std::vector<NDArray> results) {
    results.resize(static_cast<const CallNode&>(*step.expr).num_outputs);
    return results.size() == 1 ? Any(results[0]) : Any(Array<NDArray>(results));
  }

  static Any RunOperator(const Step& step, const std::vector<Any>& operands) {
    return ValueOfCall(step,
                       RunKernel(*step.kernel, static_cast<const CallNode&>(*step.expr), TensorsOf(step, operands)));
  }

  [[nodiscard]] Closure ClosureOf(const Step& step, const Any& value) const {
    if (value.kind() != Any::Kind::kInt) throw TypeError(Describe(*step.expr), ": it calls no function");
    return closures_[value.bits()];
  }

  void StartLoop(const Task& task, const Step& step, std::vector<Any> operands) {
    const Closure body = ClosureOf(step, operands.empty() ? Any() : operands.back());
    operands.pop_back();
    const std::vector<NDArray> inputs = TensorsOf(step, operands);
    const auto start = [&] { return LoopState(static_cast<const CallNode&>(*step.expr), body.plan->function, inputs); };
    loops_.emplace_back(body, WithErrorContext(step, start));
    ContinueLoop(task, step);
  }

  /// Starts the next iteration of the innermost loop, or finishes the loop's step if the loop is done.
  void ContinueLoop(const Task& task, const Step& step) {
    const LoopState& loop = loops_.back().second;
    if (WithErrorContext(step, [&] { return loop.done(); })) {
      Finish(task, ValueOfCall(step, WithErrorContext(step, [&] { return loop.Results(); })));
      return loops_.pop_back();
    }
    CheckLimit(&Limits::max_iterations, ++iterations_, "loops run for too long");
    Enter(task, step, loops_.back().first, loop.Arguments());
  }

  void Apply(const Task& task, const Step& step, std::vector<Any> operands) {
    const Closure closure = ClosureOf(step, operands[0]);
    operands.erase(operands.begin());
    Enter(task, step, closure, std::move(operands));
  }

  /// Calls `closure` in a new frame, and awaits its result.
  void Enter(const Task& task, const Step& step, Closure closure, std::vector<Any> operands) {
    if (operands.size() != closure.plan->function->params.size()) {
      throw TypeError(Describe(*step.expr), ": expected ", closure.plan->function->params.size(),
                      " arguments but found ", operands.size());
    }
    CheckInterrupt();
    CheckLimit(&Limits::max_call_depth, calls_.size() + 1, "functions call each other too deep");
    calls_.push_back(NewFrame(*closure.plan, closure.outer, std::move(operands)));
    Await(task, *calls_.back(), closure.plan->results[0]);
  }

  /// Schedules `source_step` of the frame `source`, and after it a Fetch of its value for the task's step.
  void Await(const Task& task, Frame& source, std::size_t source_step) {
    tasks_.push_back({task.frame, task.step, Stage::kFetch, &source, source_step});
    tasks_.push_back({&source, source_step});
  }

  /// Takes the value that Await asked for. For a call or an iteration, this is the return from the function.
  void Fetch(const Task& task, const Step& step) {
    Any value = task.source->cells[task.source_step].value;
    if (step.kind == Step::Kind::kIf) Release(*task.source, task.source_step);
    if (step.kind == Step::Kind::kApply || step.kind == Step::Kind::kLoop) {
      // Only a result made of tensors lets the frame go. Any other may hold a closure that still needs the frame.
      if (value.is<NDArray>() || value.is<Array<NDArray>>()) frames_.erase(calls_.back());
      calls_.pop_back();
    }
    if (step.kind != Step::Kind::kLoop) return Finish(task, std::move(value));
    WithErrorContext(step, [&] { loops_.back().second.Advance(value); });
    ContinueLoop(task, step);
  }

  static void Finish(const Task& task, Any value) {
    Cell& cell = task.frame->cells[task.step];
    cell.value = std::move(value);
    cell.state = State::kDone;
  }

  std::list<Frame> frames_;         ///< A list, since tasks and closures point to frames.
  std::vector<FrameHandle> calls_;  ///< The call stack, without the frame of "main".
  std::vector<Closure> closures_;
  std::map<Closure, std::size_t> closure_numbers_;
  std::vector<std::pair<Closure, LoopState>> loops_;  ///< The running loops with their bodies, innermost last.
  std::size_t iterations_ = 0;                        ///< The total over all loops, for max_iterations.
  std::vector<Task> tasks_;
  std::vector<std::size_t> released_;  ///< The worklist of Release, kept to reuse its memory.
};

}  // namespace reflir::detail
