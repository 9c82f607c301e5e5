// Bottom-up inlining over the call graph of a module.
//
// A depth-first search finishes each function after its callees, so what is inlined has had its own calls inlined
// already. A call of an unfinished function closes a cycle, and stays. If `main` calls `f`, `f` calls `g` and `g` calls
// `f`, then `g` is finished first and keeps its call. Then `g` is inlined into `f`, and `f` into `main`.
//
// A callee with one block is inserted in place of the call. For any other, the caller's block is split after the call.
// The call's results become the parameters of the second half, and each return becomes a jump there.
#pragma once

#include <functional>
#include <reflir/flow/stock_passes.hpp>
#include <reflir/impl/flow/blocks.hpp>
#include <reflir/impl/structure/outermost.hpp>
#include <vector>

namespace reflir::detail::flow {

/// One run over a module. Functions are numbered in the order in which the module has them.
class Inliner {
 public:
  Inliner(const Hooks& hooks, InlineOptions options) : hooks_(hooks), options_(options) {}

  ObjectRef Run(const ObjectRef& module, const TypeInfo& type) {
    Work::Needed(hooks_.call, "call");
    Work::Needed(hooks_.returned, "returned");
    const std::vector<ObjectRef> before =
        Outermost(module, [&](const ObjectRef& node) { return node->GetTypeInfo().IsSubtypeOf(type); });
    functions_.resize(before.size());
    for (const Id i : IdsOf(before)) {
      const FieldInfo* name = FindIf(FieldsOf(before[i]->GetTypeInfo()).links(),
                                     [](const FieldInfo& field) { return field.options.symbol; });
      if (name == nullptr) throw TypeError("a ", before[i]->GetTypeKey(), " needs a field with the option `symbol`");
      if (const Object* variable = name->Read(before[i].get()).object()) numbers_[variable] = i;
    }
    std::vector<ObjectRef> after = before;
    nodes_ = &after;
    for (const Id root : IdsOf(before)) {
      if (functions_[root].is_begun) continue;
      for (LeanVector<Id> open{root}; !open.empty();) {
        const Id top = open.back();
        Function& function = functions_[top];
        if (!Exchange(function.is_begun, true)) Begin(top);
        if (function.next == function.calls.size()) {
          Finish(open.Pop());
          InlineRecursion(top);
        } else if (const Id callee = function.calls[function.next++].callee; !functions_[callee].is_begun) {
          open.push_back(callee);
        }
      }
    }
    return WithOutermost(module, before, after);
  }

 private:
  struct Call {
    Id instruction;
    Id callee;
  };
  struct Function {
    bool is_begun = false;
    Box<Work> work{};  ///< Set from Begin until Finish.
    LeanVector<Call> calls{};
    std::size_t next = 0;  ///< The next of `calls` for the search to follow.
    /// The number of instructions. It is SIZE_MAX until the function is finished, and if it cannot be inlined.
    std::size_t size = SIZE_MAX;
    std::size_t parameters = 0;
    std::size_t least_results = SIZE_MAX;  ///< The fewest values that any of its returns gives.
    bool has_one_block = false;
  };

  static bool AreVariables(const std::vector<ObjectRef>& nodes) {
    return AllOf(nodes, [](const ObjectRef& node) { return node.defined() && IsVariable(node.get()); });
  }

  /// Reads a function, and lists its calls of the module's functions.
  void Begin(Id number) {
    Function& function = functions_[number];
    Work& work = *(function.work = Box(new Work((*nodes_)[number], hooks_, true)));
    for (const Id id : work.Within(Body::kRoot)) {
      if (!work.instructions[id].is_plain() || !work.instructions[id].edges.empty()) continue;
      const std::optional<CallSite> site = work.Ask(hooks_.call, id);
      const Id* callee = site && site->callee.defined() ? numbers_.Find(site->callee.get()) : nullptr;
      if (callee != nullptr && AreVariables(site->arguments)) function.calls.push_back({id, *callee});
    }
  }

  /// Inlines the calls whose callees are finished and small enough, and stores the function's new node.
  void Finish(Id number) {
    Function& function = functions_[number];
    Work& work = *function.work;
    std::size_t growth = 0;
    // The last call goes first, so that splitting blocks moves no instruction twice.
    for (std::size_t i = function.calls.size(); i-- > 0 && growth < options_.max_growth;) {
      const auto [id, callee] = function.calls[i];
      if (functions_[callee].size <= options_.max_callee && Expand(work, id, callee)) growth += functions_[callee].size;
    }
    if (growth != 0) {
      work.ForgetEdges();
      work.RemoveUnreached();
      BlockCleaner(work).Run();
    }
    (*nodes_)[number] = work.Finish();
    Describe(work, function);
    function.work = nullptr;
  }

