// Lower, Fold and languages, with cases in Python.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <reflir/lower.hpp>

#include "cases.hpp"
#include "diagnostics.hpp"

namespace reflir::python {
namespace {

/// The object that a case gets as its second argument. It borrows the visitor of the running call.
template <class Visitor>
struct Lent {
  [[nodiscard]] Visitor& get() const {
    CheckLoan(visitor, thread);
    return *visitor;
  }

  Visitor* visitor = nullptr;
  unsigned long thread = PyThread_get_thread_ident();
};

template <class Visitor>
class LentCases : public Cases {
 public:
  using Cases::Cases;
  LentCases(const LentCases&) = delete;
  LentCases& operator=(const LentCases&) = delete;
  ~LentCases() { lent_->visitor = nullptr; }

  nb::object Run(nb::handle function, const Object* node, Visitor& visitor) {
    lent_->visitor = &visitor;
    return Call(function, node, object_);
  }

 private:
  nb::object object_ = nb::cast(Lent<Visitor>());
  Lent<Visitor>* lent_ = nb::inst_ptr<Lent<Visitor>>(object_);
};

using PythonFolder = Folder<nb::object>;

nb::object RunFold(const ObjectRef& root, const nb::dict& functions, bool memo) {
  LentCases<PythonFolder> cases(root, functions);
  return Fold<nb::object>(root, {.memo = memo}, [&](const Object& node, PythonFolder& fold) {
    const nb::handle function = cases.Find(&node);
    if (!function.is_valid()) throw TypeError("fold has no case for ", node.GetTypeKey());
    return cases.Run(function, &node, fold);
  });
}

nb::object FoldValue(const Lent<PythonFolder>& self, nb::handle value) {
  if (const Object* node = UnwrapNode(value); node != nullptr && node->GetTypeInfo().builtin != detail::Builtin::kArray)
    return self.get()(detail::Share(node));
  if (value.is_none()) return self.get()(ObjectRef());
  nb::list results;
  for (const ObjectRef& item : FromPython(value).cast<Array<ObjectRef>>()) results.append(self.get()(item));
  return std::move(results);
}

struct PythonLowerCase {
  LentCases<Lowerer>* all;
  nb::handle function;

  /// If lowering a child has failed, an exception from the case is assumed to be caused by the None that it got.
  static ObjectRef Call(void* erased, const Object* node, Lowerer& lower) {
    const auto& self = *static_cast<PythonLowerCase*>(erased);
    const std::size_t failures = lower.failures();
    self.all->CountStep();
    try {
      const nb::object result = self.all->Run(self.function, node, lower);
      const Object* made = UnwrapNode(result);
      return made != nullptr ? detail::Share(made) : FromPython(result).cast<ObjectRef>();
    } catch (nb::python_error& error) {
      const bool may_follow =
          error.matches(PyExc_TypeError) || error.matches(PyExc_AttributeError) || error.matches(PyExc_ValueError);
      if (lower.failures() == failures || !may_follow) throw;
      return nullptr;
    }
  }
};

ObjectRef RunLower(const ObjectRef& root, const String& key, const nb::dict& functions, std::optional<Language> from,
                   std::optional<Language> to, bool memo) {
  LentCases<Lowerer> all(root, functions);
  std::vector<PythonLowerCase> own;
  own.reserve(all.list().size());
  std::vector<detail::LowerCase> cases;
  for (const auto& [type, function] : all.list())
    cases.push_back({type, &own.emplace_back(PythonLowerCase{&all, function}), &PythonLowerCase::Call});
  const TypeInfo& wanted = GetTypeInfo(key);
  ObjectRef result =
      detail::RunLowering(root, TypeInfoOf<Object>(), wanted, {std::move(from), std::move(to), memo}, cases);
  if (result.defined() && !result->GetTypeInfo().IsSubtypeOf(wanted)) detail::ThrowWrongNode(wanted.key, result.get());
  return result;
}

nb::object LowerValue(const Lent<Lowerer>& self, nb::handle value) {
  Lowerer& lower = self.get();
  if (const Object* node = UnwrapNode(value)) return ToPython(lower(detail::Borrowed<>(node).handle));
  if (PyLong_Check(value.ptr()) && nb::hasattr(value, "_name_")) return value.attr("_name_");  // An enumerator.
  return ToPython(lower(FromPython(value)));
}

void BindLowerer(nb::module_& m) {
  using Self = const Lent<Lowerer>&;
  nb::class_<Lent<Lowerer>>(m, "Lowerer", "What a case of lower calls back, on a node or on a list or a dict of nodes.")
      .def("__call__", &LowerValue, nb::arg("value").none())
      .def(
          "twin",
          [](Self self, const nb::kwargs& given) -> ObjectRef {
            std::vector<NamedValue> fields;
            for (const auto [name, value] : given) fields.push_back({NameFromPython(name), FromPython(value)});
            return self.get().Twin(fields);
          },
          "Return what the case's node would become without a case, but with these fields as given.")
      .def(
          "map",
          [](Self self, const ObjectRef& variable, const ObjectRef& result) { self.get().Map(variable, result); },
          nb::arg("variable"), nb::arg("result"), "From now on, lower this variable to that node.")
      .def(
          "error",
          [](Self self, const String& message, const ObjectRef& at) {
            Diagnostic& error = self.get().Error(message);
            if (at.defined()) error.At(at);
          },
          nb::arg("message"), nb::kw_only(), nb::arg("at").none() = nb::none(),
          "Report that the case's node cannot be lowered. `lower` goes on, and raises a DiagnosticError at its end.")
      .def(
          "placed", [](Self self, const ObjectRef& node) { return self.get().Placed(node); }, nb::arg("node"),
          "Return the node with the span of the one that is being lowered, if it has none.");
}

const Binder kLowerBinder([](nb::module_& m) {
  nb::class_<Language>(m, "Language")
      .def("__init__", [](Language* self, const String& key) { new (self) Language(GetTypeInfo(key)); })
      .def("named", &Language::Named)
      .def("name", &Language::name)
      .def("changed",
           [](const Language& self, int kind, const std::vector<std::string>& keys, const String& owner,
              std::string fields) {
             Language::Change change{
                 static_cast<Language::Change::Kind>(kind), {}, &GetTypeInfo(owner), std::move(fields)};
             for (const std::string& key : keys) change.types.push_back(&GetTypeInfo(key));
             return self.Changed(std::move(change));
           })
      .def("has", [](const Language& self, const String& key) { return self.Has(GetTypeInfo(key)); })
      .def(
          "diagnose", [](const Language& self, const ObjectRef& root) { return Packed(self.Diagnose(root)); },
          ReleaseGil());
  nb::class_<Lent<PythonFolder>>(m, "Folder", "What a case of fold calls back, on a node or on a list of nodes.")
      .def("__call__", &FoldValue, nb::arg("value").none());
  BindLowerer(m);
  m.def("fold", &RunFold);
  m.def("lower", &RunLower, nb::arg("root"), nb::arg("key"), nb::arg("cases"), nb::arg("source").none(),
        nb::arg("target").none(), nb::arg("memo"));
});

}  // namespace
}  // namespace reflir::python
