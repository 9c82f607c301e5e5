// Declares a node, and prints one.
#include <cstdint>
#include <iostream>
#include <reflir/reflir.hpp>

struct Point {
  std::int64_t x = 0, y = 0;
  REFLIR_DECLARE_NODE(Point, "client.Point", reflir::Object);
};

int main() { std::cout << reflir::Make<Point>(3, 4) << '\n'; }
