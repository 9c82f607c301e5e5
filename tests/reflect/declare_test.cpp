#include <memory>
#include <reflir/reflect/attrs.hpp>
#include <reflir/reflect/for_each_field.hpp>

#include "support/check.hpp"
#include "support/nodes.hpp"

namespace reflir::declare_test {

std::string Names(const ObjectRef& node) { return StrJoin(ListAttrNames(node)); }

class Base : public Object {
 public:
  int a = 1;
  void VisitAttrs(auto* v) { v->Visit("a", &a, {.doc = "First."}); }
  REFLIR_DECLARE_NODE(Base, "declare_test.Base", Object);

 protected:
  Base() = default;
};

struct Relisting : Base {
  double b = 2;
  void VisitAttrs(auto* v) {
    Base::VisitAttrs(v);
    v->Visit("b", &b);
  }
  REFLIR_DECLARE_NODE(Relisting, "declare_test.Relisting", Base);
};

struct PlainChild {
  std::string c = "3";
  REFLIR_DECLARE_NODE(PlainChild, "declare_test.PlainChild", Relisting);
};

struct ClassGrandchild final : Node<PlainChild> {
  Ref<test::Num> d;
  void VisitAttrs(AttrVisitor* v) { v->Visit("d", &d); }
  REFLIR_DECLARE_NODE(ClassGrandchild, "declare_test.ClassGrandchild", PlainChild);
};

TEST_CASE("classes and plain structs extend each other, and a parent's field counts once") {
  CHECK(Names(Make<ClassGrandchild>()) == "a, b, c, d");
  const Ref<Base> node = Make<PlainChild>("x");
  CHECK(node.as<PlainChild>()->a == 1);
  CHECK(GetAttr(node, "c") == "x");
}

TEST_CASE("ForEachField passes static types where it can, and otherwise erased values") {
  std::string seen;
  const auto record = [&]<class T>(std::string_view name, const T& /*value*/) {
    seen += StrCat(name, std::same_as<T, Any> ? '?' : (std::is_arithmetic_v<T> ? '#' : '$'));
  };
  ForEachField(*Make<PlainChild>(), record);
  CHECK(std::exchange(seen, "") == "a#b#c$");
  ForEachField(PlainChild{}, record);
  CHECK(std::exchange(seen, "") == "c$");
  ForEachField(ClassGrandchild(), record);
  CHECK(std::exchange(seen, "") == "a?b?c?d?");
  ForEachField(Ref<Base>(Make<PlainChild>()), record);
  CHECK(seen == "a?b?c?");
}

struct Doubler : AttrVisitor {
  std::string others;
  ObjectRef replacement;
  void Visit(const char* /*name*/, int* field) override { *field *= 2; }
  void Visit(const char* /*name*/, ObjectRef* field) override { *field = replacement; }
  void VisitOther(const char* name, FieldRef field) override {
    others += StrCat(name, ':', field.Get().type_name(), ' ');
  }
};

TEST_CASE("a user's visitor gets typed overloads, and the rest through VisitOther") {
  Ref<ClassGrandchild> node = Make<ClassGrandchild>();
  Doubler visitor;
  visitor.replacement = test::N(5);
  VisitAttrs(*node.CopyOnWrite(), &visitor);
  CHECK(node->a == 2);
  CHECK(node->d->value == 5);
  CHECK(visitor.others == "b:float c:String ");
  visitor.replacement = test::Boxed(1);
  CHECK_ERROR(TypeError, node.CopyOnWrite()->VisitAttrs(&visitor), "test.Num", "test.Box");
}

template <class T>
struct Only {
  T only;
};
template <class T>
struct First {
  T first;
  int second;
};

template <class... T>
constexpr bool kCountedRight = ((detail::kMemberCount<Only<T>> == 1 && detail::kMemberCount<First<T>> == 2) && ...);
static_assert(kCountedRight<std::optional<int>, std::optional<Any>, Any, Array<int>, Array<Any>, String, ObjectRef,
                            Ref<test::Term>, NDArray, Map<String, Any>, DataType, std::variant<int, String>>);

TEST_CASE("what a custom field is encoded as can be kept in a shared_ptr") {
  const std::vector<bool> bits{true, false};
  const detail::Owned encoded = detail::Described<std::vector<bool>>::kType.encode(&bits);
  CHECK(*static_cast<const Array<bool>*>(encoded.get()) == Array<bool>{true, false});
}

TEST_CASE("a struct's first and only members are found whatever their type") {
  const auto check = []<class T>(T value) {
    CHECK(Any::From(Only<T>{value}).template cast<Map<String, Any>>().contains("only"));
    CHECK(Any::From(First<T>{value, 2}).template cast<First<T>>().second == 2);
  };
  check(std::optional<int>(1));
  check(Any(1));
  check(Array<int>{1});
  check(String("a"));
  check(test::N(1));
}

namespace {
struct Hidden {
  int größe_2 = 1;  // NOLINT(readability-identifier-naming)
  REFLIR_DECLARE_NODE(Hidden, "declare_test.Hidden", Object);
};
}  // namespace

TEST_CASE("a struct in an anonymous namespace works") { CHECK(Names(Make<Hidden>()) == "größe_2"); }

struct Stray : Object {
  std::vector<int> numbers{1};
  void VisitAttrs(AttrVisitor* v) { v->Visit("first", numbers.data()); }
  REFLIR_DECLARE_NODE(Stray, "declare_test.Stray", Object);
};
struct Shadowing {
  int value = 0;
  REFLIR_DECLARE_NODE(Shadowing, "declare_test.Shadowing", test::Num);
};

TEST_CASE("a field outside the object, or with a taken name, is an error") {
  CHECK_ERROR(TypeError, Names(Make<Stray>()), "declare_test.Stray", "'first'", "outside");
  CHECK_ERROR(TypeError, Names(Make<Shadowing>()), "declare_test.Shadowing", "'value'", "earlier");
}

}  // namespace reflir::declare_test
