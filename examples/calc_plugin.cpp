// A plugin that adds a node type and a function. docs/guides/plugins.md builds and loads it.
#include <reflir/plugin.hpp>
#include <reflir/reflir.hpp>

REFLIR_PLUGIN();

struct Power {
  double base = 0;
  int exponent = 2;
  static constexpr reflir::FieldNote kFieldNotes[] = {{"exponent", {.min = 0}}};
  REFLIR_DECLARE_NODE(Power, "calc.Power", reflir::Object);
};
REFLIR_REGISTER_NODE(Power);

REFLIR_REGISTER_FUNC("calc.evaluate", [](const Power& power) {
  double result = 1;
  for (int i = 0; i < power.exponent; ++i) result *= power.base;
  return result;
});
