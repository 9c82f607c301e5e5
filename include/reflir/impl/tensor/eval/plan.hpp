// The first half of the evaluator, which compiles the needed part of a module into plans. machine.hpp runs them.
//
// A plan is the code of one function, as an array of steps. A step stands for one distinct expression. It holds the
// indices of its operands' steps, and a count of its uses, by which the machine frees a tensor after its last reader.
// The roots are the expressions whose values are wanted, and only what they reach is planned. With `a = Relu(x)`, the
// function `fn(x, c) { if c { Neg(a) } else { a } }` has this plan:
//
//     Step  Expression  Kind       Operands  Uses
//     0     x           kParam               1
//     1     c           kParam               1
//     2     if          kIf        1, 3, 4   1, as the root
//     3     Neg(a)      kOperator  4         1
//     4     a           kOperator  0         2
//
// The parameters come first. The other steps are numbered breadth first from the roots, with the array itself as the
// queue. So their order is not an order of execution: the machine runs each step on demand.
//
// A nested function, such as a loop's body, has a plan of its own. If it reads an expression that an enclosing plan has
// a step for, it gets a kCapture step that refers to that one, so the value is computed once and not in each iteration.
// Any other expression gets an ordinary step in the nested plan.
//
// Kernels and targets are looked up here, so that a missing one is reported before anything runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <reflir/eval/evaluate_call.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/tensor/eval/offload.hpp>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace reflir::detail {

struct Plan;

/// The instruction that computes one expression.
struct Step {
  enum class Kind : std::uint8_t {
    kParam,
    kCapture,  ///< Reads a step of an enclosing function.
    kConstant,
    kAlias,  ///< Has the value of its operand: a let that of its body, and a let variable that of its value.
    kOperator,
    kApply,     ///< Calls a function, which is the first operand.
    kFunction,  ///< Makes a closure.
    kTuple,
    kItem,     ///< A TupleGetItem.
    kIf,       ///< The operands are the condition and the two branches.
    kLoop,     ///< Runs a Loop or a Scan. The last operand is the body.
    kOffload,  ///< Calls a function that names a target. See offload.hpp.
  };
  /// The operand that stands for an absent input.
  static constexpr std::size_t kAbsent = SIZE_MAX;

  const ExprNode* expr = nullptr;
  Kind kind = Kind::kAlias;
  /// A nested function may read this step at any time, so its value is kept even after its last counted use.
  bool captured = false;
  /// How often the step appears as an operand or a root in its own plan.
  std::size_t uses = 0;
  std::vector<std::size_t> operands{};
  const Kernel* kernel = nullptr;
  const OffloadedFunction* offloaded = nullptr;
  /// For a kFunction, the function's plan. For a kCapture, the enclosing plan and the index of the step in it.
  const Plan* plan = nullptr;
  std::size_t outer_step = 0;
};

/// The steps of one function. The first steps are its parameters, in order.
struct Plan {
  Function function;
  std::vector<Expr> roots{};  ///< The body, or for "main" the values that the caller asked for.
  std::size_t depth = 0;      ///< The number of functions that enclose this one.
  /// The least depth of a plan whose computed values this one may capture. A parameter that has several binders may
  /// mean something else further out, and so may any expression that uses it. Variables are captured from any depth.
  std::size_t shares_from = 0;
  std::vector<Step> steps{};
  std::vector<std::size_t> results{};  ///< The step of each root.
  /// Whether the function is, or lies in, a branch of ONNX's If. Exporters leave calls that no kernel can run in
  /// branches that are never taken, so there a missing kernel is an error only if the call is reached.
  bool is_in_branch = false;
};

/// Builds the plans of one evaluation, and owns all that they point to. It must outlive the run of the machine.
class Planner {
 public:
  /// Plans `roots`, which belong to `main`, and every function that they reach.
  Planner(Module module, const Function& main, std::vector<Expr> roots) : module_(std::move(module)) {
    FindBinders();
    unplanned_.push_back(&plans_.emplace_back(Plan{main, std::move(roots)}));
    while (!unplanned_.empty()) {
      Plan* outermost = unplanned_.back();
      unplanned_.pop_back();
      PlanWithNested(outermost);
    }
    ReportMissingKernels();
  }

  [[nodiscard]] const Plan& main() const { return plans_.front(); }

 private:
  struct Binding {
    std::size_t binders = 0;          ///< How many lets and parameter lists in the module bind the variable.
    const ExprNode* value = nullptr;  ///< The value, if a let binds the variable.
  };
  struct StepRef {
    Plan* plan = nullptr;
    std::size_t step = 0;
  };

