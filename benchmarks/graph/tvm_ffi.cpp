// tvm-ffi's generic algorithms and JSON on a large graph.
#include <tvm/ffi/extra/dataclass.h>
#include <tvm/ffi/extra/serialization.h>
#include <tvm/ffi/extra/structural_equal.h>
#include <tvm/ffi/extra/structural_hash.h>
#include <tvm/ffi/reflection/registry.h>

#include "harness.hpp"

namespace bench {
namespace {

namespace ffi = tvm::ffi;

// NOLINTBEGIN(readability-identifier-naming): tvm-ffi prescribes these names.
struct Number : ffi::Object {
  explicit Number(std::int64_t value = 0) : value(value) {}
  std::int64_t value;
  static constexpr TVMFFISEqHashKind _type_s_eq_hash_kind = kTVMFFISEqHashKindTreeNode;
  TVM_FFI_DECLARE_OBJECT_INFO_FINAL("bench.Number", Number, ffi::Object);
};

/// A tree node is the cheaper kind, but comparing shared ones takes exponential time.
template <bool kShared>
struct Sum : ffi::Object {
  Sum() = default;
  Sum(ffi::ObjectRef lhs, ffi::ObjectRef rhs) : lhs(std::move(lhs)), rhs(std::move(rhs)) {}
  ffi::ObjectRef lhs, rhs;
  static constexpr TVMFFISEqHashKind _type_s_eq_hash_kind =
      kShared ? kTVMFFISEqHashKindDAGNode : kTVMFFISEqHashKindTreeNode;
  TVM_FFI_DECLARE_OBJECT_INFO_FINAL(kShared ? "bench.Dag" : "bench.Sum", Sum, ffi::Object);
};
// NOLINTEND(readability-identifier-naming)

template <bool kShared>
struct Side {
  using Node = ffi::ObjectRef;

  static void Register() {
    ffi::reflection::ObjectDef<Sum<kShared>>().def_ro("lhs", &Sum<kShared>::lhs).def_ro("rhs", &Sum<kShared>::rhs);
  }

  static Node Num(std::int64_t value) { return Node(ffi::make_object<Number>(value)); }
  static Node Add(Node lhs, Node rhs) { return Node(ffi::make_object<Sum<kShared>>(std::move(lhs), std::move(rhs))); }
  static const void* LeftmostLeaf(Node node) {
    while (const auto* sum = node.as<Sum<kShared>>()) node = sum->lhs;
    return node.get();
  }

  static std::uint64_t Hash(const Node& node) { return ffi::StructuralHash::Hash(node); }
  static bool Equal(const Node& a, const Node& b) { return ffi::StructuralEqual::Equal(a, b); }
  static Node Copy(const Node& node) { return ffi::DeepCopy(node).cast<Node>(); }
  static ffi::String SaveJson(const Node& node) { return ffi::json::Stringify(ffi::ToJSONGraph(node)); }
  static Node LoadJson(const ffi::String& text) { return ffi::FromJSONGraph(ffi::json::Parse(text)).cast<Node>(); }
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  tvm::ffi::reflection::ObjectDef<bench::Number>().def_ro("value", &bench::Number::value);
  bench::Side<false>::Register();
  bench::Side<true>::Register();
  return bench::Main<bench::Side<false>, bench::Side<true>>(argc, argv);
}
