#include <reflir/reflect/global_func.hpp>

#include "support/check.hpp"
#include "support/nodes.hpp"

namespace reflir::registry_test {

struct EarlyParent {
  int inherited = 1;
  REFLIR_DECLARE_NODE(EarlyParent, "registry_test.EarlyParent", Object);
};
struct Early {
  int value = 0;
  REFLIR_DECLARE_NODE(Early, "registry_test.Early", EarlyParent);
};

const ObjectRef kEarly = Make<Early>(5);
const bool kEarlyWorked =
    kEarly->IsInstance<EarlyParent>() && GetAttr(kEarly, "value") == 5 && kEarly->type_index() != 0;
REFLIR_REGISTER_NODE(Early);
REFLIR_REGISTER_NODE(EarlyParent);

TEST_CASE("a node made before its registration works") {
  CHECK(kEarlyWorked);
  CHECK(kEarly->type_index() == TypeKey2Index("registry_test.Early"));
}

TEST_CASE("keys and indices are inverses") {
  CHECK(TypeIndex2Key(TypeKey2Index("test.Add")) == "test.Add");
  CHECK(TypeKey2Index("test.Term") != TypeKey2Index("test.Add"));
  CHECK_ERROR(IndexError, TypeIndex2Key(0), "0");
  CHECK_ERROR(IndexError, TypeIndex2Key(1'000'000), "1000000");
  CHECK_ERROR(KeyError, TypeKey2Index("test.Nun"), "test.Num", "REFLIR_REGISTER_NODE", "static library");
}

struct Twin {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Twin, "test.Num", test::Term);
};
struct Impostor {
  double value = 0;
  REFLIR_DECLARE_NODE(Impostor, "test.Num", test::Term);
};
struct Innocent {
  REFLIR_DECLARE_NODE(Innocent, "registry_test.Innocent", Object);
};

TEST_CASE("one key with the same parent, size and fields is one type; any other reuse is an error") {
  CHECK(Make<Twin>()->type_index() == TypeKey2Index("test.Num"));
  CHECK_ERROR(ValueError, Make<Impostor>()->type_index(), "test.Num", "float64", "int64");
}

template <class T>
struct Literal {
  T value{};
  REFLIR_DECLARE_NODE(Literal, "registry_test.Literal", Object);
};
struct OnlyCastTo {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(OnlyCastTo, "test.Num", test::Term);
};
struct OtherName {
  std::int64_t count = 0;
  REFLIR_DECLARE_NODE(OtherName, "test.Num", test::Term);
};
template <class T>
struct Boxed : Object {
  T value{};
  void VisitAttrs(AttrVisitor* v) { v->Visit("value", &value); }
  REFLIR_DECLARE_NODE(Boxed, "registry_test.Boxed", Object);
};
struct BelowBoxed : Boxed<double> {
  void VisitAttrs(AttrVisitor* /*v*/) {}
  REFLIR_DECLARE_NODE(BelowBoxed, "registry_test.BelowBoxed", Boxed<double>);
};
struct HoldsBoxed {
  Ref<Boxed<ObjectRef>> child{};
  REFLIR_DECLARE_NODE(HoldsBoxed, "registry_test.HoldsBoxed", Object);
};

