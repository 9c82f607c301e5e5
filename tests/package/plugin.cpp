// Adds a node type to whatever loads it.
#include <cstdint>
#include <reflir/plugin.hpp>
#include <reflir/reflir.hpp>

struct Circle {
  std::int64_t radius = 1;
  REFLIR_DECLARE_NODE(Circle, "client.Circle", reflir::Object);
};
REFLIR_REGISTER_NODE(Circle);

REFLIR_PLUGIN();
