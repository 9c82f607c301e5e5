// Holds a value of each kind, and stops where a debugger can look at them.
#include <cstdlib>
#include <reflir/core/ndarray.hpp>
#include <reflir/declare.hpp>
#include <reflir/dump.hpp>

#include "plain.hpp"

using namespace reflir;

namespace app {

enum class Sign : std::uint8_t { kPlus, kMinus };

struct Term {
  int line = 0;
  REFLIR_DECLARE_NODE(Term, "app.Term", Object);
};
struct Num {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Num, "app.Num", Term);
};
struct Add {
  Ref<Term> lhs, rhs;
  Sign sign = Sign::kPlus;
  REFLIR_DECLARE_NODE(Add, "app.Add", Term);
};
template <class T>
struct Literal {
  T value{};
  REFLIR_DECLARE_TEMPLATE_NODE(Literal, "app.Literal", Term);
};

}  // namespace app

namespace {

struct Tagged {
  int tag = 9;
};

class Label : public Tagged, public Object {
 public:
  Label() = default;
  explicit Label(String text) : text_(std::move(text)) {}
  Cache<app::Num> width;
  void VisitAttrs(AttrVisitor* v) {
    v->Visit("text_", &text_);
    v->Visit("width", &width);
  }
  REFLIR_DECLARE_NODE(Label, "app.Label", Object);

 private:
  String text_;
};

}  // namespace

struct Values {
  Ref<app::Term> sum, null, deep;
  ObjectRef literal, label, plain, unrecorded;
  const Node<app::Add>* pointer = nullptr;
  const ObjectRef* garbage = nullptr;
  Array<Any> scalars, dtypes;
  Array<int> no_items;
  String text, no_text;
  Map<String, Ref<app::Term>> map;
  NDArray floats, halves, strings, deferred;
};
Values values;

[[gnu::noinline]] void Stop(const Ref<app::Term>& by_reference) {
  if (by_reference.defined()) std::abort();
}

int main() {
  using namespace app;
  values.sum = Make<Add>(Term{7}, Make<Num>(1), Make<Num>(-2), Sign::kMinus);
  values.pointer = values.sum.as<Add>();
  for (int i = 0; i < 100'000; ++i) values.deep = Make<Add>(values.deep, nullptr);
  values.literal = Make<Literal<double>>(0.5);
  const Ref<Label> label = Make<Label>("top");
  label->width = Make<Num>(3);
  values.label = label;
  values.plain = MakePlain();
  values.unrecorded = MakeUnrecorded();
  static std::uintptr_t wild = 24;
  values.garbage = reinterpret_cast<const ObjectRef*>(&wild);
  values.scalars = {nullptr, true, -1, UINT64_MAX, 2.5, "a", Array<int>{4}, Make<Num>(5)};
  for (const char* name :
       {"int4", "uint8x4", "float16", "bfloat16", "complex64", "bool", "handle", "string", "void", "float8_e4m3fn",
        "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu", "float4_e2m1fn"}) {
    values.dtypes.push_back(DataType::Parse(name));
  }
  values.text = "a\n\"b\"\x1b";
  values.map = {{"one", Make<Num>(1)}};
  values.floats = NDArray::FromValues<float>({2, 2}, {1.5, 2, 3, 4});
  values.halves = NDArray::FromBytes({1}, DataType::Float(16), std::string_view("\x00\x3E", 2));
  values.strings = NDArray::FromValues<String>({2}, {"x", ""});
  values.deferred = NDArray::Deferred({3}, DataType::Int(8), [](void* /*to*/) {});
  Stop(values.sum);
}