TEST_CASE("different types with one key fail each other's casts, registered or not") {
  const ObjectRef number = Make<Literal<std::int64_t>>(4242);
  CHECK(number.as<Literal<std::int64_t>>()->value == 4242);
  CHECK(number.as<Literal<std::string>>() == nullptr);
  CHECK(number.as<Literal<ObjectRef>>() == nullptr);
  const ObjectRef real = Make<Literal<double>>(0.5);
  CHECK(real.as<Literal<double>>()->value == 0.5);
  CHECK(real.as<Literal<std::int64_t>>() == nullptr);
  CHECK(number.as<Literal<double>>() == nullptr);

  const ObjectRef num = test::N(1);
  CHECK(num.as<Twin>() != nullptr);
  CHECK(num.as<OnlyCastTo>() != nullptr);
  CHECK(num.as<Impostor>() == nullptr);
  CHECK(num.as<OtherName>() == nullptr);

  const ObjectRef boxed = Make<Boxed<std::int64_t>>();
  const ObjectRef below = Make<BelowBoxed>();
  CHECK(below.as<Boxed<double>>() != nullptr);
  CHECK(below.as<Boxed<std::int64_t>>() == nullptr);
  CHECK(boxed.as<Boxed<String>>() == nullptr);
  CHECK_ERROR(TypeError, WithAttrs(Make<HoldsBoxed>(), {{"child", boxed}}), "child");
}

template <class T>
struct Counter {
  static constexpr std::string_view kStateName = "registry_test.counter";
  T count{};
};
struct Flag {
  static constexpr std::string_view kStateName = "registry_test.counter";
  std::int64_t set = 0;
};

TEST_CASE("two types cannot share the name of a process-wide state") {
  ProcessWide<Counter<std::int64_t>>().count = 7;
  CHECK_ERROR(ValueError, ProcessWide<Counter<double>>(), "registry_test.counter");
  CHECK_ERROR(ValueError, ProcessWide<Flag>(), "registry_test.counter");
  CHECK(ProcessWide<Counter<std::int64_t>>().count == 7);
}

struct Size {
  std::int64_t bytes = 0;
  REFLIR_DECLARE_NODE(Size, "registry_test.Size", Object);
};
Ref<Size> RoundedUp(const Ref<Size>& draft) { return Make<Size>(draft->bytes + draft->bytes % 2); }
REFLIR_REGISTER_NODE(Size).set_creator(&RoundedUp);
REFLIR_REGISTER_NODE(Size).set_version(2, [](Map<String, Any>& /*fields*/, std::uint32_t /*saved*/) {});
REFLIR_REGISTER_NODE(Size).set_creator(&RoundedUp);

TEST_CASE("registrations of one type add up, and a contradiction is an error") {
  const auto enqueue = [](const char& module, const detail::TypeRegistration& registration) {
    detail::Registry::Get().Enqueue(&module, registration.Finish());
    detail::Registry::Get().Sync();
  };
  static const std::array<char, 3> kModules{};
  const auto same = [](Ref<Size> draft) { return draft; };
  CHECK_ERROR(ValueError, enqueue(kModules[0], NodeRegistration<Size>().set_creator(same)),
              "a creator at registry_test");
  CHECK_ERROR(ValueError, enqueue(kModules[1], NodeRegistration<Size>().set_version(3, {})), "version 2", "version 3");
  CHECK_ERROR(ValueError, enqueue(kModules[2], NodeRegistration<Size>().set_version(2, {})), "an upgrade", "another");
  CHECK(MakeNode("registry_test.Size", {{"bytes", 3}}).as<Size>()->bytes == 4);
  CHECK(detail::ExtrasOf(TypeInfoOf<Size>())->version == 2);
}

TEST_CASE("a module's registrations are committed all or nothing, and a clash is reported once") {
  static const char kModule = 0;
  detail::Registry& registry = detail::Registry::Get();
  registry.Enqueue(&kModule, NodeRegistration<Innocent>().Finish());
  registry.Enqueue(&kModule, detail::FunctionRegistration({}, "registry_test.f", [] {}).Finish());
  registry.Enqueue(&kModule, NodeRegistration<Impostor>().Finish());
  CHECK_ERROR(ValueError, TypeKey2Index("test.Add"), "refused", "test.Num");
  CHECK(MakeNode("test.Num", {{"value", 3}}).as<test::Num>()->value == 3);
  CHECK_FALSE(FindGlobalFunc("registry_test.f").defined());
  CHECK_ERROR(KeyError, TypeKey2Index("registry_test.Innocent"), "refused");
}

}  // namespace reflir::registry_test
