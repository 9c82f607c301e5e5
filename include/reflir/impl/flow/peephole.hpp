// Applies rewrite rules to the instructions of a function in SSA form, with a worklist.
//
// If a result `stands_for` a pure expression, a pattern sees through the variable to that expression. So the rule
// `sub(add(?x, ?y), ?y) => ?x` matches the second of these instructions:
//
//     %s = add(%a, %b)
//     %d = sub(%s, %b)
//
// The replacement is the variable `%a`, so the uses of `%d` become uses of `%a`, their instructions are queued again,
// and `%d` is erased. `%s` is left for dead code elimination. A replacement with new inner nodes is flattened into
// instructions by the hook `name`.
#pragma once

#include <reflir/algo/rewrite.hpp>
#include <reflir/impl/flow/work.hpp>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/rules/effect_check.hpp>
#include <reflir/impl/rules/inherit.hpp>
#include <reflir/impl/rules/matcher.hpp>
#include <reflir/impl/rules/rule_set.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/rewrite/mutate.hpp>
#include <reflir/rewrite/rewriter.hpp>
#include <reflir/rewrite/splice.hpp>

namespace reflir::detail::flow {

class Peephole {
 public:
  Peephole(Work& work, const RuleSet& rules, RewriteReport& report) : work_(work), rules_(rules), report_(report) {}

  void Run(RewriteOptions options) {
    const auto meaning_of = [&](const Object* variable) { return MeaningOf(variable); };
    const auto is_single = [&](const Object* node) {
      const Id* named = Seen(node);
      const Id value = named != nullptr ? *named : work_.Find(node);
      return value != kNone ? work_.values[value].use_count == 1 : !IsVariable(node);
    };
    const Names names{meaning_of, is_single};
    matcher_.names = &names;
    left_ = options.max_rewrites != 0 ? options.max_rewrites
                                      : 10'000 + 10 * (work_.instructions.size() + work_.uses.size());
    for (const Id block : LeanSpan<const Id>(work_.cfg().order).From(1)) {
      for (const Id id : work_.InstructionsOf(block)) Queue(id);
    }
    for (std::size_t next = 0; next < queue_.size() && report_.converged; ++next) {
      if (next % 4096 == 0) CheckInterrupt();
      is_queued_[queue_[next]] = false;
      Visit(queue_[next]);
    }
    if (report_.fired.empty()) return;
    Require(work_, [](Checks& checks) {
      checks.Jumps(true);
      checks.ErasedValues();
      checks.Assignments();
    });
  }

 private:
  void Queue(Id id) {
    is_queued_.resize(work_.instructions.size());
    if (!Exchange(is_queued_[id], true)) queue_.push_back(id);
  }

  /// Queues the users of a value, and their users too, since a pattern may see through the former.
  void QueueUsers(Id value, int levels = 2) {
    for (const Id use : work_.UsesOf(value)) {
      const Id user = work_.uses[use].instruction;
      if (user < is_queued_.size() && is_queued_[user]) continue;
      Queue(user);
      for (const Id result : levels > 1 ? work_.ResultsOf(user) : LeanSpan<const Id>()) QueueUsers(result, levels - 1);
    }
  }

  /// Returns the pure expression that a variable stands for, or null. It notes the pair in `seen_`.
  const Object* MeaningOf(const Object* variable) {
    const Id value = IsVariable(variable) ? work_.Find(variable) : kNone;
    if (value == kNone || work_.values[value].kind != Value::kResult) return nullptr;
    const Id definition = work_.values[value].owner;
    const Object* meaning = work_.instructions[definition].effects.any() ? nullptr : work_.ExpressionOf(definition);
    if (meaning == nullptr || IsVariable(meaning)) return nullptr;
    return seen_.push_back({meaning, value}).first;
  }

  /// Returns the value through which the current match reached this expression, or null.
  const Id* Seen(const Object* expression) const {
    const auto* found = FindIf(seen_, [&](const auto& one) { return one.first == expression; });
    return found != nullptr ? &found->second : nullptr;
  }

  /// Tries each rule on the instruction's expression and then on the instruction itself, until one fires.
  void Visit(Id id) {
    if (work_.instructions[id].block == kNone || !work_.instructions[id].is_plain()) return;
    for (const Rule& rule : rules_.rules) {
      const TypeInfo* wanted = NodeTypeOf(*rule.pattern.search());
      for (const Object* root : {work_.ExpressionOf(id), work_.NodeOf(id)}) {
        if (root == nullptr || (wanted != nullptr && !root->GetTypeInfo().IsSubtypeOf(*wanted))) continue;
        if (Blaming("rule", rule.name, [&] { return Fire(rule, id, root); })) return;
      }
    }
  }

