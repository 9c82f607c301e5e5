// A node as TVM spells it, and what reflir then gives it.
#include <reflir/compat/tvm.hpp>

// NOLINTBEGIN(readability-identifier-naming): TVM's names.
class PointNode : public tvm::Object {
 public:
  int x = 0;
  void VisitAttrs(tvm::AttrVisitor* v) { v->Visit("x", &x); }
  static constexpr const char* _type_key = "app.Point";
  TVM_DECLARE_FINAL_OBJECT_INFO(PointNode, tvm::Object);
};
TVM_REGISTER_NODE_TYPE(PointNode);
// NOLINTEND(readability-identifier-naming)

int main() {
  auto point = tvm::make_object<PointNode>();
  point->x = 3;
  ICHECK_EQ(reflir::Repr(point), "app.Point(x=3)");
}
