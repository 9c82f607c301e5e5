#include <reflir/algo/dot.hpp>
#include <reflir/algo/repr.hpp>

#include "support/check.hpp"
#include "support/everything.hpp"

namespace reflir::print_test {

using namespace test;

struct Twice {
  Ref<Term> term{};
  REFLIR_DECLARE_NODE(Twice, "print_test.Twice", Term);
};
REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable).set_dispatch<Twice>([](const Twice& node, ReprPrinter* p) {
  if (!node.term) return void(p->stream << "end");
  p->stream << '<' << node.term << '|';
  p->Print(node.term);
  p->stream << '>';
});

TEST_CASE("Repr shows values of every kind") {
  CHECK(Repr(Boxed(Map<Any, Any>{{"a\"\n", Array<Any>{1.0, nullptr, true, DataType::Int(8)}}})) ==
        R"(test.Box(value={"a\"\n": [1.0, null, true, int8]}))");
  CHECK(Repr(NDArray::Zeros({1 << 18}, DataType::Int(32))) == "NDArray(int32[262144], [0, 0, 0, 0, 0, 0, 0, 0, ...])");
  const std::string text = Repr(Make(Everything{.f32 = 0.1F, .ordered = {{1, nullptr}}, .choice = 2}));
  for (const char* part :
       {"f32=0.1,", "ordered={1: null}", "choice=2,", "nested=(number=0, term=null, children=[])", "custom=[null]"}) {
    CHECK_MESSAGE(text.find(part) != std::string::npos, text);
  }
}

TEST_CASE("a shared node is labelled, in the order of printing") {
  const Ref<Term> one = N(1);
  const Ref<Term> two = Plus(one, one);
  CHECK(Repr(Plus(two, two)) == "test.Add(lhs=#1=test.Add(lhs=#2=test.Num(value=1), rhs=#2), rhs=#1)");
  CHECK(Repr(Doubled(one)).size() < 3000);
}

TEST_CASE("a type's own printer neither recurses nor repeats a subgraph") {
  Ref<Term> term = Make<Twice>(Make<Twice>());
  CHECK(Repr(Make<Twice>(term)) == "<#1=<end|end>|#1>");
  for (int i = 0; i < 50'000; ++i) term = Make<Twice>(term);
  OnSmallStack([&] { CHECK(Repr(term).size() < 1'000'000); });
}

TEST_CASE("ToDot draws each node once, and names stay text") {
  const Ref<Term> name = Make<Name>("a\"->{b|&lt;\\");
  const std::string dot = ToDot(Fn({name}, Plus(name, Boxed(NDArray::Zeros({1 << 20}, DataType::Bool())))));
  CHECK(dot.size() < 1000);
  for (const char* part :
       {R"(hint = \"a\\\"->{b|&amp;lt;\\\\\"\l)", R"(n4 -> n0 [label="params[0]"])", R"(n3 -> n0 [label="lhs"])"}) {
    CHECK_MESSAGE(dot.find(part) != std::string::npos, dot);
  }
  CHECK(ToDot(Doubled(N(1))).size() < 10'000);
  CHECK(ToDot(RandomGraph(1).Build(5)) == ToDot(RandomGraph(1).Build(5)));
}

}  // namespace reflir::print_test
