// Defines what <reflir/flow/saturation.hpp> declares: equality saturation on the pure instructions of a function.
//
// A candidate is an instruction that only gives a name to a pure expression. Its term is that expression, with the
// terms of other candidates in place of their names. All terms go in one e-graph. The roots to extract are the values
// that something other than a term uses. With rules that simplify `a + b + c - a`:
//
//     Instruction      Term                         What becomes of it
//     s = add(a, b)    add(a, b)                    No extracted term has its class, and it ends up unused: erased.
//     u = add(s, c)    add(add(a, b), c)            The same.
//     d = sub(u, a)    sub(add(add(a, b), c), a)    A root, whose cheapest term gives `d = add(b, c)`.
//     print(d)         None                         It stays.
//
// A walk of the dominator tree writes the extracted terms back. It tracks which classes are available, meaning that a
// dominating instruction has their value. A candidate whose class is available is replaced by that value. Otherwise it
// computes its extracted term, with new instructions in front of it for the subterms that are not available.
#pragma once

#include <cstddef>
#include <reflir/flow/saturation.hpp>
#include <reflir/impl/egraph/operator.hpp>
#include <reflir/impl/flow/work.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir::detail::flow {

/// One run of the pass on one function.
class Saturator {
 public:
  explicit Saturator(Work& work) : work_(work), terms_(work.values.size()), inlined_(work.values.size()) {}

  SaturationReport Run(const std::vector<Rule>& rules, const SaturateOptions& options, const Cost& cost) {
    LeanVector<Id> candidates;
    for (const Id block : LeanSpan<const Id>(work_.cfg().order).From(1)) {
      for (const Id id : work_.InstructionsOf(block)) {
        const Object* expression = work_.ExpressionOf(id);
        if (expression == nullptr || !IsNode(expression) || work_.instructions[id].effects.any()) continue;
        const ObjectRef term = Inlined(Share(expression), TypeInfoOf<Object>());
        graph_.Add(terms_[candidates.push_back(work_.ResultsOf(id)[0])] = term);
      }
    }
    SaturationReport report = graph_.Saturate(rules, options);
    std::vector<EGraph::Id> roots;
    for (const Id value : candidates) {
      if (inlined_[value] != work_.values[value].use_count) roots.push_back(graph_.Add(terms_[value]));
    }
    for (const ObjectRef& root : graph_.Extract(roots, cost)) Note(root);
    work_.cfg().Walk(*this);
    for (auto id = named_.rbegin(); id != named_.rend(); ++id) {
      if (work_.values[work_.ResultsOf(*id)[0]].use_count == 0) work_.Erase(*id);
    }
    return report;
  }

  // For Cfg::Walk.
  void Enter(Id /*block*/) { scopes_.push_back(offered_.size()); }
  void Leave(Id /*block*/) {
    for (const std::size_t size = scopes_.Pop(); offered_.size() != size;) available_[KeyFor(offered_.Pop())] = 0;
  }
  static void Before(Id /*id*/) {}

  void After(Id id) {
    const Id value = work_.instructions[id].results.count == 1 ? work_.ResultsOf(id)[0] : kNone;
    if (value >= terms_.size() || !terms_[value].defined()) return;
    const std::size_t own = ClassOf(terms_[value]);
    const ObjectRef* chosen = chosen_.Find(KeyFor(own));
    if (chosen == nullptr) return void(named_.push_back(id));
    if (const Id equal = ValueFor(*chosen); equal != kNone && equal != value) {
      work_.ReplaceUses(value, replaced_[KeyFor(value)] = equal);
      return work_.Erase(id);
    }
    if (!chosen->same_as(terms_[value])) {
      const ObjectRef expression = Named(*chosen, id);
      const ObjectRef old = Share(work_.NodeOf(id));
      id = work_.Replace(id, WithAttrs(old, {{Work::MeaningField(old.get())->name, expression}}));
    }
    Offer(own, id);
  }

 private:
  /// Returns `node` with the name of each candidate replaced by its term, if the field's type `needs` allows that. The
  /// recursion is shallow, since a candidate is a plain instruction, and the terms that are put in are not walked.
  ObjectRef Inlined(const ObjectRef& node, const TypeInfo& needs) {
    if (const Id value = IsVariable(node.get()) ? work_.Find(node.get()) : kNone; value < terms_.size()) {
      const ObjectRef& term = terms_[value];
      if (!term.defined() || !term->GetTypeInfo().IsSubtypeOf(needs)) return node;
      ++inlined_[value];
      return term;
    }
    LeanVector<ObjectRef> operands;
    const egraph::Operator op(node, operands);
    for (std::size_t i = 0; i < operands.size(); ++i) operands[i] = Inlined(operands[i], *op.operand_types[i]);
    return operands.empty() ? node : op.With(node, operands);
  }

