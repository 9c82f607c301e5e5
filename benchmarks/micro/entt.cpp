// EnTT's meta. A value of an unknown type is a meta_any, and a literal name is hashed at compile time.
#if __has_include(<entt/meta/factory.hpp>)  // It has no Debian package, so the linter may run without it.
#include <entt/core/hashed_string.hpp>
#include <entt/meta/factory.hpp>
#include <entt/meta/meta.hpp>
#include <entt/meta/resolve.hpp>

#include "harness.hpp"

namespace bench {
namespace {

struct Range {
  std::int64_t line = 0;
  std::int64_t column = 0;
  std::int64_t length = 0;
};

constexpr entt::id_type kRange = entt::hashed_string("bench.Range").value();
constexpr entt::id_type kLine = entt::hashed_string("line").value();
constexpr entt::id_type kColumn = entt::hashed_string("column").value();
constexpr entt::id_type kLength = entt::hashed_string("length").value();

entt::id_type Hash(const std::string& name) { return entt::hashed_string::value(name.data(), name.size()); }

entt::meta_any NewRange(std::int64_t i) { return Range{i, 2 * i, 3 * i}; }

std::int64_t Make(entt::id_type key, entt::id_type line, entt::id_type column, entt::id_type length, std::int64_t i) {
  entt::meta_any node = entt::resolve(key).construct();
  node.set(line, i);
  node.set(column, 2 * i);
  node.set(length, 3 * i);
  return SumOf(node.cast<const Range&>());
}

const Contender kEntt([] {
  entt::meta_factory<Range>()
      .type("bench.Range")
      .data<&Range::line>("line")
      .data<&Range::column>("column")
      .data<&Range::length>("length");
  AddFieldByName(
      "EnTT", &NewRange,
      [](entt::meta_any& node, const std::string& name) { return node.get(Hash(name)).cast<std::int64_t>(); },
      [](entt::meta_any& node) { return node.get(kColumn).cast<std::int64_t>(); });
  AddSum("Enumerate an unknown type's fields", "EnTT", Generate(&NewRange), [](entt::meta_any& node) {
    std::int64_t sum = 0;
    for (const auto& [id, field] : node.type().data()) sum += field.name()[0] + field.get(node).cast<std::int64_t>();
    return sum;
  });
  AddMakeByKey(
      "EnTT",
      [](const Names& names, std::int64_t i) {
        return Make(Hash(names.key), Hash(names.fields[0]), Hash(names.fields[1]), Hash(names.fields[2]), i);
      },
      [](std::int64_t i) { return Make(kRange, kLine, kColumn, kLength, i); });
});

}  // namespace
}  // namespace bench
#endif
