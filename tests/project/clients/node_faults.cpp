// Fails every allocation, constructor and callback of the node system in turn. The argument is an empty folder.
#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <reflir/reflir.hpp>
#include <reflir/text.hpp>
#include <variant>

#include "faults.hpp"

namespace {

using namespace reflir;
using faults::Trial;

/// A field whose conversions fail.
struct Label {
  std::string text = "a label too long to be stored inline";
};

}  // namespace

template <>
struct reflir::FieldTraits<Label> {
  static std::string Encode(const Label& label) {
    faults::Point();
    return label.text;
  }
  static Label Decode(const std::string& text) {
    faults::Point();
    return Label{text};
  }
};

namespace {

/// Its constructors, creator, upgrade and printer fail.
class Leaf : public Object {
 public:
  Label label;
  int number = 0;

  Leaf() { faults::Point(); }
  explicit Leaf(int given) : number(given) { faults::Point(); }
  Leaf(const Leaf& other) : Object(other), label(other.label), number(other.number) { faults::Point(); }
  void VisitAttrs(AttrVisitor* v) {
    faults::Point();
    v->Visit("label", &label);
    v->Visit("number", &number, {.min = 0});
  }
  REFLIR_DECLARE_NODE(Leaf, "faults.Leaf", Object);
};
REFLIR_REGISTER_NODE(Leaf)
    .add_alias("faults.FormerLeaf")
    .set_creator([](const Ref<Leaf>& draft) {
      faults::Point();
      return draft;
    })
    .set_version(1, [](Map<String, Any>& fields, std::uint32_t /*saved*/) {
      faults::Point();
      fields.erase("old");
    });
REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable).set_dispatch<Leaf>([](const Leaf& leaf, ReprPrinter* p) {
  faults::Point();
  p->stream << "<" << leaf.number << ", " << leaf.label.text << ">";
});

struct Variable {
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  REFLIR_DECLARE_NODE(Variable, "faults.Variable", Object);
};
REFLIR_REGISTER_NODE(Variable);

struct Inner {
  ObjectRef child{};
};

struct Branch {
  Ref<Variable> bound{};
  Array<ObjectRef> array{};
  Map<Any, Any> map{};
  std::vector<Inner> vector{};
  std::map<std::string, ObjectRef> ordered{};
  // Not a variant of standard types alone: libstdc++ 12 itself crashes when the copy of one throws.
  std::optional<std::variant<String, std::vector<int>>> choice{};
  Any any{};
  static constexpr FieldNote kFieldNotes[] = {{"bound", {.definition = true, .optional = true}}};
  REFLIR_DECLARE_NODE(Branch, "faults.Branch", Object);
};
REFLIR_REGISTER_NODE(Branch);

REFLIR_REGISTER_FUNC("faults.leaf", [](int number) { return Make<Leaf>(number); });

/// It has every kind of link, a binder, a shared node, keys that are nodes, and tensors.
Ref<Branch> Graph() {
  const Ref<Variable> x = Make<Variable>();
  const Ref<Leaf> shared = Make<Leaf>(1);
  const Array<NDArray> tensors{NDArray::FromValues<float>({2}, {1, 2}), NDArray::Scalar<String>("text")};
  return Make(Branch{.bound = x,
                     .array = {shared, x, Make(Branch{.any = shared})},
                     .map = {{"key", x}, {Make<Leaf>(2), 0.5}},
                     .vector = {{shared}},
                     .ordered = {{"a key too long to be stored inline", x}},
                     .choice = std::vector{1, 2},
                     .any = tensors});
}

/// The text of a graph, with the count of each node, so that a count that was not given back shows too.
std::string Describe(const Any& root) {
  std::string text = Repr(root);
  PostOrderVisit(Array<Any>{root}, [&](const ObjectRef& node) { text += StrCat(' ', node.use_count()); });
  return text;
}

/// `compute` must not change the graph.
void CheckReading(const char* name, const std::function<Any(const Ref<Branch>&)>& compute) {
  faults::Check(name, [&] {
    const auto result = std::make_shared<Any>();
    const auto graph = std::make_shared<Ref<Branch>>(Graph());
    return Trial{[=, &compute] { *result = compute(*graph); }, [=] { return Describe(*graph) + Describe(*result); }};
  });
}

