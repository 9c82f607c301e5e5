// A tour of the node system. docs/guides/debugging.md stops it in a debugger.
#include <cstdlib>
#include <iostream>
#include <reflir/reflir.hpp>
#include <thread>

using namespace reflir;

struct Term {
  REFLIR_DECLARE_NODE(Term, "calc.Term", Object);
};
struct Num {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Num, "calc.Num", Term);
};
struct Add {
  Ref<Term> lhs, rhs;
  REFLIR_DECLARE_NODE(Add, "calc.Add", Term);
};
REFLIR_REGISTER_NODE(Num);
REFLIR_REGISTER_NODE(Add);

class Label : public Object {
 public:
  std::string text;
  int size = 10;
  void VisitAttrs(AttrVisitor* v) {
    v->Visit("text", &text, {.required = true});
    v->Visit("size", &size, {.min = 1, .doc = "In points."});
  }
  REFLIR_DECLARE_NODE(Label, "calc.Label", Object);
};
REFLIR_REGISTER_NODE(Label);

struct Name {
  std::string hint;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"hint", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Name, "calc.Name", Term);
};
struct Lambda {
  Ref<Name> param;
  Ref<Term> body;
  static constexpr FieldNote kFieldNotes[] = {{"param", {.definition = true}}};
  REFLIR_DECLARE_NODE(Lambda, "calc.Lambda", Term);
};

struct Delay {
  std::int64_t millis = 0;
  REFLIR_DECLARE_NODE(Delay, "calc.Delay", Object);
};
REFLIR_REGISTER_NODE(Delay).add_alias("calc.Pause").set_version(1, [](Map<String, Any>& fields, std::uint32_t) {
  fields.Set("millis", 1000 * fields["seconds"].cast<std::int64_t>());
  fields.erase("seconds");
});

REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable).set_dispatch<Lambda>([](const Lambda& lambda, ReprPrinter* p) {
  p->stream << "fn " << lambda.param->hint << " => " << lambda.body;
});

REFLIR_REGISTER_FUNC("calc.negate", [](const Num& num) { return Make<Num>(-num.value); });

std::int64_t Evaluate(const Ref<Term>& term) {
  return Match(
      term, [](const Num& num) { return num.value; },
      [](const Add& add) { return Evaluate(add.lhs) + Evaluate(add.rhs); });
}

void Expect(bool condition) {
  if (!condition) std::abort();
}

int main() {
  const Ref<Term> sum = Make<Add>(Make<Num>(1), Make<Num>(2));
  std::cout << sum << '\n';  // calc.Add(lhs=calc.Num(value=1), rhs=calc.Num(value=2))
  Expect(sum.as<Add>()->rhs->IsInstance<Num>());

  const std::string saved = SaveJSON(sum);
  const Ref<Term> loaded = Downcast<Term>(LoadJSON(saved));
  Expect(StructuralEqual(loaded, sum) && StructuralHash(loaded) == StructuralHash(sum));

  std::thread reader([sum] { Expect(Evaluate(sum) == 3); });
  Ref<Add> changed = Downcast<Add>(sum);
  changed.CopyOnWrite()->rhs = Make<Num>(5);  // A copy, so the reader sees no change.
  reader.join();

  std::string message;
  try {
    static_cast<void>(MakeNode("calc.Label", {{"txet", "A"}}));
  } catch (const AttributeError& error) {
    message = error.what();
  }
  Expect(message == "calc.Label has no field 'txet' (did you mean 'text'?); its fields are text, size");

  const ObjectRef label = MakeNode("calc.Label", {{"text", "A"}});
  Expect(GetAttr(label, "size").cast<int>() == 10);
  const ObjectRef larger = WithAttrs(label, {{"size", 12}});
  ForEachField(larger, [](std::string_view name, const Any& value) { std::cout << name << " = " << value << '\n'; });

  Expect(GetGlobalFunc("calc.negate")(Make<Num>(1)).as<Num>()->value == -1);

  NodeFunctor<int(const ObjectRef&)> arity;
  arity.set_dispatch<Add>([](const Add&) { return 2; }).set_dispatch<Term>([](const Term&) { return 0; });
  Expect(arity(sum) == 2 && Evaluate(sum) == 3);

  const ObjectRef doubled = Rewrite(sum, [](const ObjectRef& node) -> ObjectRef {
    if (const Num* num = node.as<Num>()) return Make<Num>(2 * num->value);
    return node;
  });
  Expect(FirstDifference(sum, doubled)->path == "lhs.value");

  const Ref<Name> x = Make<Name>("x"), y = Make<Name>("y");
  Expect(StructuralEqual(Make<Lambda>(x, x), Make<Lambda>(y, y)));
  Expect(Repr(Make<Lambda>(x, Make<Num>(1))) == "fn x => calc.Num(value=1)");

  const char* old_file = R"({"format": "reflir", "version": 1, "root": 0,
                             "nodes": [{"id": 0, "type": "calc.Pause", "fields": {"seconds": 2}}]})";
  Expect(LoadJSON(old_file).as<Delay>()->millis == 2000);
}
