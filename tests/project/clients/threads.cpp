// Built with ThreadSanitizer. Threads share one graph while another registers types, handlers and functions.
#include <atomic>
#include <reflir/ir.hpp>
#include <thread>

using namespace reflir;

template <int kIndex>
struct Late {
  REFLIR_DECLARE_NODE(Late, std::string_view("Late....").substr(0, 4 + kIndex), Object);
};

int main() {
  const Op twice =
      OpRegistration("Twice").set_type_rule([](const TypeContext& context) { return context.type(0); }).Register();
  Expr graph = MakeVar("x", MakeTensorType({2, "n"}, DataType::Float(32)));
  for (int i = 0; i < 300; ++i) graph = MakeCall(twice, {graph, graph});
  NodeFunctor<int(const ObjectRef&)> functor;
  functor.set_dispatch<Object>([](const Object& /*node*/) { return 1; });
  std::atomic<int> good = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int i = 0; i < 3; ++i) {
      threads.emplace_back([&good, &functor, graph] {
        int calls = 0;
        PostOrderVisit(graph, [&](const ObjectRef& node) { calls += functor(node); });
        const bool same = StructuralHash(LoadBinary(SaveBinary(graph))) == StructuralHash(graph);
        good += same && calls > 300 && Repr(InferType(graph)) == "float32[2, n]" ? 1 : 0;
      });
    }
    graph = nullptr;
    threads.emplace_back([&] {
      [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
        (functor.set_dispatch<Late<kIndex>>([](const Late<kIndex>& /*node*/) { return 0; })(Make<Late<kIndex>>()), ...);
      }(std::make_integer_sequence<int, 4>{});
      RegisterGlobalFunc("late", [] {});
    });
  }
  return good == 3 ? 0 : 1;
}
