// RTTR. A value of an unknown type is an object behind a pointer to its base.
#ifndef __clang__  // In C++20, Clang rejects its headers for a std::vector of an incomplete type.
#include <rttr/registration>

#include "harness.hpp"

namespace bench {
namespace {

struct Base {
  virtual ~Base() = default;
  RTTR_ENABLE()
};

struct Range : Base {
  std::int64_t line = 0;
  std::int64_t column = 0;
  std::int64_t length = 0;
  RTTR_ENABLE(Base)  // NOLINT(modernize-use-override)
};

using Pointer = std::unique_ptr<Base>;

Pointer NewRange(std::int64_t i) {
  auto range = std::make_unique<Range>();
  range->line = i;
  range->column = 2 * i;
  range->length = 3 * i;
  return range;
}

std::int64_t Get(const Pointer& node, const rttr::string_view& name) {
  return rttr::type::get(*node).get_property_value(name, *node).get_value<std::int64_t>();
}

std::int64_t Make(const rttr::string_view& key, const rttr::string_view& line, const rttr::string_view& column,
                  const rttr::string_view& length, std::int64_t i) {
  const rttr::type type = rttr::type::get_by_name(key);
  const rttr::variant node = type.create();
  const rttr::instance instance(node);
  type.set_property_value(line, instance, i);
  type.set_property_value(column, instance, 2 * i);
  type.set_property_value(length, instance, 3 * i);
  return SumOf(node.get_value<Range>());
}

const Contender kRttr([] {
  rttr::registration::class_<Range>("bench.Range")
      .constructor<>()(rttr::policy::ctor::as_object)
      .property("line", &Range::line)
      .property("column", &Range::column)
      .property("length", &Range::length);
  AddFieldByName(
      "RTTR", &NewRange, [](const Pointer& node, const std::string& name) { return Get(node, name); },
      [](const Pointer& node) { return Get(node, "column"); });
  AddSum("Enumerate an unknown type's fields", "RTTR", Generate(&NewRange), [](const Pointer& node) {
    const rttr::instance instance(*node);
    std::int64_t sum = 0;
    for (const rttr::property& field : rttr::type::get(*node).get_properties()) {
      sum += field.get_name()[0] + field.get_value(instance).get_value<std::int64_t>();
    }
    return sum;
  });
  AddMakeByKey(
      "RTTR",
      [](const Names& names, std::int64_t i) {
        return Make(names.key, names.fields[0], names.fields[1], names.fields[2], i);
      },
      [](std::int64_t i) { return Make("bench.Range", "line", "column", "length", i); });
});

}  // namespace
}  // namespace bench
#endif
