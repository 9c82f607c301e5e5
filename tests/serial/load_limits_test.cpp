#include <reflir/algo/equal.hpp>
#include <reflir/impl/io/binary_writer.hpp>
#include <reflir/serial/binary.hpp>
#include <reflir/serial/json.hpp>

#include "support/check.hpp"
#include "support/nodes.hpp"

namespace reflir::load_limits_test {

using namespace test;

struct Branch {
  std::vector<Branch> branches{};
};

struct Holder {
  Branch tree{};
  std::vector<std::int64_t> copied{};
  std::string text{};
  Array<std::int64_t> shared{};
  Array<Array<Array<std::int64_t>>> cube{};
  REFLIR_DECLARE_NODE(Holder, "limits.Holder", Object);
};
REFLIR_REGISTER_NODE(Holder);

/// Saved under a key of the same length, and then renamed, so that a file can hold what no Holder would save.
struct Forged {
  Any tree{};
  Any copied{};
  Any text{};
  Any shared{};
  Any cube{};
  REFLIR_DECLARE_NODE(Forged, "limits.Forged", Object);
};

/// Each format's loader, on a list of `count` Holders that all have this value in one field.
std::vector<std::function<ObjectRef(const LoadOptions&)>> Loaders(Any Forged::*field, const Any& value, int count = 1) {
  Forged fields{Map<String, Any>(), Array<Any>(), "", Array<Any>(), Array<Any>()};
  fields.*field = value;
  Array<ObjectRef> nodes;
  for (int i = 0; i < count; ++i) nodes.push_back(Make(fields));
  const auto renamed = [](std::string file) {
    for (std::size_t at = 0; (at = file.find("Forged", at)) != std::string::npos;) file.replace(at, 6, "Holder");
    return file;
  };
  std::string binary = renamed(SaveBinary(nodes));
  const std::uint32_t checksum = detail::Crc32(std::string_view(binary).substr(detail::kChecksumStart));
  std::memcpy(&binary[offsetof(detail::BinaryHeader, checksum)], &checksum, sizeof checksum);
  return {[text = renamed(SaveJSON(nodes))](const LoadOptions& options) { return LoadJSON(text, options); },
          [binary](const LoadOptions& options) { return LoadBinary(binary, options); }};
}

Any Tree(int depth, int width) {
  Any tree = Map<String, Any>();
  for (int i = 0; i < depth; ++i) tree = Map<String, Any>{{"branches", Array<Any>(width, tree)}};
  return tree;
}

TEST_CASE("a shared value cannot expand without bound") {
  const LoadOptions tight{.max_expanded_values = 1000};
  for (const auto& load : Loaders(&Forged::tree, Tree(50, 2))) {
    CHECK_ERROR(LimitError, load(tight), "limits.Holder.tree", "max_expanded_values is 1000");
    CHECK_ERROR(LimitError, load({.skip_unknown_fields = true, .max_expanded_values = 1000}), "max_expanded_values");
  }
  const Array<Any> row(1000, Any(1));
  for (const auto& load : Loaders(&Forged::cube, Array<Any>(1000, Array<Any>(1000, row)))) {
    CHECK_ERROR(LimitError, load(tight), "limits.Holder.cube", "max_expanded_values");
  }
  for (const auto& load : Loaders(&Forged::copied, Array<Any>(5000, 7), 200)) {
    CHECK_ERROR(LimitError, load(tight), "limits.Holder.copied");
    CHECK(Downcast<Array<Ref<Holder>>>(load({}))[199]->copied == std::vector<std::int64_t>(5000, 7));
  }
}

TEST_CASE("an Array that many nodes share is checked once, and stays shared") {
  for (const auto& load : Loaders(&Forged::shared, Array<Any>(5000, 7), 200)) {
    const auto holders = Downcast<Array<Ref<Holder>>>(load({.max_expanded_values = 0}));
    CHECK(holders[0]->shared.same_as(holders[199]->shared));
    CHECK(holders[199]->shared.size() == 5000);
  }
  for (const auto& load : Loaders(&Forged::shared, Array<Any>(5000, "text"), 2))
    CHECK_ERROR(TypeError, load({}), "item 0");
}

TEST_CASE("nesting is limited, through other entries too") {
  for (const auto& load : Loaders(&Forged::tree, Tree(5000, 1))) {
    OnSmallStack([&] { CHECK_ERROR(LimitError, load({}), "limits.Holder.tree", "max_nesting is 128"); });
  }
  for (const auto& load : Loaders(&Forged::tree, Tree(100, 1))) {
    CHECK_ERROR(LimitError, load({}), "max_nesting");
    CHECK(Downcast<Array<Ref<Holder>>>(load({.max_nesting = 300}))[0]->tree.branches.size() == 1);
  }
  CHECK_ERROR(LimitError, LoadJSON(std::string(300, '['), {.max_nesting = 200}), "column 201", "max_nesting is 200");
}

TEST_CASE("the number of nodes is limited") {
  const Ref<Term> sum = Plus(N(1), N(2));
  CHECK_ERROR(LimitError, LoadJSON(SaveJSON(sum), {.max_nodes = 2}), "max_nodes is 2");
  CHECK_ERROR(LimitError, LoadBinary(SaveBinary(sum), {.max_nodes = 2}), "max_nodes is 2");
  CHECK(StructuralEqual(LoadJSON(SaveJSON(sum), {.max_nodes = 3}), sum));
  CHECK(StructuralEqual(LoadBinary(SaveBinary(sum), {.max_nodes = 3}), sum));
}

}  // namespace reflir::load_limits_test
