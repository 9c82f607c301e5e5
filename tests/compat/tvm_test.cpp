// This file's CHECK is doctest's, which came first. TVM's is the same macro as ICHECK.
#include "support/check.hpp"
// clang-format off
#include <reflir/compat/tvm.hpp>
// clang-format on

#include <string>
#include <unordered_set>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): TVM's spelling.
namespace tvm::runtime {

class BaseObj : public Object {
 public:
  int field0 = 0;
  static constexpr const uint32_t _type_index = TypeIndex::kDynamic;
  static constexpr const char* _type_key = "compat.BaseObj";
  TVM_DECLARE_BASE_OBJECT_INFO(BaseObj, Object);
  void VisitAttrs(AttrVisitor* v) { v->Visit("field0", &field0); }
};
TVM_REGISTER_OBJECT_TYPE(BaseObj);

class LeafObj : public BaseObj {
 public:
  Array<Integer> axes;
  void VisitAttrs(AttrVisitor* v) {
    v->Visit("field0", &field0);
    v->Visit("axes", &axes);
  }
  static constexpr const char* _type_key = "compat.LeafObj";
  TVM_DECLARE_FINAL_OBJECT_INFO(LeafObj, BaseObj);
};
TVM_REGISTER_NODE_TYPE(LeafObj);

}  // namespace tvm::runtime
// NOLINTEND(readability-identifier-naming)

namespace pasted {

using namespace tvm;
using namespace tvm::relay;
using namespace tvm::runtime;

TEST_CASE("a type in TVM's spelling is an ordinary node") {
  const ObjectPtr<LeafObj> leaf = make_object<LeafObj>();
  leaf->field0 = 7;
  leaf->axes = {1, -1};
  const ObjectPtr<BaseObj> base = leaf;
  const ObjectRef loaded = LoadJSON(SaveJSON(ObjectRef(base)));
  CHECK(reflir::StructuralEqual(loaded, leaf));
  CHECK_EQ(loaded.as<BaseObj>()->field0, 7);
  CHECK_EQ(loaded->GetTypeKey(), "compat.LeafObj");
  CHECK_EQ(std::unordered_set<ObjectRef, ObjectPtrHash, ObjectPtrEqual>{leaf, base, loaded}.size(), 2);
}

TEST_CASE("a module is made and typed as in Relay") {
  const Var x = reflir::MakeVar("x", reflir::MakeTensorType({2, 3}, DataType::Float(32)));
  const IRModule module = transform::InferType()(ModuleNode::FromExpr(x));
  const Array<Integer> sizes = ConvertToConstants(module->Lookup("main")->ret_type.as<TensorTypeNode>()->shape);
  CHECK(sizes == Array<Integer>{2, 3});
}

int Sign(int number) {
  if (number != 0) return number > 0 ? 1 : -1;
  LOG(FATAL) << "no sign for " << number;
}

TEST_CASE("checks throw with their source, values and text") {
  const std::vector<int> shape{1, 2, 3};
  enum class Colour : char { kRed = 1, kBlue };
  struct Mute {
    bool operator==(const Mute&) const = default;
  };
  CHECK_ERROR(
      Error, [&] { ICHECK_EQ(shape.size(), 2) << "rank " << 2; }(), "shape.size() == 2 (3 vs. 2): rank 2");
  CHECK_ERROR(
      Error, [&] { ICHECK(shape.empty()); }(), "tvm_test.cpp:", "Check failed: shape.empty()");
  CHECK_ERROR(
      Error, [&] { ICHECK_LE(shape.size(), -1); }(), "(3 vs. -1)");
  CHECK_ERROR(
      Error, [&] { ICHECK_GT(Colour::kRed, Colour::kBlue); }(), "(1 vs. 2)");
  CHECK_ERROR(
      Error, [&] { ICHECK_NE(Mute(), Mute()); }(), "(? vs. ?)");
  CHECK_ERROR(
      Error, [&] { ICHECK_EQ(DataType::Int(8), DataType::Float(32)); }(), "int8 vs. float32");
  CHECK_ERROR(
      Error, [&] { ICHECK_LT(0.5, 0.25); }(), "0.5 vs. 0.25");
  CHECK_ERROR(Error, ICHECK_NOTNULL(ObjectRef().get()), "ObjectRef().get() is null");
  CHECK_ERROR(Error, Sign(0), "no sign for 0");
}

TEST_CASE("a check that holds reads its operands once and its text never") {
  int operands = 0;
  int texts = 0;
  // NOLINTBEGIN(readability-braces-around-statements): the else must not go to the macro.
  if (operands == 0)
    ICHECK_GE(++operands, 1U) << ++texts;
  else
    texts = -1;
  // NOLINTEND(readability-braces-around-statements)
  ICHECK(++operands == 2) << ++texts;
  ICHECK_LT(-1, sizeof operands);
  ICHECK_NE(&operands, nullptr);
  CHECK_EQ(*ICHECK_NOTNULL(&operands), 2);
  CHECK_EQ(texts, 0);
}

TEST_CASE("LOG(WARNING) goes to the warning handler") {
  std::string heard;
  const auto previous = reflir::SetWarningHandler([&](const std::string& message) { heard = message; });
  LOG(WARNING) << "axis " << 3;
  reflir::SetWarningHandler(previous);
  CHECK_EQ(heard, "axis 3");
}

}  // namespace pasted