/// `change` gets a value that another handle shares, and then one that it owns alone.
template <class T>
void CheckChanging(const char* name, const std::function<T()>& make, const std::function<void(T&)>& change) {
  for (const bool shared : {true, false}) {
    faults::Check(name, [&] {
      const auto value = std::make_shared<T>(make());
      const auto other = std::make_shared<T>(shared ? *value : T());
      return Trial{[=, &change] { change(*value); }, [=] { return Repr(*value) + Repr(*other); }};
    });
  }
}

ObjectRef Bump(const ObjectRef& node) {
  faults::Point();
  return node->IsInstance<Leaf>() ? Make<Leaf>(node.as<Leaf>()->number + 1) : node;
}

struct Late {
  Inner inner{};
  REFLIR_DECLARE_NODE(Late, "faults.Late", Leaf);
};

/// The queue of static registrations, the tables and the field tables are all still to be made.
void CheckFirstUse() {
  const auto use = [] {
    RegisterGlobalFunc("faults.late", [] { return Make<Late>(); }, {.replace = true});
    return StrCat(Repr(MakeNode("faults.FormerLeaf", {{"number", 1}})), Repr(GetGlobalFunc("faults.leaf")(2)),
                  StrJoin(ListAttrNames(GetGlobalFunc("faults.late")().cast<ObjectRef>())),
                  TypeIndex2Key(Make<Late>()->type_index()));
  };
  const auto state = [&] {
    const std::vector<std::string_view> keys = ListTypeKeys();
    return StrCat(use(), std::ranges::count_if(keys, [](std::string_view key) { return key.starts_with("faults."); }));
  };
  const std::string label = Label().text;
  faults::CheckOnce("registration and first use", {use, state},
                    StrCat("<1, ", label, "><2, ", label, ">label, number, innerfaults.Late4"));
}

void CheckMaking() {
  CheckReading("Make", [](const Ref<Branch>& /*graph*/) { return Graph(); });
  CheckReading("MakeNode", [](const Ref<Branch>& graph) {
    return MakeNode("faults.Branch", {{"array", Array<Any>{graph, MakeNode("faults.Leaf", {{"label", "new"}})}},
                                      {"vector", GetAttr(graph, "vector")},
                                      {"ordered", GetAttr(graph, "ordered")}});
  });
  CheckReading("WithAttrs", [](const Ref<Branch>& graph) {
    return WithAttrs(graph, {{"choice", "text"}, {"any", WithAttrs(graph->array[0], {{"number", 7}})}});
  });
  CheckReading("a packed call", [](const Ref<Branch>& /*graph*/) { return GetGlobalFunc("faults.leaf")(3); });
  CheckReading("an error", [](const Ref<Branch>& graph) -> Any {
    try {
      return WithAttrs(graph, {{"any", graph}, {"vector", Array<Any>{Map<String, Any>{{"chlid", graph}}}}});
    } catch (const AttributeError& error) {
      return error.what();
    }
  });
  CheckChanging<Ref<Branch>>("CopyOnWrite", &Graph, [](Ref<Branch>& node) { node.CopyOnWrite()->array.push_back({}); });
}

void CheckContainers() {
  const auto array = [] { return Array<Any>{Make<Leaf>(1), "a"}; };
  CheckChanging<Array<Any>>("Array::push_back", array, [](Array<Any>& items) { items.push_back("b"); });
  CheckChanging<Array<Any>>("Array::insert", array, [](Array<Any>& items) { items.insert(1, "b"); });
  CheckChanging<Array<Any>>("Array::Set", array, [](Array<Any>& items) { items.Set(0, "b"); });
  for (const int size : {0, 8, 16}) {  // At 8 a map gets its hash table, and at 16 a larger one.
    const auto map = [size] {
      Map<String, int> entries;
      for (int i = 0; i < size; ++i) entries.Set(StrCat(i), i);
      return entries;
    };
    CheckChanging<Map<String, int>>("Map::Set", map, [](Map<String, int>& entries) { entries.Set("new", 1); });
    if (size == 0) continue;
    CheckChanging<Map<String, int>>("Map::erase", map, [](Map<String, int>& entries) { entries.erase("1"); });
  }
  faults::Check("NDArray::mutable_values", [] {
    const NDArray other = NDArray::Scalar<String>("old");
    const auto array = std::make_shared<NDArray>(other);
    return Trial{[=] { array->mutable_values<String>()[0] = "new"; }, [=] { return Repr(*array) + Repr(other); }};
  });
}

