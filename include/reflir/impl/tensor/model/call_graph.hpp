// The functions of a module and the bodies inside them, and which steps run which.
//
// A *routine* is a function or a body, with its own GraphIndex. A *site* is a step that runs a routine. For
//
//     main(c, x) { a = npu_0(x);  y = If(c, fn() { Relu(a) }, fn() { Neg(a) }) }
//
// the routines are "main", "npu_0", "y/then_branch" and "y/else_branch". Step `a` has one site, and step `y` has two.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <reflir/impl/tensor/ir/allowance.hpp>
#include <reflir/impl/tensor/ir/specialise.hpp>
#include <reflir/impl/tensor/model/bodies.hpp>
#include <reflir/impl/tensor/model/parts.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace reflir::detail {

struct Routine {
  enum class Kind : std::uint8_t { kFunction, kBranch, kLoopBody };
  struct Site {
    std::uint32_t step;
    /// The position in CallGraph::routines().
    std::size_t callee;
    /// The caller's value for each parameter of the callee, or kNoValue.
    std::vector<ValueId> args;
  };

  String name;
  std::shared_ptr<const GraphIndex> index;
  Kind kind = Kind::kFunction;
  /// Set only if the routine is a branch or a loop's body.
  Body body{};
  /// The nesting depth: 0 for a function, 1 for a body directly inside a function, and so on.
  std::size_t depth = 0;
  /// The routine through which this one was first reached. It is null for "main", and for every function under
  /// kWholeModule.
  const Routine* parent = nullptr;
  /// For a function, its name in the module. A specialised copy has another `name`, such as "f@1".
  String function_name{};
  /// The call sites, sorted by step.
  std::vector<Site> sites{};

  [[nodiscard]] std::span<const Site> SitesOf(const GraphIndex::Step& step) const {
    const auto found = std::ranges::equal_range(sites, &step - index->steps().data(), {}, &Site::step);
    return {found.begin(), found.end()};
  }
};

class CallGraph {
 public:
  enum class Reach : bool {
    /// The graph has each function once, with its declared types, and every body.
    kWholeModule,
    /// The graph has only what the results of "main" need, without branches that are known not to be taken. A function
    /// that is called with other types than it declares gets a specialised routine for each list of types.
    kWhatMainRuns,
  };

  /// `main` is the index of the typed module's "main", which becomes the first routine.
  CallGraph(const Module& module, std::shared_ptr<const GraphIndex> main, Reach reach)
      : module_(module), defaults_(DefaultedInputsOf(module)), reach_(reach) {
    routines_.push_back({.name = "main", .index = std::move(main), .function_name = "main"});
    by_signature_["main"] = 0;
    for (const auto& [name, function] : module->functions) {
      if (reach == Reach::kWholeModule)
        FunctionRoutine(name, name.str(), nullptr, [&, &given = function] { return given; });
    }
    for (std::size_t i = 0; i < routines_.size(); ++i)
      AddSites(routines_[i]);  // NOLINT(modernize-loop-convert): it grows.
  }

  [[nodiscard]] const std::deque<Routine>& routines() const { return routines_; }

  /// Returns the positions of the routines that "main" reaches, in post-order. A routine comes after its callees,
  /// except in a recursive cycle.
  [[nodiscard]] std::vector<std::size_t> CalleesFirst() const {
    std::vector<std::size_t> order;
    std::vector<bool> met(routines_.size());
    met[0] = true;
    for (std::vector<std::pair<std::size_t, std::size_t>> stack{{0, 0}}; !stack.empty();) {
      auto& [routine, next] = stack.back();
      if (next == routines_[routine].sites.size()) {
        order.push_back(routine);
        stack.pop_back();
      } else if (const std::size_t callee = routines_[routine].sites[next++].callee; !met[callee]) {
        met[callee] = true;
        stack.emplace_back(callee, 0);
      }
    }
    return order;
  }

 private:
  void AddSites(Routine& routine) {
    const GraphIndex& index = *routine.index;
    const std::vector<bool> needed = NeededByResults(index);
    for (std::uint32_t position = 0; position < index.steps().size(); ++position) {
      const GraphIndex::Step& step = index.steps()[position];
      const auto* call = ExprAs<CallNode>(step.expr);
      if (call == nullptr || (reach_ == Reach::kWhatMainRuns && !AnyOf(needed, step))) continue;
      if (const GlobalVarNode* global = call->op.as<GlobalVarNode>())
        routine.sites.push_back(
            {position, Callee(routine, global->name, call->args), ValuesOf(index, *call, call->args.size())});
      for (Body& body : BodiesOf(index, step, defaults_, routine.depth)) AddBody(routine, position, std::move(body));
    }
  }