  std::size_t ClassOf(const ObjectRef& term) { return graph_.Find(graph_.Add(term)).index(); }

  /// Records an extracted term and each of its subterms as the choice for its class.
  void Note(const ObjectRef& root) {
    for (LeanVector<ObjectRef> pending{root}; !pending.empty();) {
      const ObjectRef term = pending.Pop();
      ObjectRef& chosen = chosen_[KeyFor(ClassOf(term))];
      if (chosen.defined()) continue;
      chosen = term;
      for (const ObjectRef& operand : egraph::OperandsOf(term)) pending.push_back(operand);
    }
  }

  /// Returns the value that holds the term at this point of the walk, or kNone if there is none.
  Id ValueFor(const ObjectRef& term) {
    if (IsVariable(term.get())) {
      const Id value = work_.ValueOf(work_.Keep(term));
      const Id* other = replaced_.Find(KeyFor(value));
      return other != nullptr ? *other : value;
    }
    const Id* known = available_.Find(KeyFor(ClassOf(term)));
    return known != nullptr && *known != 0 ? *known - 1 : kNone;
  }

  /// Makes the result of an instruction the available value of a class, until the walk leaves the block.
  void Offer(std::size_t own, Id id) {
    available_[KeyFor(offered_.push_back(own))] = work_.ResultsOf(id)[0] + 1;
    named_.push_back(id);
  }

  /// Returns `root` with each operand replaced by a variable. An operand that is not available gets a new instruction
  /// in front of `before`, or stays an expression if the hook `name` gives none.
  ObjectRef Named(const ObjectRef& root, Id before) {
    struct Frame {
      ObjectRef term;
      LeanVector<ObjectRef> operands;
      std::size_t next = 0;
    };
    for (LeanVector<Frame> frames{{root, egraph::OperandsOf(root)}};;) {
      if (Frame& frame = frames.back(); frame.next != frame.operands.size()) {
        const ObjectRef operand = frame.operands[frame.next];
        LeanVector<ObjectRef> inner = egraph::OperandsOf(operand);
        // A constant for which `name` gives no instruction stays in the instruction that uses it.
        const bool stays = inner.empty() && !IsVariable(operand.get()) && !Name(operand).defined();
        if (const Id value = stays ? kNone : ValueFor(operand); stays || value != kNone) {
          frame.operands[frame.next++] = stays ? operand : work_.VariableOf(value);
        } else {
          frames.push_back({operand, std::move(inner)});
        }
        continue;
      }
      const Frame frame = frames.Pop();
      LeanVector<ObjectRef> unused;
      ObjectRef result = egraph::Operator(frame.term, unused).With(frame.term, frame.operands);
      if (frames.empty()) return result;
      if (const ObjectRef made = Name(result); made.defined()) {
        const Id id = work_.InsertDefinition("name", made, nullptr, work_.instructions[before].block, before);
        Offer(ClassOf(frame.term), id);
        result = work_.VariableOf(work_.ResultsOf(id)[0]);
      }
      frames.back().operands[frames.back().next++] = result;
    }
  }

  [[nodiscard]] ObjectRef Name(const ObjectRef& expression) const {
    return work_.hooks.name ? work_.hooks.name(expression) : nullptr;
  }

  Work& work_;
  EGraph graph_{{.own_variables = true}};
  // Indexed by value.
  LeanVector<ObjectRef> terms_;
  LeanVector<std::uint32_t> inlined_;  ///< How many uses of the value were replaced by its term.
  PointerMap<Id> replaced_;            ///< For an erased candidate, the value that took its uses.
  // Keyed by class: its extracted term, and its available value plus one, or 0.
  PointerMap<ObjectRef> chosen_;
  PointerMap<Id> available_;
  LeanVector<std::size_t> offered_;  ///< The keys of `available_`, in the order in which they were added.
  LeanVector<std::size_t> scopes_;   ///< The size of `offered_` at the start of each open block.
  LeanVector<Id> named_;             ///< The candidates and new instructions, each after those that it uses.
};

REFLIR_ENGINE AnyPass SaturationPass(std::string name, const std::vector<Rule>& rules, const SaturateOptions& options,
                                     const Cost& cost, const SharedHooks& hooks) {
  static_cast<void>(EGraph().Saturate(rules, options));  // This rejects a bad rule or a goal before the pass runs.
  return {std::move(name), [=](const ObjectRef& function, Diagnostics& /*diagnostics*/) {
            Work work(function, *hooks, true);
            Rewritten<ObjectRef> result{Saturator(work).Run(rules, options, cost), work.Finish()};
            // A class may hold `u - u` and `v - v` but no `0`. The chosen one may then use a value that is not defined
            // where the other was. If the result is not valid SSA, the function is left as it was.
            if (!result.root.same_as(function) && !DiagnoseSsa(result.root).empty()) result.root = function;
            return result;
          }};
}

}  // namespace reflir::detail::flow
