// Random graphs in several grammars. REFLIR_TEST_SEEDS asks for more.
#include <cstdlib>
#include <reflir/algo/rewrite.hpp>
#include <reflir/algo/walk.hpp>
#include <reflir/serial/json.hpp>

#include "../examples/loops.hpp"
#include "support/check.hpp"
#include "support/everything.hpp"
#include "support/random_terms.hpp"
#include "support/scoped.hpp"
#include "support/text_law.hpp"
#include "support/tricky.hpp"

namespace test::law_test {

using namespace reflir;

std::uint32_t Seeds() {
  const char* given = std::getenv("REFLIR_TEST_SEEDS");
  return given != nullptr ? std::stoul(given) : 400;
}

std::size_t CountNodes(const ObjectRef& root) {
  std::size_t count = 0;
  PostOrderVisit(root, [&](const ObjectRef& node) { count += node->IsInstance<SpanNode>() ? 0 : 1; });
  return count;
}

/// Returns how many texts have each of the marks.
template <class T>
std::vector<std::size_t> CheckLanguage(std::string_view prefix, const std::vector<std::string>& marks) {
  std::vector<std::size_t> counts(marks.size());
  for (std::uint32_t seed = 0; seed < Seeds(); ++seed) {
    CAPTURE(seed);
    const Ref<T> root = RandomTerms(prefix, seed).Next<T>();
    REQUIRE(BreachOfLaw(root) == "");
    REQUIRE(BreachOfLaw(ObjectRef(root), {.keep_names = true, .header = seed % 3 == 0}) == "");
    REQUIRE(BreachOfLaw(root, {.keep_sharing = true}) == "");
    REQUIRE(CountNodes(ParseText<T>(ToText(root, {.keep_sharing = true}))) == CountNodes(root));
    const std::string text = ToText(root);
    for (std::size_t i = 0; i < marks.size(); ++i) counts[i] += text.find(marks[i]) != std::string::npos ? 1 : 0;
  }
  return counts;
}

TEST_CASE("the law holds in the loop language") {
  for (const std::size_t count : CheckLanguage<loops::Located>("loops.", {"$1", "x_2", "`", "#loops.For", "for "})) {
    CHECK(count > 0);
  }
}

TEST_CASE("the law holds where forms get in each other's way") {
  for (const std::size_t count : CheckLanguage<tricky::Expr>("tricky.", {"#(", "#{", "#as(", "catch", "where"})) {
    CHECK(count > 0);
  }
  CHECK(CheckLanguage<tricky::Any>("tricky.", {"#\"tricky."})[0] > 0);
}

TEST_CASE("a node whose shape has come up before is written as it was the first time") {
  std::size_t compared = 0;
  for (std::uint32_t seed = 0; seed < Seeds(); ++seed) {
    CAPTURE(seed);
    const ObjectRef root = RandomTerms("tricky.", seed).Next<tricky::Expr>();
    const std::string once = ToText(root);
    const std::string twice = ToText(Array<ObjectRef>{DeepCopy(root), DeepCopy(root)});
    if (twice.find_first_of("$_") != std::string::npos || once.find('\n') != std::string::npos) continue;
    CHECK(twice.find(once) < twice.rfind(once));
    ++compared;
  }
  CHECK(compared > Seeds() / 10);
}

TEST_CASE("the law holds with every kind of binder, and no syntax") {
  for (const std::size_t count : CheckLanguage<scoped::Term>("scoped.", {"$x", "x_2", "Switch"})) CHECK(count > 0);
}

TEST_CASE("every kind of field reads back, with all that equality ignores") {
  for (std::uint32_t seed = 0; seed < Seeds() / 8; ++seed) {
    CAPTURE(seed);
    const Ref<Everything> root = RandomGraph(seed).Build(static_cast<int>(seed % 6));
    REQUIRE(BreachOfLaw(root) == "");
    const Ref<Everything> copy = ParseText<Everything>(ToText(root, {.keep_sharing = true, .keep_names = true}));
    const std::string json = SaveJSON(root);
    const bool shares_empty = json.find(R"("Array", "value": []})") != std::string::npos ||
                              json.find(R"("Map", "value": {}})") != std::string::npos;
    REQUIRE((shares_empty || SaveJSON(copy) == json));
  }
}

}  // namespace test::law_test
