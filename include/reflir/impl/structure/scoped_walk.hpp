// A bottom-up traversal that resolves each variable to its definition.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/scopes.hpp>
#include <reflir/impl/structure/vertex_planner.hpp>
#include <utility>

namespace reflir::detail {

/// A step of a plan. A role with a null `node` means that the vertex on top of the frames is to be left.
struct ScopedTask {
  ScopeStep step;
  const Object* node;
};

template <class Value>
struct ScopedMemo {
  Value value{};
  Validity validity{};
  std::uint8_t visits = 0;  ///< 2 once the vertex has been visited twice in one scope in a role other than kUse.
};

/// Computes a Value for each vertex from the values of its edges, as BottomUp does. Unlike BottomUp, it follows the
/// plans of scope_plan.hpp, and visits a shared vertex again where its variables mean something else (see scopes.hpp).
/// The policy has the types Value and VisitState, and:
///
///     static constexpr bool kCompared;  // See VertexPlanner.
///     VisitState Enter(const Object* node, const VisitState* parent);
///     Value Leave(const Object* node, const VisitState& state, LeanSpan<Value> edges, ScopeOp role);
///     Value Free(const Object* variable, const VisitState* parent);
///     Value Define(const Object* variable, const VisitState& state, LeanSpan<Value> edges, const VisitState* owner,
///                  const Value* hidden);
///     void Repeat(const Object* variable, const VisitState* parent);  // One scope defines the variable twice.
///
/// A VisitState is whatever the policy wants to keep about a vertex between entering and leaving it. Define takes the
/// place of Leave for a variable's definition, which is the only place where the variable's own fields are visited.
/// `owner` is the state of the vertex at whose end the binding ends, or null if the root hands the definition up.
/// `hidden` is the value of the binding that this one shadows, or null. For `let x = y in x`, the policy sees:
///
///     Enter(let)
///     Enter(x), Define(x)      Gives the value `vx`.
///     Free(y)                  Gives the value `vy`.
///                              The bound occurrence of `x` takes `vx`, without a call.
///     Leave(let)               `edges` is {vx, vy, vx}.
template <class Policy, template <class...> class Table = PointerMap>
class ScopedWalk {
  using Value = typename Policy::Value;
  using VisitState = typename Policy::VisitState;
  using enum ScopeOp;

 public:
  explicit ScopedWalk(Policy& policy) : policy_(&policy) {}

  /// Walks the graph, and returns the root's value. Call it only once.
  Value Run(const Object* root) {
    results_.push_back({});
    if (HasOuterDefinitions(root)) {
      scopes_.Apply(kOpen);
      tasks_.push_back({{kJoin, true, 0}, root});
      tasks_.push_back({{kHoist, true, 0}, root});
    } else {
      tasks_.push_back({{kUse, false, 0}, root});
    }
    while (!tasks_.empty()) {
      const Task task = tasks_.Pop();
      if (!IsRole(task.step.op)) {
        scopes_.Apply(task.step.op, task.step.index);
      } else if (task.node != nullptr) {
        Enter(task.node, task.step);
      } else {
        Leave(frames_.back());
        frames_.Drop(1);
      }
    }
    return results_.Pop();
  }

  /// For the policy to call: whether the variable is in scope at the current point of the walk.
  [[nodiscard]] bool Sees(const Object* variable) { return scopes_.Peek(variable) != nullptr; }

  /// Like Sees, but asks only about the innermost scope.
  [[nodiscard]] bool BindsHere(const Object* variable) { return scopes_.BindsHere({variable}); }

  /// The owners of the vertices that FieldTraits and StructuralKey have created during the walk.
  Temporaries& temporaries() { return planner_.temporaries(); }

 private:
  using Task = ScopedTask;
  using Memo = ScopedMemo<Value>;

  struct Frame {
    const Object* node;
    VisitState state;
    Validity begun;       ///< For a shared vertex, the result of BeginTracking.
    std::uint32_t first;  ///< Where the values of its edges begin in `results_`.
    std::uint32_t slot;   ///< Where its own value goes in `results_`.
    /// The vertex that owns what this one defines or hands up: an index into `frames_`, plus one.
    std::uint32_t owner;
    ScopeOp role;
    bool shared;
  };

  const VisitState* StateOf(std::size_t frame) const { return frame != 0 ? &frames_[frame - 1].state : nullptr; }
  PointerMap<Memo>& MemosFor(ScopeOp role) { return memos_[static_cast<std::size_t>(role)]; }