  /// Inlines a finished function into itself, up to `max_recursion` times and while it is small enough.
  void InlineRecursion(Id number) {
    Function& function = functions_[number];
    const auto is_own = [&](const Call& call) { return call.callee == number; };
    for (std::size_t i = 0;
         i < options_.max_recursion && function.size <= options_.max_callee && AnyOf(function.calls, is_own); ++i) {
      function.calls.clear();
      Begin(number);
      function.calls.EraseIf(std::not_fn(is_own));
      Finish(number);
    }
    function.next = function.calls.size();
  }

  /// Records what callers need to know of a finished function. It can be inlined only if it has one region and no
  /// operands, and each return gives variables and ends a block of that region.
  void Describe(Work& work, Function& function) const {
    const Id entry = work.regions[1].first;
    function.size = function.least_results = SIZE_MAX;
    if (work.instructions[Body::kRoot].regions.count != 1 || !work.instructions[Body::kRoot].operands.empty() ||
        entry == kNone)
      return;
    const LeanVector<Id> all = work.Within(Body::kRoot);
    for (const Id id : LeanSpan<const Id>(all).From(1)) {
      const Instruction& own = work.instructions[id];
      const auto returned = own.is_plain() && own.edges.empty() ? work.Ask(hooks_.returned, id) : std::nullopt;
      if (!returned) continue;
      if (work.OwnerOf(own.block) != Body::kRoot || own.next != kNone || !AreVariables(*returned)) return;
      function.least_results = std::min(function.least_results, returned->size());
    }
    function.has_one_block = work.blocks[entry].next == kNone && function.least_results != SIZE_MAX;
    if (work.blocks[entry].label == kNone && !function.has_one_block) return;
    function.parameters = work.ParametersOf(Body::kRoot).size() + work.blocks[entry].parameters.size();
    function.size = all.size() - 1;
  }

  /// Replaces one call by a copy of function `number` with fresh variables. Returns false, and changes nothing, if the
  /// arguments or results do not match, or if the block would have to be split and cannot be.
  bool Expand(Work& work, Id call, Id number) {
    const Function& callee = functions_[number];
    const std::optional<CallSite> site = work.Ask(hooks_.call, call);
    const LeanVector<Id> results(work.ResultsOf(call).begin(), work.ResultsOf(call).end());
    const Id block = work.instructions[call].block;
    if (!site || site->arguments.size() != callee.parameters || results.size() > callee.least_results) return false;
    if (!callee.has_one_block && (work.blocks[block].label == kNone || work.instructions[call].next == kNone))
      return false;
    Body copy(RenewBinders((*nodes_)[number]));
    const Id entry = copy.regions[1].first;
    std::size_t next = 0;
    for (const Id value : copy.ParametersOf(Body::kRoot))
      copy.ReplaceUses(value, copy.ValueOf(site->arguments[next++].get()));
    for (const Id value : copy.blocks[entry].parameters)
      copy.ReplaceUses(value, copy.ValueOf(site->arguments[next++].get()));
    // If the instruction is a return, erases it and gives the values that it returned.
    const auto returned_by = [&](Id id) -> std::optional<LeanVector<Id>> {
      const auto nodes = work.instructions[id].is_plain() && work.instructions[id].edges.empty()
                             ? work.Ask(hooks_.returned, id)
                             : std::nullopt;
      if (!nodes) return std::nullopt;
      LeanVector<Id> values;
      for (const Id i : IdsOf(results)) values.push_back(work.ValueOf((*nodes)[i].get()));
      work.Erase(id);
      return values;
    };
    if (callee.has_one_block) {
      for (const Id id : copy.InstructionsOf(entry)) work.InsertBefore(Share(copy.NodeOf(id)), call);
      const LeanVector<Id> values = returned_by(work.instructions[call].previous).value();
      for (const Id i : IdsOf(results)) work.ReplaceUses(results[i], values[i]);
      work.Erase(call);
      return true;
    }
    const Id continuation = work.Split(work.instructions[call].next);
    work.Erase(call);
    for (const Id value : results) work.AddParameter(continuation, value);
    for (const Id from : copy.BlocksOf(1)) {
      const Id to = from == entry ? block
                                  : work.InsertBlockLike(
                                        block, continuation,
                                        work.ValueOf(work.Keep(Share(copy.values[copy.blocks[from].label].node))));
      if (from != entry) work.blocks[to].node = work.Keep(Share(copy.blocks[from].node));
      for (const Id value : from != entry ? copy.blocks[from].parameters : IdList())
        work.AddParameter(to, work.ValueOf(copy.values[value].node));
      for (const Id id : copy.InstructionsOf(from)) work.Insert(Share(copy.NodeOf(id)), to, kNone);
      if (const auto values = returned_by(work.blocks[to].last)) work.AddJump(to, continuation, *values);
    }
    return true;
  }

  const Hooks& hooks_;
  InlineOptions options_;
  LeanVector<Function> functions_;
  std::vector<ObjectRef>* nodes_ = nullptr;  ///< The current node of each function.
  PointerMap<Id> numbers_;                   ///< The number of each function, by the variable in its `symbol` field.
};

}  // namespace reflir::detail::flow
