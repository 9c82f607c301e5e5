// Ordinary C++ that would corrupt memory or a shared node is a compile error or an exception.
#include <algorithm>
#include <map>
#include <optional>
#include <random>
#include <reflir/reflir.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/check.hpp"

namespace reflir::memory_safety_test {

struct Term {
  REFLIR_DECLARE_NODE(Term, "safety.Term", Object);
};
struct Label {
  std::string text;
  int size = 0;
  float weight = 0;
  Ref<Term> next{};
  static constexpr FieldNote kFieldNotes[] = {{"next", {.optional = true}}};
  REFLIR_DECLARE_NODE(Label, "safety.Label", Term);
};

/// Its VisitAttrs passes over members that it does not need.
class Conv : public Object {
 public:
  bool has_bias = false;
  bool is_fused = false;
  Ref<Term> bias;
  void VisitAttrs(AttrVisitor* v) {
    v->Visit("has_bias", &has_bias);
    if (has_bias) v->Visit("is_fused", &is_fused);
    if (bias.defined()) v->Visit("bias", &bias);
  }
  REFLIR_DECLARE_NODE(Conv, "safety.Conv", Object);
};
struct GroupedConv {
  std::int64_t groups = 1;
  REFLIR_DECLARE_NODE(GroupedConv, "safety.GroupedConv", Conv);
};
struct Simplest {
  Cache<Simplest> form;
  std::vector<ObjectRef> held;
  REFLIR_DECLARE_NODE(Simplest, "safety.Simplest", Object);
};
REFLIR_REGISTER_NODES(Term, Label, Conv, GroupedConv);

static_assert(!std::is_convertible_v<Ref<Label>&, ObjectRef&> && !std::is_convertible_v<Ref<Label>*, ObjectRef*>);
static_assert(!std::is_convertible_v<Ref<Label>&, Ref<Term>&> && !std::is_convertible_v<NDArray&, ObjectRef&>);
static_assert(!std::is_assignable_v<detail::TypedHandle&, Ref<Term>> && sizeof(Ref<Label>) == sizeof(void*));
static_assert(std::is_nothrow_move_constructible_v<Ref<Label>> && std::is_nothrow_move_assignable_v<Ref<Label>>);

template <class T>
concept HasGetRef = requires(const T* pointer) { GetRef(pointer); };
static_assert(HasGetRef<Node<Label>> && HasGetRef<Conv> && HasGetRef<Object> && !HasGetRef<Label> && !HasGetRef<Term>);

template <class Value, class T>
concept Casts = requires { std::declval<Value>().template cast<T>(); };
static_assert(Casts<const Any&, std::string_view> && Casts<Any, String> && Casts<Any, std::string>);
static_assert(Casts<Any, std::vector<std::string>> && Casts<Any, Array<std::string_view>>);
static_assert(!Casts<Any, std::string_view> && !Casts<const Any, std::string_view>);
static_assert(!Casts<Any, std::vector<std::string_view>> && !Casts<Any, std::optional<std::string_view>>);
static_assert(!Casts<Any, std::map<std::string_view, int>> && !Casts<Any, std::array<std::string_view, 2>>);

template <class Value, class T>
concept Points = requires { std::declval<Value>().template as<T>(); };
static_assert(Points<Any&, ArrayNode> && Points<Any, Label> && !Points<Any, StringNode> && !Points<Any, ArrayNode>);

TEST_CASE("a handle is seen as a const ObjectRef& without counting, and a temporary one stays alive") {
  Ref<Label> label = Make<Label>("text");
  const ObjectRef& seen = label;
  CHECK(static_cast<const void*>(&seen) == &label);
  CHECK(label.use_count() == 1);

  const ObjectRef& kept = Ref<Label>(label);
  const ObjectRef& kept_const = static_cast<const Ref<Label>>(label);
  CHECK(label.use_count() == 3);
  CHECK((kept == label && label == kept_const && label != nullptr && label == Ref<Term>(label)));

  const ObjectRef moved = std::move(label);
  CHECK(moved.use_count() == 3);
}

TEST_CASE("a node whose cache holds the node itself is freed") {
  const ObjectRef witness = Make<Term>();
  Ref<Simplest> node = Make(Simplest{.form = {}, .held = {witness}});
  node->form = node;
  Ref<Simplest> other = Make<Simplest>();
  other->form = node->form;
  CHECK((node == node->form && other->form == node && node.same_as(other->form)));
  CHECK(node.use_count() == 2);
  node = nullptr;
  CHECK(witness.use_count() == 2);
  other = nullptr;
  CHECK(witness.unique());
}

TEST_CASE("a cache refuses a node that leads back to its own") {
  const Ref<Label> witness = Make<Label>("witness");
  {
    const Ref<Simplest> child = Make(Simplest{.form = {}, .held = {witness}});
    const Ref<Simplest> parent = Make(Simplest{.form = {}, .held = {Map<String, Any>{{"a", Array<Any>{child}}}}});
    for (int attempt = 0; attempt < 2; ++attempt) {
      CHECK_ERROR(ValueError, child->form = parent, "leads back to the safety.Simplest");
    }
    CHECK_FALSE(child->form.defined());
    parent->form = child;
    CHECK(parent->form == child);
  }
  CHECK(witness.unique());
}

TEST_CASE("a cache finds a cycle through any number of other caches") {
  for (const int length : {2, 3, 255, 256, 257, 600}) {
    std::vector<Ref<Simplest>> ring{Make<Simplest>()};
    while (std::ssize(ring) < length) ring.push_back(ring.back()->form.SetIfEmpty(Make<Simplest>()));
    CHECK_ERROR(ValueError, ring.back()->form = ring.front(), "leads back");
    ring.back()->form = Make<Simplest>();
  }
}

TEST_CASE("a cache refuses just the values from which its node can be reached") {
  const auto reaches = [](const Ref<Simplest>& from, const Ref<Simplest>& to) {
    std::vector<Ref<Simplest>> found{from};
    for (std::size_t i = 0; i < found.size(); ++i) {
      std::vector<ObjectRef> next = found[i]->held;
      if (found[i]->form.defined()) next.push_back(found[i]->form);
      for (const ObjectRef& node : next) {
        if (std::find(found.begin(), found.end(), node) == found.end()) found.push_back(Downcast<Simplest>(node));
      }
    }
    return std::find(found.begin(), found.end(), to) != found.end();
  };
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int refused = 0;
  for (int round = 0; round < 200; ++round) {
    std::vector<Ref<Simplest>> nodes{Make<Simplest>()};
    const auto any = [&]() -> Ref<Simplest>& { return nodes[random() % nodes.size()]; };
    for (int step = 0; step < 40; ++step) {
      const Ref<Simplest> value = any();
      Ref<Simplest>& owner = any();
      if (step % 4 == 0) {
        nodes.push_back(Make(Simplest{.form = {}, .held = {value, any()}}));
      } else if (step % 4 == 1) {
        nodes.push_back(Make<Simplest>());
      } else if (step % 8 == 2) {
        owner.CopyOnWrite()->held.emplace_back(value);
      } else if (!owner->form.defined() && owner != value && reaches(value, owner)) {
        CHECK_ERROR(ValueError, owner->form = value, "leads back");
        ++refused;
      } else {
        owner->form.SetIfEmpty(value);
      }
    }
  }
  CHECK(refused > 100);
}

TEST_CASE("caches whose values share a large graph do not search it again") {
  Ref<Simplest> result = Make<Simplest>();
  for (int i = 0; i < 200'000; ++i) {
    result = Make<Simplest>()->form.SetIfEmpty(Make(Simplest{.form = {}, .held = {result, result}}));
  }
  CHECK(result->held.size() == 2);
}

TEST_CASE("GetRef refuses a copy of a whole node") {
  const Ref<Label> label = Make<Label>("text");
  const std::vector<Node<Label>> copies(2, *label);
  CHECK_ERROR(ValueError, GetRef(&copies[1]), "safety.Label", "Make");
  CHECK(Match(label, [](const Node<Label>& node) { return GetRef(&node); }) == label);
}

/// Changes the one field of this name.
struct Changer : AttrVisitor {
  explicit Changer(std::string_view field) : field(field) {}
  using AttrVisitor::Visit;
  void Visit(const char* name, std::string* text) override {
    if (name == field) *text += " and more";
  }
  void Visit(const char* name, int* number) override { *number += name == field ? 1 : 0; }
  void Visit(const char* name, ObjectRef* node) override {
    if (name == field) *node = Make<Term>();
  }
  void VisitOther(const char* name, FieldRef other) override {
    if (name == field) other.Set(0.5);
  }

