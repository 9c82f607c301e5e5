#include "plain.hpp"

#include <reflir/declare.hpp>

struct Plain {
  std::int16_t count = -3;
  reflir::Any any = "held";
  reflir::ObjectRef next{};
  REFLIR_DECLARE_NODE(Plain, "app.Plain", reflir::Object);
};
struct Unrecorded {
  int count = 0;
  REFLIR_DECLARE_NODE(Unrecorded, "app.Unrecorded", reflir::Object);
};

reflir::ObjectRef MakePlain() {
  static_cast<void>(reflir::FieldsOf(reflir::TypeInfoOf<Plain>()));
  return reflir::Make<Plain>();
}
reflir::ObjectRef MakeUnrecorded() { return reflir::Make<Unrecorded>(); }
