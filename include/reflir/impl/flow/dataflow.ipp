// Defines what <reflir/flow/dataflow.hpp> declares. solver.hpp has the algorithm.
#pragma once

#include <reflir/flow/dataflow.hpp>
#include <reflir/impl/flow/index.hpp>
#include <reflir/impl/flow/solver.hpp>

namespace reflir::detail::flow {

REFLIR_ENGINE LeanVector<bool> Solve(const AnyControlFlow& flow, const Problem& problem,
                                     Callback<void(const ObjectRef&, Row, Row)> transfer,
                                     Callback<bool(const ObjectRef&, Row, std::size_t)> along) {
  const Body& body = flow.index().body;
  const auto transfer_at = [&](Id id, Row from, Row to) {
    transfer(Borrowed<>(body.instructions[id].node).handle, from, to);
  };
  const auto along_at = [&](Id id, Row from, std::size_t i) {
    return along(Borrowed<>(body.instructions[id].node).handle, from, i);
  };
  Solver solver(flow.index().cfg, flow.index().region, problem, transfer_at, along_at);
  solver.Run();
  return std::move(solver.is_reached);
}

REFLIR_ENGINE Cell NumberOfBlock(const AnyControlFlow& flow, const ObjectRef& block) {
  return flow.index().BlockOf(block, true);
}

REFLIR_ENGINE Cell NumberOfValue(const AnyControlFlow& flow, const ObjectRef& value) {
  const Id id = flow.index().body.Find(&*value);
  if (id == kNone) throw KeyError("the function neither defines nor uses ", VariableLabel(value.get()));
  return id;
}

}  // namespace reflir::detail::flow
