// A small model over operators of its own, which spares a client the compile time of <reflir/ops.hpp>.
#pragma once

#include <reflir/graph.hpp>
#include <reflir/transform/passes/dead_code.hpp>
#include <reflir/transform/passes/duplicates.hpp>
#include <sstream>

namespace model {

using namespace reflir;

struct RepeatAttrs {
  std::int64_t times = 2;
  REFLIR_DECLARE_NODE(RepeatAttrs, "model.RepeatAttrs", Object);
};

/// Each callback below calls it first.
inline void (*on_callback)() = [] {};

REFLIR_REGISTER_OP("Join").set_type_rule([](const TypeContext& context) {
  on_callback();
  return context.type(0);
});
REFLIR_REGISTER_OP("Repeat").set_attrs_type<RepeatAttrs>().set_type_rule([](const TypeContext& context) {
  on_callback();
  return MakeTensorType({context.shape(0)[0] * context.attrs<RepeatAttrs>().times}, context.dtype(0));
});
REFLIR_REGISTER_OP("Select").set_type_rule([](const TypeContext& context) {
  on_callback();
  return MakeTensorType({context.FreshSize()}, context.dtype(0));
});

/// Gives back its feeds, once it has loaded the graph.
REFLIR_REGISTER_TARGET("echo", [](std::string_view bytes, const Map<String, NDArray>& feeds,
                                  const std::vector<std::string>& /*outputs*/) {
  on_callback();
  return LoadBinary(bytes).defined() ? feeds : Map<String, NDArray>();
});

inline Var Input(const char* name) { return MakeVar(name, MakeTensorType({"n"}, DataType::Float(32))); }

inline Call Apply(const char* op, Array<Expr> args, const char* name = "") {
  return MakeCall(GetOp(op), std::move(args), nullptr, {.name = name});
}

/// Rewrites Join(x, x) to x.
inline Pass Simplify() {
  const pattern::Capture<Expr> x;
  return {"simplify", {{"same", pattern::CallOf("Join", x, x), [=](const Matched& m) {
                          on_callback();
                          return m[x];
                        }}}};
}

inline std::string Dump(const Reflector& graph) {
  std::ostringstream text;
  text.exceptions(std::ios::badbit);
  graph.DumpGraph(text);
  return text.str();
}

}  // namespace model
