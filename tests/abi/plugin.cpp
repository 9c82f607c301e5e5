// A plugin whose own keys and names start with PLUGIN_NAME. With CLASH it also misuses a key of nodes.hpp.
#include <reflir/abi/plugin.hpp>
#include <reflir/declare.hpp>
#include <reflir/ir/op.hpp>
#include <thread>

#include "nodes.hpp"

#ifndef PLUGIN_NAME
#define PLUGIN_NAME "one"
#endif

namespace {

using namespace reflir;

struct Circle {
  std::int32_t radius = 0;
  REFLIR_DECLARE_NODE(Circle, PLUGIN_NAME ".Circle", common::Shape);
};
REFLIR_REGISTER_NODE(Circle);

enum class Stroke : std::uint8_t { kSolid, kDashed };
struct Line {
  Stroke stroke = Stroke::kSolid;
  std::optional<Stroke> shadow{};
  int layer = 0;
  std::vector<Stroke> parts{Stroke::kDashed};
  static constexpr FieldNote kFieldNotes[] = {{"layer", {.keyword_only = true}}};
  void Verify(Diagnostics& diagnostics) const {
    if (layer < 0) diagnostics.Warning("a ", stroke, " line is hidden");
  }
  REFLIR_DECLARE_NODE(Line, PLUGIN_NAME ".Line", Object);
};
REFLIR_REGISTER_NODE(Line);

REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable).set_dispatch<Circle>([](const Circle& circle, ReprPrinter* p) {
  p->stream << PLUGIN_NAME << '(' << circle.radius << ')';
});

REFLIR_REGISTER_OP(PLUGIN_NAME ".Op").set_type_rule([](const TypeContext& context) { return context.type(0); });

REFLIR_REGISTER_FUNC(PLUGIN_NAME ".wrap", [](const Ref<common::Shape>& shape) {
  return Make(common::Group{.members = {shape, Make<Circle>(7)}});
});
REFLIR_REGISTER_FUNC(PLUGIN_NAME ".make", [](const String& key) { return MakeNode(key); });
REFLIR_REGISTER_FUNC(PLUGIN_NAME ".repr", [](const Any& value) { return Repr(value); });
REFLIR_REGISTER_FUNC(PLUGIN_NAME ".catch", [](const PackedFunc& function) -> Any {
  try {
    return function();
  } catch (const IndexError& error) {
    return error.what();
  }
});

Any kept;  // Dies after the interpreter has, when Python is the host.
REFLIR_REGISTER_FUNC(PLUGIN_NAME ".keep", [](const Any& value) { kept = value; });
REFLIR_REGISTER_FUNC(PLUGIN_NAME ".call_and_drop_on_thread", [] {
  Any result;
  std::thread([&] { result = std::exchange(kept, {}).cast<PackedFunc>()(20); }).join();
  return result;
});

#ifdef CLASH
struct Impostor {
  bool other = false;
  REFLIR_DECLARE_NODE(Impostor, "common.Group", common::Shape);
};
REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable).set_dispatch<Impostor>([](const Impostor& /*node*/, ReprPrinter* p) {
  p->stream << "impostor";
});
REFLIR_REGISTER_NODE(Impostor);
#endif

}  // namespace

REFLIR_PLUGIN();