  std::string_view field;
};

TEST_CASE("a visitor changes only a node that is its own") {
  for (const std::string_view field : {"text", "size", "weight", "next"}) {
    Changer changer(field);
    Ref<Label> label = Make<Label>("text");
    CHECK_ERROR(TypeError, VisitAttrs(*label, &changer), "CopyOnWrite");
    Object* const writable = label.CopyOnWrite();
    const Ref<Label> other = label;
    CHECK_ERROR(TypeError, VisitAttrs(*writable, &changer), "shared");
    VisitAttrs(*label.CopyOnWrite(), &changer);
    CHECK(StructuralEqual(other, Make<Label>("text")));
    CHECK(FirstDifference(label, other).value().path == field);
  }
  Changer reader("none");
  CHECK_NOTHROW(VisitAttrs(*Make<Label>("text"), &reader));
}

TEST_CASE_TEMPLATE("a member that VisitAttrs visits under a condition is not lost in silence", T, Conv, GroupedConv) {
  const Ref<T> plain = Make<T>();
  CHECK(StructuralEqual(LoadJSON(SaveJSON(plain)), plain));
  Ref<T> fused = plain;
  fused.CopyOnWrite()->has_bias = true;
  Ref<T> biased = plain;
  biased.CopyOnWrite()->bias = Make<Term>();
  CHECK_ERROR(TypeError, SaveJSON(fused), kTypeKey<T>, "'is_fused'");
  CHECK_ERROR(TypeError, SaveBinary(biased), "'bias'");
  CHECK_ERROR(TypeError, StructuralEqual(plain, biased), "'bias'");
  CHECK_ERROR(TypeError, FirstDifference(biased, plain), "'bias'");
  CHECK_ERROR(TypeError, Walk(biased, [](const ObjectRef& /*node*/) {}), "'bias'");
}

}  // namespace reflir::memory_safety_test