  void Enter(const Object* node, ScopeStep step) {
    const std::uint32_t slot = (frames_.empty() ? 0 : frames_.back().first) + step.index;
    const VisitState* parent = StateOf(frames_.size());
    const bool is_variable = node->GetTypeInfo().kind == NodeKind::kVariable;
    if (is_variable && !Defines(node, step.op, parent)) {
      const auto* definition = scopes_.Use(node, 0, step.op == kDefined);
      results_[slot] = definition != nullptr ? meanings_[definition->meaning] : policy_->Free(node, parent);
      return;
    }
    const bool shared = !is_variable && IsShared(node);
    // A vertex that may define variables is reused only after its second visit. The policy thus sees the repeated
    // definition when one node appears twice in a scope.
    if (const Memo* memo = shared ? MemosFor(step.op).Find(node) : nullptr) {
      if ((step.op == kUse || memo->visits > 1) && scopes_.Reuse(memo->validity, step.op)) {
        results_[slot] = memo->value;
        return;
      }
    }

    const LeanSpan<const ScopeStep> plan = planner_.Plan(node, step.op);
    if (plan.empty() && IsHoist(step.op)) return;
    const auto depth = static_cast<std::uint32_t>(frames_.size());
    const std::uint32_t owner = step.outward && depth != 0 ? frames_.back().owner : depth;
    frames_.Emplace(node, policy_->Enter(node, parent), shared ? scopes_.BeginTracking() : Validity{},
                    static_cast<std::uint32_t>(results_.size()), slot, owner, step.op, shared);
    tasks_.push_back({{kUse, false, 0}, nullptr});
    const Stack<const Object*>& edges = planner_.edges();
    if (results_.size() + edges.size() > UINT32_MAX) throw ValueError("the graph has too many edges");
    results_.resize(results_.size() + edges.size());
    Task* task = tasks_.Extend(plan.size()) + plan.size();
    for (const ScopeStep& next : plan) *--task = {next, IsRole(next.op) ? edges[next.index] : nullptr};
  }

  /// Whether this visit defines the variable. A second definition in one scope is reported, and counts as a use.
  bool Defines(const Object* variable, ScopeOp role, const VisitState* parent) {
    if (role != kDefine && role != kDefineEarly) return false;
    if (!scopes_.BindsHere({variable})) return true;
    policy_->Repeat(variable, parent);
    return false;
  }

  void Leave(const Frame& frame) {
    const LeanSpan<Value> edges(results_.begin() + frame.first, results_.end());
    Value value{};
    if (frame.node->GetTypeInfo().kind == NodeKind::kVariable) {
      value = Define(frame, edges);
    } else if (!IsHoist(frame.role)) {
      value = policy_->Leave(frame.node, frame.state, edges, frame.role);
    }
    if (frame.shared) {
      Memo& memo = MemosFor(frame.role)[frame.node];
      const Validity validity = scopes_.EndTracking(frame.begun, frame.role);
      const bool again = memo.visits != 0 && frame.role != kUse && scopes_.IsOpenSince(memo.validity);
      memo = {value, validity, static_cast<std::uint8_t>(again ? 2 : 1)};
    }
    results_.PopTo(frame.first);
    results_[frame.slot] = std::move(value);
  }

  Value Define(const Frame& frame, LeanSpan<Value> edges) {
    const auto* hidden = scopes_.Peek(frame.node);
    const Value* before = hidden != nullptr ? &meanings_[hidden->meaning] : nullptr;
    Value value = policy_->Define(frame.node, frame.state, edges, StateOf(frame.owner), before);
    const bool same = before != nullptr && *before == value;
    if (!same) meanings_.push_back(value);
    const auto meaning = static_cast<std::uint32_t>(same ? hidden->meaning : meanings_.size() - 1);
    // This is a named variable because nvcc garbles these braces if they are the argument of a call.
    const typename Scopes<1, Table>::Definition definition{{frame.node}, meaning, frame.role == kDefineEarly};
    scopes_.Bind(definition);
    return value;
  }

  Policy* policy_;
  VertexPlanner<> planner_{Policy::kCompared};
  Scopes<1, Table> scopes_;
  Stack<Task> tasks_;
  Stack<Frame> frames_;
  Stack<Value> results_;
  LeanVector<Value> meanings_;  ///< The values that Define has given, by Definition::meaning.
  PointerMap<Memo> memos_[static_cast<std::size_t>(kOpen)];  ///< One memo for each role.
};

/// A base for a policy that computes nothing.
struct ScopedVisitor {
  struct Value {
    bool operator==(const Value&) const = default;
  };
  static constexpr bool kCompared = false;

  static Value Leave(const auto&... /*anything*/) { return {}; }
  static Value Define(const auto&... /*anything*/) { return {}; }
  static void Repeat(const auto&... /*anything*/) {}
};

}  // namespace reflir::detail
