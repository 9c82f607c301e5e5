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

TEST_CASE("a module's registrations are committed all or nothing, and a clash is reported once") {
  static const char kModule = 0;
  detail::Registry& registry = detail::Registry::Get();
  registry.Enqueue(&kModule, NodeRegistration<Innocent>().Finish());
  registry.Enqueue(&kModule, detail::FunctionRegistration<>({}, "registry_test.f", [] {}).Finish());
  registry.Enqueue(&kModule, NodeRegistration<Impostor>().Finish());
  CHECK_ERROR(ValueError, TypeKey2Index("test.Add"), "refused", "test.Num");
  CHECK(MakeNode("test.Num", {{"value", 3}}).as<test::Num>()->value == 3);
  CHECK_FALSE(FindGlobalFunc("registry_test.f").defined());
  CHECK_ERROR(KeyError, TypeKey2Index("registry_test.Innocent"), "refused");
}

}  // namespace reflir::registry_test
