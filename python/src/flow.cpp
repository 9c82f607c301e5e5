// Control flow, the editor, dataflow and the stock passes, for any IR in SSA form.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <reflir/flow.hpp>
#include <reflir/flow/saturation.hpp>
#include <reflir/impl/flow/index.hpp>

#include "bindings.hpp"
#include "functions.hpp"

namespace reflir::python {
namespace {

using Flow = ControlFlow<>;

void BindControlFlow(nb::module_& m) {
  const auto block = nb::arg("block");
  nb::class_<Flow>(m, "ControlFlow",
                   "The graph of the blocks in one region of a function. A label stands for its block.")
      .def(nb::init<const ObjectRef&, std::size_t>(), nb::arg("function"), nb::arg("region") = 0)
      .def_prop_ro("order", &Flow::order, "The blocks that are reached, in reverse post-order.")
      .def_prop_ro("loops", &Flow::loops, "The headers of the natural loops, outer ones first.")
      .def("block_of", &Flow::BlockOf, nb::arg("label"), "The block that has this label.")
      .def("reaches", &Flow::Reaches, block, "Whether there is a path from the entry to the block.")
      .def("successors", &Flow::Successors, block, "The target of each edge that leaves the block.")
      .def("predecessors", &Flow::Predecessors, block,
           "The source of each edge that enters the block, if it is reached.")
      .def("dominates", &Flow::Dominates, nb::arg("above"), block,
           "Whether `above` is on every path from the entry to the block.")
      .def("immediate_dominator", &Flow::ImmediateDominator, block,
           "The nearest other block that dominates it, or None for the entry.")
      .def("frontier", &Flow::Frontier, block, "The block's dominance frontier.")
      .def("post_dominates", &Flow::PostDominates, nb::arg("below"), block,
           "Whether `below` is on every path from the block to an exit, and there is one.")
      .def("immediate_post_dominator", &Flow::ImmediatePostDominator, block,
           "The nearest other block that post-dominates it, or None.")
      .def("loop_of", &Flow::LoopOf, block, "The header of the innermost loop that has the block, or None.")
      .def("outer_loop_of", &Flow::OuterLoopOf, block,
           "The header of the loop around the block's innermost one, or None.")
      .def("loop_blocks", &Flow::LoopBlocks, nb::arg("header"),
           "The loop's blocks, header first, with those of inner loops.")
      .def("loop_contains", &Flow::LoopContains, nb::arg("header"), block,
           "Whether the block is in this loop, or in one inside it.")
      .def("loop_depth", &Flow::LoopDepth, block, "How many loops the block is in.")
      .def("live_in", &Flow::LiveIn, block, "The variables that are live at the block's start.")
      .def("live_out", &Flow::LiveOut, block, "The variables that are live at the block's end.");
}

template <class Id>
void BindId(nb::module_& m, const char* name, const char* doc) {
  nb::class_<Id>(m, name, doc)
      .def(
          "__eq__", [](Id self, Id other) { return self == other; }, nb::is_operator())
      .def("__hash__", [](Id self) { return self.number; });
}

/// Wraps a method of the editor so that an absent id becomes None.
template <class Id, class Argument>
auto OrNone(Id (AnyEditor::*method)(Argument) const) {
  return [method](const AnyEditor& self, Argument argument) {
    const Id id = (self.*method)(argument);
    return id ? std::optional(id) : std::nullopt;
  };
}

void BindEditor(nb::module_& m) {
  using Editor = AnyEditor;
  using MaybeId = std::optional<InstructionId>;
  BindId<InstructionId>(m, "InstructionId", "An instruction of one Editor, whatever becomes of its node.");
  BindId<BlockId>(m, "BlockId", "A block of one Editor.");
  const nb::class_<Editor::Place> place(m, "Place", "Where an Editor puts an instruction.");
  const auto block = nb::arg("block"), instruction = nb::arg("instruction"), variable = nb::arg("variable");
  nb::class_<Editor>(m, "Editor", "A mutable view of one function, for one thread. `finish` gives the new function.")
      .def(nb::init<const ObjectRef&>(), nb::arg("function"))
      .def(
          "blocks", [](const Editor& self, MaybeId owner) { return self.Blocks(owner.value_or(InstructionId())); },
          nb::arg("owner").none() = nb::none(), "The blocks of the function, or of an instruction with regions.")
      .def("instructions", &Editor::Instructions, block, "The block's instructions, in order.")
      .def("first", OrNone(&Editor::First), block, "The block's first instruction, or None.")
      .def("last", OrNone(&Editor::Last), block, "The block's last instruction, or None.")
      .def("next", OrNone(&Editor::Next), instruction, "The instruction after this one in its block, or None.")
      .def("previous", OrNone(&Editor::Previous), instruction, "The instruction before this one in its block, or None.")
      .def("block_of", OrNone<BlockId, InstructionId>(&Editor::BlockOf), nb::arg(),
           "The block that holds this instruction.")
      .def("block_of", OrNone<BlockId, const ObjectRef&>(&Editor::BlockOf), nb::arg(),
           "The block that has this label or defines this value, or None.")
      .def("label_of", &Editor::LabelOf, block, "The variable that names the block, or None.")
      .def("parameters_of", &Editor::ParametersOf, block, "The variables that the block's jumps give values to.")
      .def("node_of", &Editor::NodeOf, instruction, "The instruction's node, with the edits so far.")
      .def("definition_of", OrNone(&Editor::DefinitionOf), variable,
           "The instruction that defines the value, or None for a parameter or a value from outside.")
      .def("users_of", &Editor::UsersOf, variable, "Each instruction that uses the value, or jumps to the label, once.")
      .def("use_count", &Editor::UseCount, variable, "How often the variable is used. A definition is not a use.")
      .def("before", &Editor::Before, instruction, "The place just before the instruction.")
      .def("after", &Editor::After, instruction, "The place just after the instruction.")
      .def_static("at_end", &Editor::AtEnd, block, "The place after the block's last instruction.")
      .def(
          "replace_uses",
          [](Editor& self, const ObjectRef& before, const ObjectRef& after, MaybeId user) {
            self.ReplaceUses(before, after, user.value_or(InstructionId()));
          },
          nb::arg("before"), nb::arg("after"), nb::arg("user").none() = nb::none(),
          "Replaces a value or a label everywhere, or only in the instruction `user`.")
      .def("insert", &Editor::Insert, nb::arg("place"), instruction,
           "Adds an instruction and gives its id. A second definition of a variable is a ValueError.")
      .def("replace", &Editor::Replace, nb::arg("old"), instruction,
           "Puts an instruction in the place of the old one, whose variables it may define.")
      .def("move", &Editor::Move, instruction, nb::arg("place"), "Moves the instruction, which keeps its id.")
      .def("erase", &Editor::Erase, instruction,
           "Removes the instruction. A result that still has a use is a ValueError.")
      .def("insert_block", &Editor::InsertBlock, nb::arg("after"), block,
           "Adds a block with its instructions, and gives its id.")
      .def("move_block", &Editor::MoveBlock, block, nb::arg("after"), "Moves the block within its region.")
      .def("erase_block", &Editor::EraseBlock, block,
           "Removes the block. A value or label that is still used elsewhere is a ValueError.")
      .def("split_block", &Editor::SplitBlock, nb::arg("first"), nb::arg("label"),
           "Moves the instructions from `first` on to a new block. The old one then needs a terminator.")
      .def("add_parameter", &Editor::AddParameter, block, variable,
           "Appends a parameter, for which each jump to the block then needs an argument.")
      .def("add_argument", &Editor::AddArgument, nb::arg("terminator"), nb::arg("successor"), nb::arg("value"),
           "Appends an argument to the terminator's edge of this number.")
      .def("erase_parameter", &Editor::EraseParameter, variable,
           "Removes a block's parameter that has no use, and the arguments for it.")
      .def("finish", &Editor::Finish,
           "The function with all edits, sharing what is unchanged. A faulty jump is a DiagnosticError.");
}

/// A dataflow fact that is any Python object. The solver runs with the GIL.
struct PythonFact {
  nb::object held;
  bool operator==(const PythonFact& other) const { return held.is(other.held) || held.equal(other.held); }
};

template <class Analysis>
Analysis AnalysisOf(nb::handle bottom, nb::handle join, std::size_t max_changes, bool backward, nb::handle boundary) {
  const auto joined = [join](const PythonFact& a, const PythonFact& b) {
    return PythonFact{CallPython(join, nb::make_tuple(a.held, b.held))};
  };
  return {{{nb::borrow(bottom)}, joined, max_changes},
          backward ? Direction::kBackward : Direction::kForward,
          {nb::borrow(boundary)}};
}

/// For each block that is reached, its facts at the start and at the end.
nb::dict SolveDense(const Flow& flow, nb::handle bottom, nb::handle join, std::size_t max_changes, bool backward,
                    nb::handle boundary, nb::handle transfer, nb::handle along) {
  auto analysis = AnalysisOf<DenseAnalysis<PythonFact>>(bottom, join, max_changes, backward, boundary);
  analysis.transfer = [&](const ObjectRef& node, PythonFact& fact) {
    fact.held = CallPython(transfer, nb::make_tuple(node, fact.held));
  };
  if (!along.is_none()) {
    analysis.along = [&](const ObjectRef& node, std::size_t i, PythonFact& fact) {
      return !(fact.held = CallPython(along, nb::make_tuple(node, i, fact.held))).is_none();
    };
  }
  const DenseFacts facts(flow, analysis);
  nb::dict all;
  for (const ObjectRef& block : flow.order()) {
    if (facts.Reaches(block)) all[WrapNode(block)] = nb::make_tuple(facts.AtStart(block).held, facts.AtEnd(block).held);
  }
  return all;
}

nb::dict SolveSparse(const Flow& flow, nb::handle bottom, nb::handle join, std::size_t max_changes, bool backward,
                     nb::handle boundary, nb::handle transfer, nb::handle may_take) {
  const auto listed = [](std::span<const PythonFact> facts) {
    nb::list list;
    for (const PythonFact& fact : facts) list.append(fact.held);
    return list;
  };
  auto analysis = AnalysisOf<SparseAnalysis<PythonFact>>(bottom, join, max_changes, backward, boundary);
  analysis.transfer = [&](const ObjectRef& node, std::span<const PythonFact> from, std::span<PythonFact> to) {
    const nb::tuple given(CallPython(transfer, nb::make_tuple(node, listed(from))));
    if (given.size() != to.size())
      throw ValueError("for this ", node->GetTypeKey(), ", the transfer must give ", to.size(), " facts, but gave ",
                       given.size());
    for (std::size_t i = 0; i < to.size(); ++i) to[i].held = given[i];
  };
  if (!may_take.is_none()) {
    analysis.may_take = [&](const ObjectRef& node, std::span<const PythonFact> from, std::size_t i) {
      return static_cast<bool>(nb::bool_(CallPython(may_take, nb::make_tuple(node, listed(from), i))));
    };
  }
  const SparseFacts facts(flow, analysis);
  nb::dict all;
  for (const detail::flow::Value& value : flow.erased().index().body.values) {
    if (value.kind != detail::flow::Value::kLabel)
      all[WrapNode(detail::Share(value.node))] = facts.Of(detail::Share(value.node)).held;
  }
  return all;
}

Any FactsAsArray(std::span<const Any> operands) { return Array<Any>(operands.begin(), operands.end()); }

detail::flow::SharedHooks HooksOf(const nb::dict& functions) {
  detail::flow::Hooks hooks;
  const auto bind = [&](auto& hook, const char* name, auto convert) {
    if (!functions.contains(name)) return;
    hook = [convert,
            callback = nb::cast<const KeptFunction&>(functions[name]).callback]<class... Args>(const Args&... args) {
      const auto passed = []<class T>(const T& one) -> Any {
        if constexpr (std::same_as<T, std::span<const Any>>) {
          return FactsAsArray(one);
        } else {
          return one;
        }
      };
      return convert(callback(passed(args)...));
    };
  };
  const auto node = [](const Any& result) { return result.cast<ObjectRef>(); };
  const auto truth = [](const Any& result) { return result.cast<bool>(); };
  bind(hooks.jump, "jump", node);
  bind(hooks.copy, "copy", node);
  bind(hooks.constant, "constant", node);
  bind(hooks.undefined, "undefined", node);
  bind(hooks.name, "name", node);
  bind(hooks.fold, "fold", [](const Any& result) { return result; });
  bind(hooks.taken, "taken", [](const Any& result) { return result.cast<std::optional<std::size_t>>(); });
  bind(hooks.is_copy, "is_copy", truth);
  bind(hooks.commutes, "commutes", truth);
  bind(hooks.is_loop, "is_loop", truth);
  bind(hooks.call, "call", [](const Any& result) -> std::optional<CallSite> {
    if (!result.defined()) return std::nullopt;
    const auto pair = result.cast<Array<Any>>();
    return CallSite{pair[0].cast<ObjectRef>(), pair[1].cast<std::vector<ObjectRef>>()};
  });
  bind(hooks.returned, "returned",
       [](const Any& result) { return result.cast<std::optional<std::vector<ObjectRef>>>(); });
  return std::make_shared<const detail::flow::Hooks>(std::move(hooks));
}

const Binder kFlowBinder([](nb::module_& m) {
  BindControlFlow(m);
  BindEditor(m);
  const auto any = nb::arg().none();
  m.def("solve_dense", &SolveDense, nb::arg(), any, nb::arg(), nb::arg(), nb::arg(), any, nb::arg(), any);
  m.def("solve_sparse", &SolveSparse, nb::arg(), any, nb::arg(), nb::arg(), nb::arg(), any, nb::arg(), any);
  m.def(
      "stock_pass",
      [](const nb::dict& hooks, int which, std::size_t max_size) {
        return StockPass(static_cast<detail::flow::Stock>(which), HooksOf(hooks), max_size);
      },
      Keeping());
  m.def(
      "peephole_pass",
      [](const nb::dict& hooks, std::string name, std::vector<Rule> rules, std::size_t max_rewrites) {
        return detail::flow::PeepholePass(std::move(name), std::move(rules), {max_rewrites}, HooksOf(hooks));
      },
      Keeping());
  m.def(
      "ssa_saturation_pass",
      [](const nb::dict& hooks, std::string name, const std::vector<Rule>& rules, const SaturateOptions& options,
         const Cost& cost) {
        return detail::flow::SaturationPass(std::move(name), rules, options, cost, HooksOf(hooks));
      },
      Keeping());
  m.def(
      "inline_pass",
      [](const nb::dict& hooks, const String& key, std::size_t max_callee, std::size_t max_growth,
         std::size_t max_recursion) {
        return detail::flow::InlinePass(GetTypeInfo(key), {max_callee, max_growth, max_recursion}, HooksOf(hooks));
      },
      Keeping());
});

}  // namespace
}  // namespace reflir::python