  void FindBinders() {
    Walk(module_->functions, [&](const ObjectRef& node) {
      if (const LetNode* let = node.as<LetNode>()) {
        Binding& binding = bindings_[let->var.get()];
        binding = {binding.binders + 1, let->value.get()};
      } else if (const FunctionNode* function = node.as<FunctionNode>()) {
        for (const Var& param : function->params) ++bindings_[param.get()].binders;
      }
    });
  }

  /// Plans a function of the module and the functions nested in it, depth first. A nested function is planned after the
  /// one around it, while that one's entries in `step_refs_` are still visible.
  void PlanWithNested(Plan* outermost) {
    struct Visit {
      Plan* plan;             ///< Null marks the end of a function's scope.
      std::size_t undo_size;  ///< For such a marker, the length of `undo_` when the scope began.
    };
    for (std::vector<Visit> stack{{outermost, 0}}; !stack.empty();) {
      const Visit visit = stack.back();
      stack.pop_back();
      if (visit.plan == nullptr) {
        for (; undo_.size() > visit.undo_size; undo_.pop_back()) step_refs_[undo_.back().first] = undo_.back().second;
        continue;
      }
      stack.push_back({nullptr, undo_.size()});
      PlanOne(*visit.plan);
      for (Plan* nested : std::exchange(nested_, {})) stack.push_back({nested, 0});
    }
  }

  /// Fills in the steps of one function. Use appends a placeholder for each new expression, and the loop fills it in.
  void PlanOne(Plan& plan) {
    plan_ = &plan;
    for (const Var& param : plan.function->params) {
      Add({.expr = param.get(), .kind = Step::Kind::kParam});
      if (bindings_[param.get()].binders > 1) plan.shares_from = plan.depth;
    }
    for (const Expr& root : plan.roots) plan.results.push_back(Use(root.get()));
    for (std::size_t i = plan.function->params.size(); i < plan.steps.size(); ++i) {
      if (plan.steps[i].kind == Step::Kind::kCapture) continue;
      Step step = StepFor(*plan.steps[i].expr);
      step.expr = plan.steps[i].expr;
      step.uses = plan.steps[i].uses;
      plan.steps[i] = std::move(step);
    }
  }

  /// Appends a step to the current plan, and makes it the step of its expression until the plan's scope ends.
  std::size_t Add(Step step) {
    StepRef& ref = step_refs_[step.expr];
    undo_.emplace_back(step.expr, std::exchange(ref, {plan_, plan_->steps.size()}));
    plan_->steps.push_back(std::move(step));
    return ref.step;
  }

  /// The index of the step for `expr` in the current plan. If there is none yet, this adds a capture or a placeholder.
  std::size_t StepOf(const ExprNode* expr) {
    const StepRef ref = step_refs_[expr];
    if (ref.plan == plan_) return ref.step;
    if (ref.plan == nullptr || (ref.plan->depth < plan_->shares_from && !expr->IsInstance<VarNode>())) {
      return Add({.expr = expr});
    }
    ref.plan->steps[ref.step].captured = true;
    return Add({.expr = expr, .kind = Step::Kind::kCapture, .plan = ref.plan, .outer_step = ref.step});
  }

  /// Like StepOf, and counts one use.
  std::size_t Use(const ExprNode* expr) {
    if (expr == nullptr) throw ValueError("only an operator's input may be absent");
    const std::size_t step = StepOf(expr);
    ++plan_->steps[step].uses;
    return step;
  }

  /// The kind and the operands of the step for `expr`. If `expr` is or names a function, that is queued for planning.
  Step StepFor(const ExprNode& expr) {
    using Kind = Step::Kind;
    const Expr node = GetRef(&expr);
    if (const CallNode* call = node.as<CallNode>()) return StepForCall(*call);
    if (const ConstantNode* constant = node.as<ConstantNode>()) {
      if (!constant->data.defined()) throw ValueError("the constant ", Quoted(constant->name), " has no data");
      return {.kind = Kind::kConstant};
    }
    if (const auto* item = node.as<TupleGetItemNode>()) {
      return {.kind = Kind::kItem, .operands = {Use(item->tuple.get())}};
    }
    if (const TupleNode* tuple = node.as<TupleNode>()) {
      Step step{.kind = Kind::kTuple};
      for (const Expr& field : tuple->fields) step.operands.push_back(Use(field.get()));
      return step;
    }
    if (const IfNode* choice = node.as<IfNode>()) {
      return {.kind = Kind::kIf,
              .operands = {Use(choice->cond.get()), Use(choice->true_branch.get()), Use(choice->false_branch.get())}};
    }
    if (const LetNode* let = node.as<LetNode>()) return StepForLet(*let);
    if (const VarNode* var = node.as<VarNode>()) {
      const Binding binding = bindings_[var];
      if (binding.binders != 1 || binding.value == nullptr) {
        throw ValueError("the variable ", Quoted(var->name), " is used where nothing binds it");
      }
      return {.operands = {Use(binding.value)}};
    }
    if (const FunctionNode* function = node.as<FunctionNode>()) {
      nested_.push_back(
          &plans_.emplace_back(Plan{GetRef(function), {function->body}, plan_->depth + 1, plan_->shares_from}));
      nested_.back()->is_in_branch = plan_->is_in_branch || branches_.contains(function);
      return {.kind = Kind::kFunction, .plan = nested_.back()};
    }
    const GlobalVarNode* global = node.as<GlobalVarNode>();
    if (global == nullptr) throw TypeError("a ", expr.GetTypeKey(), " cannot be evaluated");
    Plan*& plan = globals_[global->name];
    if (plan == nullptr) {
      const Function function = module_->Lookup(global->name);
      plan = unplanned_.emplace_back(&plans_.emplace_back(Plan{function, {function->body}}));
    }
    return {.kind = Kind::kFunction, .plan = plan};
  }

