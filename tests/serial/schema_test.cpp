#include <reflir/impl/io/crc32.hpp>
#include <reflir/serial/binary.hpp>
#include <reflir/serial/json.hpp>

#include "support/check.hpp"
#include "support/nodes.hpp"

namespace reflir::schema_test {

/// Saves `old` in both formats as an earlier program would have under the key "schema.v1", and loads each.
template <class Check>
void Reload(const ObjectRef& old, const LoadOptions& options, Check check) {
  const auto rename = [&](std::string file) { return file.replace(file.find(old->GetTypeKey()), 9, "schema.v1"); };
  check([&] { return LoadJSON(rename(SaveJSON(old)), options); });
  std::string bytes = rename(SaveBinary(old));
  const std::uint32_t checksum = detail::Crc32(std::string_view(bytes).substr(16));
  std::memcpy(&bytes[12], &checksum, 4);
  check([&] { return LoadBinary(bytes, options); });
}

struct Point {
  int x = 0;
};
struct Current {
  std::int64_t millis = 0;
  std::string title{};
  double added = 2.5;
  ObjectRef added_child{};
  std::vector<Point> points{};
  static constexpr FieldNote kFieldNotes[] = {{"title", {.alias = "name"}}};
  REFLIR_DECLARE_NODE(Current, "schema.Current", Object);
};
REFLIR_REGISTER_NODE(Current).add_alias("schema.v1").set_version(1, [](Map<String, Any>& fields, std::uint32_t saved) {
  CHECK(saved == 0);
  fields.Set("millis", 1000 * fields.Get("seconds").value_or(0).cast<int>());
  fields.erase("seconds");
});

struct Old {
  int seconds = 3;
  std::string name = "kept";
  REFLIR_DECLARE_NODE(Old, "schema.aa", Object);
};

TEST_CASE("an old file loads through aliases, defaults and the upgrade") {
  Reload(Make<Old>(), {}, [](const auto& load) {
    const auto node = Downcast<Current>(load());
    CHECK(node->millis == 3000);
    CHECK(node->title == "kept");
    CHECK(node->added == 2.5);
    CHECK_FALSE(node->added_child.defined());
  });
  CHECK(LoadJSON(SaveJSON(Make<Current>(7))).as<Current>()->millis == 7);
  CHECK(LoadBinary(SaveBinary(Make<Current>(7))).as<Current>()->millis == 7);
}

struct RichPoint {
  int x = 4;
  int y = 5;
};
struct Richer {
  Ref<test::Term> dropped = test::N(1);
  std::vector<RichPoint> points{{}};
  REFLIR_DECLARE_NODE(Richer, "schema.bb", Object);
};

TEST_CASE("an unknown field is an error unless the caller skips it") {
  Reload(Make<Richer>(), {}, [](const auto& load) { CHECK_ERROR(AttributeError, load(), "node 1", "dropped"); });
  Reload(Make<Richer>(), {.skip_unknown_fields = true},
         [](const auto& load) { CHECK(Downcast<Current>(load())->points.at(0).x == 4); });
}

struct Newer {
  REFLIR_DECLARE_NODE(Newer, "schema.cc", Object);
};
REFLIR_REGISTER_NODE(Newer).set_version(2, nullptr);

TEST_CASE("a newer version of a type is refused") {
  Reload(Make<Newer>(), {}, [](const auto& load) { CHECK_ERROR(ValueError, load(), "schema.Current", "version 2"); });
}

}  // namespace reflir::schema_test