void CheckDispatch() {
  using Functor = NodeFunctor<int(const ObjectRef&)>;
  const auto answering = [](int answer) {
    const auto functor = std::make_shared<Functor>();
    functor->set_dispatch<Object>([answer](const Object& /*node*/) { return answer; });
    return std::pair(functor, [functor] { return StrCat((*functor)(Make<Leaf>())); });
  };
  faults::Check("set_dispatch", [&] {
    const auto [functor, state] = answering(1);
    return Trial{[table = functor] { table->set_dispatch<Leaf>([](const Leaf& /*leaf*/) { return 2; }); }, state};
  });
  faults::Check("assigning a NodeFunctor", [&] {
    const auto [functor, state] = answering(1);
    return Trial{[table = functor, other = answering(2).first] { *table = *other; }, state};
  });
}

void CheckAlgorithms() {
  CheckReading("Walk", [](const Ref<Branch>& graph) {
    const auto visit = [](const ObjectRef& /*node*/) { faults::Point(); };
    return Walk(graph, visit, visit);
  });
  CheckReading("Rewrite", [](const Ref<Branch>& graph) { return Rewrite(graph, &Bump); });
  CheckReading("Substitute", [](const Ref<Branch>& graph) { return Substitute(graph, {{graph->array[0], Graph()}}); });
  CheckReading("DeepCopy", [](const Ref<Branch>& graph) { return DeepCopy(graph); });
  CheckReading("StructuralHash", [](const Ref<Branch>& graph) { return StructuralHash(graph); });
  const ObjectRef twin = Graph();
  const ObjectRef other = Rewrite(twin, &Bump);
  CheckReading("StructuralEqual", [&](const Ref<Branch>& graph) { return StructuralEqual(graph, twin); });
  CheckReading("FirstDifference", [&](const Ref<Branch>& graph) { return FirstDifference(graph, other)->path; });
  CheckReading("Repr", [](const Ref<Branch>& graph) { return Repr(graph); });
  CheckReading("ToDot", [](const Ref<Branch>& graph) { return ToDot(graph); });
  faults::Check("Interner", [] {
    const auto interner = std::make_shared<Interner>();
    const auto result = std::make_shared<ObjectRef>();
    const ObjectRef graph = Array<ObjectRef>{Make<Leaf>(1), Graph(), Make<Leaf>(1)};
    return Trial{[=] { *result = (*interner)(graph); }, [=] { return Repr(graph) + Repr(*result); }};
  });
}

/// A thread's grammar grows as it is used, so its first use is another case than the later ones.
void CheckText() {
  const auto text = std::make_shared<std::string>();
  const Trial first_use{[=] { *text = ToText(ParseText<SpanNode>(R"(("a" : 1 : 2))")); }, [=] { return *text; }};
  faults::CheckOnce("The first text", first_use, R"("a":1:2)");
  CheckReading("Text", [](const Ref<Branch>& graph) { return ParseText<Branch>(ToText(graph)); });
}

void CheckFiles(const std::filesystem::path& folder) {
  CheckReading("SaveJSON", [](const Ref<Branch>& graph) { return SaveJSON(graph); });
  CheckReading("SaveBinary", [](const Ref<Branch>& graph) { return SaveBinary(graph); });
  const std::string text = SaveJSON(Graph());
  const std::string bytes = SaveBinary(Graph());
  CheckReading("LoadJSON", [&](const Ref<Branch>& /*graph*/) { return LoadJSON(text); });
  CheckReading("LoadBinary", [&](const Ref<Branch>& /*graph*/) { return LoadBinary(bytes); });
  CheckReading("an upgrade", [](const Ref<Branch>& /*graph*/) {
    return LoadJSON(R"({"format": "reflir", "version": 1, "root": 0,
                        "nodes": [{"id": 0, "type": "faults.FormerLeaf", "fields": {"old": [1]}}]})");
  });
  const std::filesystem::path path = folder / "graph.rfl";
  faults::Check("SaveBinaryFile", [&] {
    if (!std::filesystem::exists(path) || LoadBinaryFile(path).defined()) SaveBinaryFile(nullptr, path);
    const auto files = [&] { return std::distance(std::filesystem::directory_iterator(folder), {}); };
    return Trial{[&path, leaf = Make<Leaf>(1)] { SaveBinaryFile(leaf, path); },
                 [&path, files] { return StrCat(Repr(LoadBinaryFile(path)), files()); }};
  });
  CheckReading("LoadBinaryFile", [&](const Ref<Branch>& /*graph*/) { return LoadBinaryFile(path); });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  CheckFirstUse();
  CheckMaking();
  CheckContainers();
  CheckDispatch();
  CheckAlgorithms();
  CheckText();
  CheckFiles(argv[1]);
  return faults::failures == 0 ? 0 : 1;
}