  void AddBody(Routine& outer, std::uint32_t position, Body body) {
    const GraphIndex& index = *outer.index;
    const GraphIndex::Step& step = index.steps()[position];
    const CallNode& call = *ExprAs<CallNode>(step.expr);
    const bool is_branch = call.op.as<OpNode>()->name == "If";
    if (is_branch && reach_ == Reach::kWhatMainRuns && KnownTruth(*call.args[0]) == (body.argument != 1)) return;
    std::vector<ValueId> args = ValuesOf(index, call, body.num_own_params());
    args.insert(args.end(), body.captured.begin(), body.captured.end());
    outer.sites.push_back({position, routines_.size(), std::move(args)});
    const std::string prefix = &outer == &routines_[0] ? "" : StrCat(outer.name, '/');
    const char* role = !is_branch ? "body" : (body.argument == 1 ? "then_branch" : "else_branch");
    routines_.push_back({.name = StrCat(prefix, index.values()[step.values.first].name, '/', role),
                         .index = std::make_shared<const GraphIndex>(body.closed),
                         .kind = is_branch ? Routine::Kind::kBranch : Routine::Kind::kLoopBody,
                         .body = std::move(body),
                         .depth = outer.depth + 1,
                         .parent = &outer});
  }

  /// Returns the value of each of the first `count` arguments. An absent argument, or the whole tuple of a call with
  /// several outputs, gives kNoValue.
  static std::vector<ValueId> ValuesOf(const GraphIndex& index, const CallNode& call, std::size_t count) {
    std::vector<ValueId> values(count, kNoValue);
    for (std::size_t i = 0; i < std::min(count, call.args.size()); ++i) {
      if (const GraphIndex::Range range = index.Find(call.args[i].get()); range.count == 1) values[i] = range.first;
    }
    return values;
  }

  /// Returns the position of the routine that a call of the function `name` runs, and adds that routine if it is new.
  /// All that Specialised takes from a call.
  static std::string SignatureOfCall(const String& name, const Array<Expr>& args) {
    std::string text = StrCat(name, ' ', Repr(TypesOf(args)));
    for (const Expr& arg : args) {
      text += ';';
      for (const Element& element : OwnsElements(*arg) ? CachedElements(arg->checked_type()) : Elements())
        text += StrCat(Repr(element.value), '*', FormatFloat(element.scale, false), ',');
    }
    return text;
  }

  std::size_t Callee(const Routine& caller, const String& name, const Array<Expr>& args) {
    const Function function = module_->Lookup(name);
    const auto is_declared = [](const Expr& arg, const Var& param) {
      return StructuralEqual(arg->checked_type_, param->checked_type_);
    };
    if (reach_ == Reach::kWholeModule || std::ranges::equal(args, function->params, is_declared))
      return FunctionRoutine(name, name.str(), &caller, [&] { return function; });
    // A recursive call could have new types at each level, so it reuses the routine that is already on the chain of
    // callers. Only a function with a ret_annotation can be recursive.
    for (const Routine* open = &caller; open != nullptr && function->ret_annotation.defined(); open = open->parent) {
      if (open->function_name == name)
        return static_cast<std::size_t>(
            std::ranges::find(routines_, open, [](const Routine& routine) { return &routine; }) - routines_.begin());
    }
    return FunctionRoutine(name, SignatureOfCall(name, args), &caller, [&] { return Specialised(function, args); });
  }

  template <class MakeFunction>
  std::size_t FunctionRoutine(const String& name, std::string signature, const Routine* caller, MakeFunction make) {
    const auto [entry, is_new] = by_signature_.try_emplace(std::move(signature), routines_.size());
    if (!is_new) return entry->second;
    const std::size_t earlier = copies_[name]++;
    routines_.push_back({.name = earlier == 0 ? name : String(StrCat(name, '@', earlier)),
                         .index = std::make_shared<const GraphIndex>(make()),
                         .parent = caller,
                         .function_name = name});
    if (earlier != 0) copied_nodes_.Spend(routines_.back().index->steps().size());
    return entry->second;
  }

  Module module_;
  DefaultedInputs defaults_;
  Reach reach_;
  std::deque<Routine> routines_;
  /// The position of each function's routine. The key is its name, followed by the argument types if it is specialised.
  std::map<std::string, std::size_t> by_signature_;
  /// How many routines each function has, and the limit on the total size of the further copies.
  std::map<String, std::size_t> copies_;
  Allowance copied_nodes_ = ExpandedNodes();
};

}  // namespace reflir::detail
