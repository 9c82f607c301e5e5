// Declaring, casting, reflecting, dispatching and printing. Link with nodes_second_unit.cpp.
#include "calc.hpp"
#include "expect.hpp"

using namespace calc;
using namespace reflir;

static_assert(kTypeKey<Add> == "calc.Add");
static_assert(sizeof(Ref<Add>) == sizeof(void*));
static_assert(sizeof(Object) <= 16);

REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable).set_dispatch<Label>([](const Label& label, ReprPrinter* p) {
  p->stream << "Label<" << label.name << ">";
});

static std::int64_t Evaluate(const Ref<Term>& term) {
  return Match(
      term, [](const Num& num) { return num.value; },
      [](const Add& add) { return Evaluate(add.lhs) + Evaluate(add.rhs); });
}

int main() {
  const Ref<Term> three = OnePlusTwo();
  EXPECT(three.defined() && three->IsInstance<Term>() && three->GetTypeKey() == "calc.Add");
  EXPECT(three.as<Num>() == nullptr);
  const Add* add = three.as<Add>();
  EXPECT(add != nullptr && Downcast<Num>(add->rhs)->value == 2);
  EXPECT(Throws<TypeError>([&] { (void)Downcast<Num>(three); }, {"calc.Num", "calc.Add"}));
  EXPECT(TypeKey2Index("calc.Add") == three->type_index());
  EXPECT(Throws<KeyError>([] { (void)TypeKey2Index("calc.Ad"); }, {"calc.Add", "REFLIR_REGISTER_NODE"}));

  const ObjectRef label = MakeNode("calc.Label", {{"name", "A"}});
  EXPECT(label.as<Label>()->name == "A" && GetAttr(label, "name").cast<std::string>() == "A");
  EXPECT(ListAttrNames(three).size() == 2 && ListAttrNames(three)[1] == "rhs");
  EXPECT(Throws<AttributeError>([&] { (void)GetAttr(three, "left"); }, {"calc.Add", "left", "lhs"}));
  EXPECT(Throws<TypeError>(
      [&] {
        (void)MakeNode("calc.Add", {{"lhs", label}, {"rhs", three}});
      },
      {"lhs", "calc.Term", "calc.Label"}));
  EXPECT(GetGlobalFunc("node.NodeGetAttr")(label, "name").cast<std::string>() == "A");

  const Ref<Sum> sum = Make(Sum{.terms = {three, three}, .scale = 0.5});
  std::string names;
  ForEachField(*sum, [&](std::string_view name, const auto& /*value*/) { names += name; });
  EXPECT(names == "termsnotescale");
  const ObjectRef doubled = WithAttrs(sum, {{"scale", 2.0}});
  EXPECT(sum->scale == 0.5 && doubled.as<Sum>()->scale == 2.0);
  EXPECT(doubled.as<Sum>()->terms[0].same_as(three));

  EXPECT(Evaluate(three) == 3);
  EXPECT(Throws<TypeError>([&] { (void)Evaluate(sum); }, {"calc.Sum"}));
  NodeFunctor<int(const ObjectRef&)> arity;
  arity.set_dispatch<Add>([](const Add&) { return 2; }).set_dispatch<Term>([](const Term&) { return 0; });
  EXPECT(arity(three) == 2 && arity(add->lhs) == 0);

  int distinct = 0;
  PostOrderVisit(sum, [&](const ObjectRef&) { ++distinct; });
  EXPECT(distinct == 4);

  EXPECT(Repr(three) == "calc.Add(lhs=calc.Num(value=1), rhs=calc.Num(value=2))");
  EXPECT(Repr(label) == "Label<A>");
}