  /// Tries one rule at `root`, which is the instruction `id` or its expression. Returns whether the rule gave a result.
  bool Fire(const Rule& rule, Id id, const Object* root) {
    const Program& program = Program::Of(*rule.pattern.search());
    ObjectRef result;
    seen_.clear();
    const bool has_matched = matcher_.Run(program, Borrowed<>(root).handle, [&] {
      result = rule.replace(matcher_.matched());
      if (!result.defined() || result.get() == root) return false;
      if (!work_.instructions[id].effects.any() || rule.may_change_effects) return true;
      const bool is_function = RuleFacts(rule).right == nullptr;
      LeanVector<const Object*> named = matcher_.NamedNodes(program);
      if (is_function) named.push_back(root);
      const KeepAlive keep = [](const Object* /*node*/) {};
      if (EffectCheck<>(keep).Allows({root, result.get(), named, is_function, false})) return true;
      ++report_.refused[rule.name];
      return false;
    });
    matcher_.Clear();
    if (!has_matched) return false;
    if (left_-- == 0) {
      report_.converged = false;
      report_.unsettled.push_back(rule.name);
      return true;
    }
    ++report_.fired[rule.name];
    root == work_.instructions[id].node ? ReplaceInstruction(id, result) : ReplaceExpression(id, result);
    return true;
  }

  /// Flattens the nodes below `root`. An expression that the pattern saw through becomes its variable again, and a new
  /// one gets an instruction in front of `before`. The child `unnamed` stays an expression, since the root's own result
  /// stands for it.
  ObjectRef Named(const ObjectRef& root, const Object* unnamed, Id before) {
    const auto on_entry = [&](const ObjectRef& node) -> ObjectRef {
      if (const Id* value = node.get() != unnamed ? Seen(node.get()) : nullptr) return work_.VariableOf(*value);
      return IsVariable(node.get()) ? node : nullptr;
    };
    const auto on_exit = [&](const ObjectRef& node) -> ObjectRef {
      const ObjectRef made = work_.hooks.name ? work_.hooks.name(node) : nullptr;
      if (!made.defined()) return node;
      const Id id = work_.InsertDefinition("name", made, nullptr, work_.instructions[before].block, before);
      Queue(id);
      return work_.VariableOf(work_.ResultsOf(id)[0]);
    };
    return MapChildren(root, [&](const ObjectRef& child) {
      return child.get() == unnamed ? Named(child, nullptr, before) : Rewrite(child, on_entry, on_exit);
    });
  }

  void ReplaceExpression(Id id, const ObjectRef& expression) {
    const Id result = work_.ResultsOf(id)[0];
    const Id* named = Seen(expression.get());
    if (named != nullptr || IsVariable(expression.get())) {
      const Id value = named != nullptr ? *named : work_.ValueOf(work_.Keep(expression));
      QueueUsers(result);
      work_.ReplaceUses(result, value);
      return work_.Erase(id);
    }
    const ObjectRef old = Share(work_.NodeOf(id));
    Queue(work_.Replace(id, WithAttrs(old, {{Work::MeaningField(old.get())->name, Named(expression, nullptr, id)}})));
    QueueUsers(result);
  }

  void ReplaceInstruction(Id id, const ObjectRef& replacement) {
    const SpliceNode* splice = replacement.as<SpliceNode>();
    const ObjectRef old = Share(work_.NodeOf(id));
    const LeanVector<Id> results(work_.ResultsOf(id).begin(), work_.ResultsOf(id).end());
    // The old instruction stays for now, to mark where to insert. It gives up its results, so that the new instructions
    // can define them.
    for (const Id value : results) work_.values[value].kind = Value::kErased;
    work_.instructions[id].results.count = 0;
    for (const ObjectRef& item : splice != nullptr ? splice->items : std::vector{replacement}) {
      const FieldInfo* field = Work::MeaningField(&*item);
      ObjectRef named = Named(item, field != nullptr ? ChildOf(field->Read(item.get())) : nullptr, id);
      if (ObjectRef completed =
              Completed(named.get(), false, [&](const FieldInfo& one) { return CarriedValue(old.get(), one); }))
        named = completed;
      Queue(work_.InsertBefore(named, id));
    }
    work_.Erase(id);
    for (const Id value : results) QueueUsers(value);
  }

  Work& work_;
  const RuleSet& rules_;
  RewriteReport& report_;
  PatternMatcher matcher_;
  /// The expressions that the current match has seen through, each with the value that stands for it.
  LeanVector<std::pair<const Object*, Id>> seen_;
  Stack<Id> queue_;
  LeanVector<bool> is_queued_;
  std::size_t left_ = 0;  ///< How many more rewrites are allowed.
};

}  // namespace reflir::detail::flow