  Step StepForCall(const CallNode& call) {
    const OpNode* op = call.op.as<OpNode>();
    // The branches of ONNX's If are functions without parameters, so it is planned as an if between two calls.
    if (op != nullptr && op->name == "If" && call.args.size() == 3) {
      branches_.insert({call.args[1].get(), call.args[2].get()});
      const auto branch = [&](std::size_t i) {
        return Use(synthesized_.emplace_back(MakeCall(call.args[i], {})).get());
      };
      return {.kind = Step::Kind::kIf, .operands = {Use(call.args[0].get()), branch(1), branch(2)}};
    }
    Step step{.kind = Step::Kind::kApply};
    const GlobalVarNode* global = call.op.as<GlobalVarNode>();
    if (op != nullptr && (op->name == "Loop" || op->name == "Scan")) {
      step.kind = Step::Kind::kLoop;
    } else if (global != nullptr && OffloadedFunction::HasTarget(module_->Lookup(global->name))) {
      step.kind = Step::Kind::kOffload;
      step.offloaded = &offloaded_.try_emplace(global->name, module_, global->name).first->second;
    } else if (op != nullptr) {
      const auto [entry, is_new] = kernels_.try_emplace(KernelName(call));
      if (is_new) entry->second = FindKernel(entry->first).value_or(Kernel());
      if (!entry->second.run && !plan_->is_in_branch) missing_.insert(Quoted(entry->first));
      step = {.kind = Step::Kind::kOperator, .kernel = &entry->second};
    } else {
      step.operands.push_back(Use(call.op.get()));
    }
    for (const Expr& arg : call.args) step.operands.push_back(arg.defined() ? Use(arg.get()) : Step::kAbsent);
    return step;
  }

  /// A variable with one binder is just another name for its value. A variable with several binders has no single
  /// value, so its let is planned as the call `(fn(var) { body })(value)`.
  Step StepForLet(const LetNode& let) {
    if (bindings_[&*let.var].binders == 1) {
      StepOf(let.var.get());  // The variable gets its step in this plan, even if only a nested function reads it.
      return {.operands = {Use(let.body.get())}};
    }
    const Expr& body = synthesized_.emplace_back(MakeFunction({let.var}, let.body));
    return {.kind = Step::Kind::kApply, .operands = {Use(body.get()), Use(let.value.get())}};
  }

  void ReportMissingKernels() const {
    if (missing_.empty()) return;
    throw KeyError("there is no kernel for the operator", missing_.size() == 1 ? " " : "s ", StrJoin(missing_),
                   FindKernel("Add") ? "" : "; include <reflir/eval.hpp> in one source file");
  }

  Module module_;
  std::deque<Plan> plans_;        ///< A deque, since steps point to plans.
  std::vector<Plan*> unplanned_;  ///< Functions of the module that are waiting to be planned.
  std::vector<Plan*> nested_;     ///< The functions that were found directly inside the current one.
  Plan* plan_ = nullptr;          ///< The current plan.
  PointerMap<Binding> bindings_;  ///< The binding of each variable.
  /// A scoped table from each expression to its step in the innermost plan that has one. `undo_` logs the old entries.
  PointerMap<StepRef> step_refs_;
  std::vector<std::pair<const ExprNode*, StepRef>> undo_;
  std::map<String, Plan*> globals_;
  std::map<std::string, Kernel> kernels_;
  std::set<std::string> missing_;       ///< The quoted names of the operators that have no kernel.
  std::set<const ExprNode*> branches_;  ///< The functions that are branches of ONNX's If.
  std::map<String, OffloadedFunction> offloaded_;
  std::vector<Expr> synthesized_;  ///< Keeps alive the nodes that the planner made, which the module does not hold.
};

}  // namespace reflir::detail
