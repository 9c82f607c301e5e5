// Fails every allocation, type rule and rewrite rule in turn, in inference, passes, Reflector and the C API.
#include <reflir/plugin.hpp>

#include "faults.hpp"
#include "model.hpp"

REFLIR_DEFINE_C_API();

namespace {

using namespace model;
using faults::Trial;

/// It has a duplicate, a value without a name and an unused one.
Module Small() {
  const Var x = Input("x");
  const Call joined = Apply("Join", {Apply("Repeat", {x}, "a"), Apply("Repeat", {x})}, "y");
  return ModuleFromExpr(MakeFunction({x}, joined, {.unused = {Apply("Join", {x}, "unused")}}));
}

/// Inference fills caches as it goes, so a failure may leave some types, but never a wrong one.
void CheckInference() {
  faults::Check("InferType", [] {
    const Var x = Input("x"), v = MakeVar("v"), p = Input("p");
    const Expr body = MakeLet(v, MakeCall(MakeGlobalVar("f"), {x}), Apply("Repeat", {v}));
    const Module module =
        MakeModule({{"main", MakeFunction({x}, body)}, {"f", MakeFunction({p}, Apply("Repeat", {p}))}});
    const auto typed = std::make_shared<Module>();
    return Trial{[=] { *typed = InferType(module); },
                 [=] { return Repr(module) + (*typed ? Repr((*typed)->Lookup("main")->checked_type()) : ""); }};
  });
}

void CheckGraph(const char* name, const std::function<void(Reflector&, std::string&)>& act) {
  const Module module = Small();
  faults::Check(name, [&] {
    const auto graph = std::make_shared<Reflector>(module);
    const auto output = std::make_shared<std::string>();
    return Trial{[=, &act] { act(*graph, *output); }, [=] { return Dump(*graph) + *output; }};
  });
}

void CheckEdit(const char* name, const std::function<void(Reflector&)>& edit) {
  CheckGraph(name, [&](Reflector& graph, std::string& /*output*/) { edit(graph); });
}

void CheckEdits() {
  CheckEdit("SetAttrs", [](Reflector& graph) { graph.SetAttrs("a", {{"times", 3}}); });
  CheckEdit("SetInputTypes", [](Reflector& graph) {
    graph.SetInputTypes({{"x", MakeTensorType({4}, DataType::Bool())}});
  });
  CheckEdit("BindInputs", [](Reflector& graph) { graph.BindInputs({{"x", NDArray::FromValues<float>({1}, {2})}}); });
  CheckEdit("ReplaceAllUses", [](Reflector& graph) {
    graph.ReplaceAllUses("y", Apply("Join", {graph.GetNode("y").expr(), Input("z")}, "a"));
  });
  const std::string other = SaveJSON(ModuleFromExpr(Apply("Join", {Input("x")}, "b")));
  CheckEdit("Import", [&](Reflector& graph) { graph.Import(other); });
  CheckEdit("LoadGraph", [&](Reflector& graph) { graph.LoadGraph(std::as_bytes(std::span(other))); });
  const std::vector<Pass> passes{MergeDuplicates(), Simplify(), RemoveDeadCode()};
  CheckEdit("RunPasses", [&](Reflector& graph) { graph.Init(RunPasses(graph.module(), passes).module); });
}

void CheckQueries() {
  CheckGraph("DumpGraph", [](Reflector& graph, std::string& output) { output = Dump(graph); });
  CheckGraph("ToDot", [](Reflector& graph, std::string& output) { output = graph.ToDot(); });
  CheckGraph("FindSubgraph", [](Reflector& graph, std::string& output) {
    output = Repr(graph.FindSubgraph({"a", "y"}).ToModule()->Lookup("main")->checked_type());
  });
  CheckGraph("Run", [](Reflector& graph, std::string& output) {
    output = StrCat(graph.Run({{"x", NDArray::Scalar(1)}}, {.target = "echo"}).size());
  });
}

void CheckCApi() {
  faults::Check("the C API", [] {
    const auto node = std::make_shared<ObjectRef>();
    const auto act = [=] {
      const char* name = "name";
      const ReflirValue text{kReflirString, 0, 0, "x", 1, nullptr};
      ReflirValue made{};
      const int status = ReflirMakeNode("Var", &name, &text, 1, &made);
      if (status == kReflirOutOfMemory && made.object == nullptr) throw std::bad_alloc();
      *node = GetRef(reinterpret_cast<const Object*>(made.object));
      ReflirRelease(made.object);
    };
    return Trial{act, [=] { return StrCat(Repr(*node), node->use_count()); }};
  });
}

}  // namespace

int main() {
  on_callback = &faults::Point;
  CheckInference();
  CheckEdits();
  CheckQueries();
  CheckCApi();
  return faults::failures == 0 ? 0 : 1;
}
