// Spans are registered by a field that holds one, since declare.hpp alone registers nothing.
#include <cstdio>
#include <reflir/declare.hpp>

struct Located {
  reflir::Span span{};
  REFLIR_DECLARE_NODE(Located, "client.Located", reflir::Object);
};
REFLIR_REGISTER_NODE(Located);

int main() { std::puts(reflir::GetTypeInfo("Span").key.data()); }
