// tvm-ffi. Where it has two ways to do the work, both are timed.
#include "../plugins/tvm_ffi.hpp"

#include <tvm/ffi/reflection/accessor.h>
#include <tvm/ffi/reflection/creator.h>

#include <stdexcept>

#include "harness.hpp"

namespace bench {
namespace {

namespace ffi = tvm::ffi;
namespace reflection = ffi::reflection;
using tvm_ffi::Range;

// NOLINTBEGIN(readability-identifier-naming): tvm-ffi prescribes these names.
/// With `kFixed`, each base reserves an index for every subtype and allows no more, as its docs advise for speed.
template <bool kFixed>
struct Base : ffi::Object {
  static constexpr std::uint32_t _type_child_slots = kFixed ? kLeaves + kLeaves / kPerGroup : 0;
  static constexpr bool _type_child_slots_can_overflow = !kFixed;
  TVM_FFI_DECLARE_OBJECT_INFO((kKey < kFixed ? 'B' : 'b', 0 >.data()), Base, ffi::Object);
};
template <bool kFixed, std::size_t kIndex>
struct Group : Base<kFixed> {
  static constexpr std::uint32_t _type_child_slots = kFixed ? kPerGroup : 0;
  TVM_FFI_DECLARE_OBJECT_INFO((kKey < kFixed ? 'G' : 'g', kIndex >.data()), Group, Base<kFixed>);
};
// NOLINTEND(readability-identifier-naming)
template <bool kFixed, std::size_t kIndex>
struct Leaf : Group<kFixed, kIndex / kPerGroup> {
  using Parent = Group<kFixed, kIndex / kPerGroup>;
  std::int64_t value = 1;
  TVM_FFI_DECLARE_OBJECT_INFO_FINAL((kKey < kFixed ? 'L' : 'l', kIndex >.data()), Leaf, Parent);
};
struct Pair : ffi::Object {
  Pair(ffi::ObjectRef lhs, ffi::ObjectRef rhs) : lhs(std::move(lhs)), rhs(std::move(rhs)) {}
  ffi::ObjectRef lhs, rhs;
  TVM_FFI_DECLARE_OBJECT_INFO_FINAL("bench.Pair", Pair, ffi::Object);
};

template <bool kFixed>
struct Family {
  template <std::size_t kIndex>
  static ffi::ObjectRef New() {
    return ffi::ObjectRef(ffi::make_object<Leaf<kFixed, kIndex>>());
  }
};

template <bool kFixed, class T>
void AddCasts(const std::string& target) {
  const std::string who = kFixed ? "tvm-ffi, fixed child slots" : "tvm-ffi";
  AddOrders<Family<kFixed>>("Test for " + target, who, [](const ffi::ObjectRef& node) { return node->IsInstance<T>(); },
                            {Order::kShuffled});
  AddOrders<Family<kFixed>>("Cast to " + target, who,
                            [](const ffi::ObjectRef& node) { return node.as<T>() != nullptr; });
}

ffi::ObjectRef NewRange(std::int64_t i) {
  auto range = ffi::make_object<Range>();
  range->line = i;
  range->column = 2 * i;
  range->length = 3 * i;
  return ffi::ObjectRef(std::move(range));
}

std::int64_t ByTypeKey(const ffi::ObjectRef& node, const char* name) {
  const TVMFFIByteArray key = TVMFFIGetTypeInfo(node->type_index())->type_key;
  return reflection::FieldGetter({key.data, key.size}, name)(node).cast<std::int64_t>();
}

std::int64_t BySearch(const ffi::ObjectRef& node, std::string_view name) {
  const TVMFFIFieldInfo* found = nullptr;
  reflection::ForEachFieldInfoWithEarlyStop(TVMFFIGetTypeInfo(node->type_index()), [&](const TVMFFIFieldInfo* field) {
    if (name == std::string_view(field->name.data, field->name.size)) found = field;
    return found != nullptr;
  });
  if (found == nullptr) throw std::invalid_argument("no such field");
  return reflection::FieldGetter(found)(node).cast<std::int64_t>();
}

/// `make(key, name, name, name, i)` gives the node as an Any.
template <class Make>
void AddMaker(const std::string& who, Make make) {
  const auto sum = [](const ffi::Any& node) { return SumOf(*node.as<Range>()); };
  AddMakeByKey(
      who,
      [=](const Names& names, std::int64_t i) {
        const auto& [line, column, length] = names.fields;
        return sum(make(names.key.c_str(), line.c_str(), column.c_str(), length.c_str(), i));
      },
      [=](std::int64_t i) { return sum(make("bench.Range", "line", "column", "length", i)); });
}

const Contender kTvmFfi([] {
  tvm_ffi::Register();
  AddCasts<false, Group<false, kSoughtGroup>>("a base");
  AddCasts<true, Group<true, kSoughtGroup>>("a base");
  AddCasts<false, Leaf<false, kSoughtLeaf>>("a leaf");
  AddMakeAndDrop("tvm-ffi", &Family<false>::New<0>,
                 [](const ffi::ObjectRef& a, const ffi::ObjectRef& b) { return ffi::make_object<Pair>(a, b); });
  AddFieldByName(
      "tvm-ffi, by type key", &NewRange,
      [](const ffi::ObjectRef& node, const std::string& name) { return ByTypeKey(node, name.c_str()); },
      [](const ffi::ObjectRef& node) { return ByTypeKey(node, "column"); });
  AddFieldByName(
      "tvm-ffi, searching the fields", &NewRange,
      [](const ffi::ObjectRef& node, const std::string& name) { return BySearch(node, name); },
      [](const ffi::ObjectRef& node) { return BySearch(node, "column"); });
  AddSum("Enumerate an unknown type's fields", "tvm-ffi", Generate(&NewRange), [](const ffi::ObjectRef& node) {
    std::int64_t sum = 0;
    reflection::ForEachFieldInfo(TVMFFIGetTypeInfo(node->type_index()), [&](const TVMFFIFieldInfo* field) {
      sum += field->name.data[0] + reflection::FieldGetter(field)(node).cast<std::int64_t>();
    });
    return sum;
  });
  using Name = const char*;
  AddMaker("tvm-ffi, ObjectCreator", [](Name key, Name line, Name column, Name length, std::int64_t i) {
    return reflection::ObjectCreator(key)({{line, i}, {column, 2 * i}, {length, 3 * i}});
  });
  AddMaker("tvm-ffi, packed arguments", [make = ffi::Function::GetGlobalRequired("ffi.MakeObjectFromPackedArgs")](
                                            Name key, Name line, Name column, Name length, std::int64_t i) {
    return make(key, line, i, column, 2 * i, length, 3 * i);
  });
  AddSum("Packed call", "tvm-ffi", Numbers(), [add = ffi::Function::GetGlobalRequired("bench.add")](std::int64_t i) {
    return add(i, 2 * i).cast<std::int64_t>();
  });
});

}  // namespace
}  // namespace bench
