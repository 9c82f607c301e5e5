// Spans are registered by a field that holds one, since declare.hpp alone registers nothing.
#include <reflir/declare.hpp>

struct Located {
  reflir::Span span{};
  REFLIR_DECLARE_NODE(Located, "client.Located", reflir::Object);
};
REFLIR_REGISTER_NODE(Located);

int main() { return reflir::FindTypeInfo("Span") == &reflir::TypeInfoOf<reflir::SpanNode>() ? 0 : 1; }
