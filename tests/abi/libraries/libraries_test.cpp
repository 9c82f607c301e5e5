// A program and two linked libraries have one registry, without ELF notes and with hidden visibility.
#include <thread>

#include "nodes.hpp"
#include "support/check.hpp"

namespace libraries {
namespace {

using namespace reflir;

struct Hosts {
  REFLIR_DECLARE_NODE(Hosts, "libraries.Host", Term);
};
REFLIR_REGISTER_NODE(Hosts);

TEST_CASE("every module gives a type the same index, and so dispatches another's nodes rightly") {
  const std::vector<Library> both{First(), Second()};
  const auto describe = Describer();
  CHECK(describe(Make<Name>("y")) == "y");
  for (const Library& maker : both) {
    const std::vector<std::string> expected{std::string(maker.nodes[0]->GetTypeKey()), "7", "x"};
    for (std::size_t i = 0; i < expected.size(); ++i) {
      REQUIRE(maker.nodes[i]->type_index() == TypeKey2Index(maker.nodes[i]->GetTypeKey()));
      CHECK(describe(maker.nodes[i]) == expected[i]);
      for (const Library& reader : both) CHECK(reader.describe(maker.nodes[i]) == expected[i]);
    }
  }
}

TEST_CASE("each module finds the others' types by key, and catches their errors") {
  for (const Library& library : {First(), Second()}) {
    for (const char* key : {"libraries.First", "libraries.Second", "libraries.Host"}) {
      CHECK(library.find_type(key).hash() == GetTypeInfo(key).hash());
    }
    CHECK_ERROR(KeyError, static_cast<void>(library.find_type("libraries.Third")), "unknown type key");
  }
}

TEST_CASE("threads that end give the pool back what any module has kept for them") {
  auto& pool = ProcessWide<detail::Pool>();
  const auto round = [] {
    std::vector<Library> made;
    std::thread([&] { made = {First(), Second()}; }).join();
    std::thread([&] { made = {Second()}; }).join();
    return made[0].describe(made[0].nodes[1]);
  };
  round();
  const std::size_t before = pool.reserved_bytes();
  CHECK((before > 0) == pool.enabled());
  for (int i = 0; i < 200; ++i) REQUIRE(round() == "7");
  CHECK(pool.reserved_bytes() <= 2 * before);
}

}  // namespace
}  // namespace libraries
