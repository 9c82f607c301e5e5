// Node types and a function that the host and several plugins all include.
#pragma once

#include <reflir/algo/repr.hpp>
#include <reflir/reflect/global_func.hpp>

namespace common {

struct Shape {
  double scale = 1;
  static constexpr reflir::FieldNote kFieldNotes[] = {{"scale", {.doc = "How \"large\" it is."}}};
  REFLIR_DECLARE_NODE(Shape, "common.Shape", reflir::Object);
};

struct Group {
  std::vector<reflir::Ref<Shape>> members{};
  std::optional<std::string> title{};
  REFLIR_DECLARE_NODE(Group, "common.Group", Shape);
};
REFLIR_REGISTER_NODE(Group);

REFLIR_REGISTER_FUNC("common.count", [](const Group& group) { return group.members.size(); });

}  // namespace common
