#include <optional>
#include <utility>
#include <vector>

#include "support/check.hpp"
#include "support/nodes.hpp"

namespace reflir::cache_test {

using test::Num;

struct Plain {
  int value = 0;
  Cache<Num> square{};
  REFLIR_DECLARE_NODE(Plain, "cache_test.Plain", Object);
};

struct Classy : Object {
  int value = 0;
  Cache<Num> square;
  Cache<Num> unlisted;

  Classy() = default;
  explicit Classy(const Ref<Classy>& other) : Classy(*other) {}
  void VisitAttrs(AttrVisitor* v) {
    v->Visit("value", &value);
    v->Visit("square", &square);
  }
  REFLIR_DECLARE_NODE(Classy, "cache_test.Classy", Object);
};

Ref<Classy> Filled() {
  Ref<Classy> node = Make<Classy>();
  node->square = node->unlisted = Make<Num>(9);
  return node;
}

bool IsEmpty(const Classy& node) { return !node.square.defined() && !node.unlisted.defined(); }

TEST_CASE("a cache is written once, and is empty after CopyOnWrite") {
  Ref<Plain> node = Make<Plain>(3);
  node->square = Make<Num>(9);
  CHECK(node->square.SetIfEmpty(Make<Num>(0))->value == 9);
  CHECK_ERROR(ValueError, node->square = Make<Num>(1), "already holds");
  const Ref<Plain> copy = WithAttrs(node, {{"value", -3}});
  CHECK_FALSE(copy->square.defined());
  copy->square = node->square;
  CHECK(copy->square.same_as(node->square));
  CHECK(GetAttr(node, "square").as<Num>()->value == 9);
  node.CopyOnWrite()->value = 5;
  CHECK_FALSE(node->square.defined());
}

TEST_CASE("a copy of a cache reads as the original does, and outlives its node") {
  Ref<Classy> node = Filled();
  auto copied = node->square;
  const std::vector<Cache<Num>> stored{node->square, node->unlisted};
  const std::optional<Cache<Num>> constructed(node->square);
  Cache<Num> assigned;
  assigned = node->square;
  Ref<Classy> other = Make<Classy>();
  other.CopyOnWrite()->square = node->square;
  node = nullptr;
  CHECK(copied->value + stored[1]->value + (*constructed)->value + assigned->value + other->square->value == 45);
  copied = Make<Num>(1);
  CHECK(copied->value == 1);
  CHECK(assigned->value == 9);
}

TEST_CASE("a copy of a node has empty caches, however it is made") {
  const Ref<Classy> node = Filled();
  CHECK(IsEmpty(*Make(*node)));
  CHECK(IsEmpty(*Make<Classy>(node)));
  CHECK(IsEmpty(*WithAttrs(node, {{"value", 1}})));
  CHECK(IsEmpty(*Ref<Classy>(node).CopyOnWrite()));

  Classy variable = *node;
  CHECK(IsEmpty(variable));
  variable.square = node->square;
  CHECK(variable.square->value == 9);
  CHECK(IsEmpty(*Make(std::move(variable))));

  Ref<Classy> target = Make<Classy>();
  Classy& written = *target.CopyOnWrite();
  written = *node;
  CHECK(IsEmpty(written));
  written.square = node->square;
  CHECK(written.square->value == 9);

  const Ref<Plain> plain = Make<Plain>(3);
  plain->square = Make<Num>(9);
  const Plain fields = *plain;  // NOLINT(performance-unnecessary-copy-initialization)
  CHECK_FALSE(Make(fields)->square.defined());
  CHECK_FALSE(Make(*plain)->square.defined());
  CHECK_FALSE(IsEmpty(*node));
}

}  // namespace reflir::cache_test
