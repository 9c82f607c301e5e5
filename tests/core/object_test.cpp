#include <atomic>
#include <stdexcept>
#include <thread>

#include "support/check.hpp"
#include "support/nodes.hpp"

namespace reflir::object_test {

using test::Add;
using test::Num;
using test::Term;

struct Counted : Object {
  static inline std::atomic<int> alive = 0;
  ObjectRef next;

  Counted() { ++alive; }
  explicit Counted(const char* error) { throw std::runtime_error(error); }
  Counted(const Counted& other) : Object(other), next(other.next) { ++alive; }
  ~Counted() { --alive; }
  void VisitAttrs(AttrVisitor* v) { v->Visit("next", &next); }
  REFLIR_DECLARE_NODE(Counted, "object_test.Counted", Object);
};

TEST_CASE("casts follow the declared hierarchy") {
  const Ref<Term> one = test::N(1);
  CHECK((one->IsInstance<Num>() && one->IsInstance<Term>() && one->IsInstance<Object>()));
  CHECK_FALSE(one->IsInstance<Add>());
  CHECK(one.as<Add>() == nullptr);
  CHECK(ObjectRef().as<Num>() == nullptr);
  CHECK(Downcast<Num>(one)->value == 1);
  CHECK(Downcast<Ref<Num>>(one).same_as(one));
  CHECK_FALSE(Downcast<Num>(ObjectRef()).defined());
  CHECK_ERROR(TypeError, Downcast<Add>(one), "test.Add", "test.Num");
  CHECK_ERROR(ValueError, Ref<Num>()->value, "test.Num", "null");
  static_assert(std::is_convertible_v<Ref<Num>, Ref<Term>> && !std::is_convertible_v<Ref<Term>, Ref<Num>>);
}

TEST_CASE("GetRef recovers a handle, and refuses an object that Make did not build") {
  const Ref<Term> one = test::N(1);
  const Node<Num>* plain = one.as<Num>();
  CHECK(GetRef(plain).same_as(one));
  CHECK(GetRef<Ref<Term>>(plain).use_count() == 2);
  const Counted local;
  CHECK_ERROR(ValueError, GetRef(&local), "Make");
}

TEST_CASE("CopyOnWrite through a base handle copies the dynamic type, and only when shared") {
  const Ref<Term> original = test::N(1);
  Ref<Term> copy = original;
  static_cast<Node<Num>*>(copy.CopyOnWrite())->value = 2;
  CHECK(original.as<Num>()->value == 1);
  CHECK(copy.as<Num>()->value == 2);
  const Object* address = copy.get();
  CHECK(copy.CopyOnWrite() == address);
}

TEST_CASE("a handle may be assigned its own child") {
  Ref<Term> term = test::Plus(test::N(1), test::N(2));
  term = term.as<Add>()->rhs;
  CHECK(term.as<Num>()->value == 2);
}

TEST_CASE("a chain of a million is freed on a small stack, however it is linked") {
  for (int way = 0; way < 5; ++way) {
    Ref<test::Link> head = test::Chain(1'000'000, way);
    Ref<test::Link> tail = head;
    for (ObjectRef next = tail; next.defined();) {
      tail = Downcast<test::Link>(next);
      next = tail->any.cast<ObjectRef>();
      if (tail->ref) next = tail->ref;
      if (!tail->array.empty()) next = tail->array[0];
      if (!tail->map.empty()) next = tail->map["next"];
      if (!tail->vector.empty()) next = tail->vector[0];
    }
    CHECK(tail.use_count() == 2);
    test::OnSmallStack([&] { head = nullptr; });
    CHECK(tail.unique());
  }
}

TEST_CASE("an array that a surviving node shares stays intact") {
  const Array<Ref<test::Link>> shared{test::Chain(100, 1)};
  const auto survivor = Make(test::Link{.array = shared});
  Ref<test::Link> doomed = Make(test::Link{.array = shared});
  for (int i = 0; i < 100; ++i) doomed = Make(test::Link{.ref = doomed, .array = shared});
  doomed = nullptr;
  CHECK(survivor->array[0]->array[0]->array.size() == 1);
}

TEST_CASE("threads share a node, and the last one frees it") {
  const int before = Counted::alive;
  std::vector<std::thread> threads;  // libc++ 19 has no std::jthread.
  {
    const Ref<Counted> node = Make<Counted>();
    threads.reserve(4);
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([node] {
        for (int j = 0; j < 200; ++j) const std::vector<ObjectRef> copies(100, node);
      });
    }
    CHECK(Counted::alive == before + 1);
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(Counted::alive == before);
  CHECK_THROWS_WITH(static_cast<void>(Make<Counted>("no")), "no");
}

struct Mixin {
  virtual ~Mixin() = default;
  double ahead = 1.5;
};
struct alignas(128) Awkward : Mixin, Object {
  void VisitAttrs(AttrVisitor* v) { v->Visit("ahead", &ahead); }
  REFLIR_DECLARE_NODE(Awkward, "object_test.Awkward", Object);
};

TEST_CASE("Object need not come first, and a node may be over-aligned") {
  const ObjectRef node = WithAttrs(Make<Awkward>(), {{"ahead", 2.5}});
  CHECK(node.as<Awkward>()->ahead == 2.5);
  CHECK(reinterpret_cast<std::uintptr_t>(node.as<Awkward>()) % 128 == 0);
}

}  // namespace reflir::object_test
