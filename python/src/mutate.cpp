// Mutate and Traverse with cases in Python.
#include <array>
#include <reflir/rewrite/mutate.hpp>
#include <reflir/rewrite/traverse.hpp>

#include "cases.hpp"
#include "structmember.h"  // CPython's, which must follow Python.h.

namespace reflir::python {
namespace {

/// The Python object that a case gets as its second argument. It borrows the visitor of the running call.
template <class Visitor>
struct Loaned {
  PyObject head;
  vectorcallfunc call;
  Visitor* visitor;
  unsigned long thread;

  static inline PyTypeObject* type = nullptr;

  static nb::object New() {
    Loaned* self = PyObject_New(Loaned, type);
    if (self == nullptr) throw nb::python_error();
    *self = {self->head, &Call, nullptr, PyThread_get_thread_ident()};
    return nb::steal(&self->head);
  }

  static Loaned& Of(nb::handle object) { return *reinterpret_cast<Loaned*>(object.ptr()); }

  static void Bind(nb::module_& m, const char* name, const char* doc) {
    static std::array<PyMemberDef, 2> members{
        {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Loaned, call), READONLY, nullptr}}};
    static std::array<PyMethodDef, 2> methods{
        {{"children", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(&Children)), METH_FASTCALL | METH_KEYWORDS,
          "children($self, /, node)\n--\n\nVisit the node's children, as happens for a node without a case."}}};
    type = AddType(m, name, sizeof(Loaned), Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_HAVE_VECTORCALL,
                   {{Py_tp_call, &PyVectorcall_Call},
                    {Py_tp_dealloc, &Free},
                    {Py_tp_members, members.data()},
                    {Py_tp_methods, methods.data()},
                    {Py_tp_doc, const_cast<char*>(doc)}});
  }

 private:
  static Visitor& VisitorOf(PyObject* self) {
    CheckLoan(Of(self).visitor, Of(self).thread);
    return *Of(self).visitor;
  }

  static nb::handle OnlyArgument(const char* name, PyObject* const* args, std::size_t count, PyObject* names) {
    const Arguments keywords = names != nullptr ? ItemsOf(names) : Arguments();
    if (count + keywords.size() != 1 || (count == 0 && NameFromPython(keywords[0]) != name)) {
      throw TypeError("expected one argument, ", detail::Quoted(name));
    }
    return args[0];
  }

  static PyObject* Call(PyObject* self, PyObject* const* args, std::size_t count_and_flag, PyObject* names) {
    return Guarded<PyObject*>(nullptr, [&] {
      const nb::handle value = OnlyArgument("value", args, PyVectorcall_NARGS(count_and_flag), names);
      Visitor& own = VisitorOf(self);
      if constexpr (std::same_as<Visitor, Traverser>) {
        own(FromPython(value));
        return Py_NewRef(Py_None);
      } else {
        const Object* node = UnwrapNode(value);
        if (node == nullptr) return ToPython(own(FromPython(value))).release().ptr();
        detail::Outcome outcome = own.recursion->Visit(node, detail::Lifetime::Count(*node) > 2);
        return outcome.changed ? ToPython(std::move(outcome.node)).release().ptr() : value.inc_ref().ptr();
      }
    });
  }

  static PyObject* Children(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* names) {
    return Guarded<PyObject*>(nullptr, [&] {
      const nb::handle value = OnlyArgument("node", args, static_cast<std::size_t>(count), names);
      Visitor& own = VisitorOf(self);
      if constexpr (std::same_as<Visitor, Traverser>) {
        own.Children(FromPython(value).cast<ObjectRef>());
        return Py_NewRef(Py_None);
      } else {
        const Object* node = UnwrapNode(value);
        if (node == nullptr) return ToPython(own.Children(FromPython(value).cast<ObjectRef>())).release().ptr();
        detail::Outcome outcome = own.recursion->Children(node);
        return outcome.changed ? WrapNode(std::move(outcome.node)).release().ptr() : value.inc_ref().ptr();
      }
    });
  }
};

template <class Visitor>
class VisitorCases : public Cases {
 public:
  using Cases::Cases;
  VisitorCases(const VisitorCases&) = delete;
  VisitorCases& operator=(const VisitorCases&) = delete;
  ~VisitorCases() { Loaned<Visitor>::Of(loan_).visitor = nullptr; }

  nb::object Run(nb::handle function, const Object* node, detail::Recursion& recursion) {
    const detail::Recursion::InCase running(recursion, node);
    visitor_.recursion = &recursion;
    Loaned<Visitor>::Of(loan_).visitor = &visitor_;
    return Call(function, node, loan_);
  }

 private:
  Visitor visitor_{detail::Adopt{}};
  nb::object loan_ = Loaned<Visitor>::New();
};

/// Converts what a case returned for `node`. None means that the node is kept.
ObjectRef Replacement(nb::handle result, const Object* node) {
  if (result.is_none()) return detail::Share(node);
  if (const Object* replacement = UnwrapNode(result)) return detail::Share(replacement);
  try {
    return FromPython(result).cast<ObjectRef>();
  } catch (Error& error) {
    error.AddContext("the replacement for a ", node->GetTypeKey());
    throw;
  }
}

ObjectRef RunMutate(const ObjectRef& root, const nb::dict& functions, bool memo) {
  VisitorCases<Mutator> cases(root, functions);
  return detail::Recursion::Mutate(root, {.memo = memo}, [&](detail::Recursion& recursion, const Object* node) {
    const nb::handle function = cases.Find(node);
    if (!function.is_valid()) return recursion.Children(node);
    detail::Outcome outcome;
    outcome.Set(node, Replacement(cases.Run(function, node, recursion), node));
    return outcome;
  });
}

void RunTraverse(const ObjectRef& root, const nb::dict& functions, bool memo) {
  VisitorCases<Traverser> cases(root, functions);
  detail::Recursion::Traverse(root, {.memo = memo}, [&](detail::Recursion& recursion, const Object* node) {
    const nb::handle function = cases.Find(node);
    if (!function.is_valid()) return recursion.Children(node);
    cases.Run(function, node, recursion);
    return detail::Outcome();
  });
}

const Binder kMutateBinder([](nb::module_& m) {
  Loaned<Mutator>::Bind(m, "reflir._core.Mutator",
                        "What a case of mutate calls back, on a node or on a list or a dict of nodes, for the result.");
  Loaned<Traverser>::Bind(m, "reflir._core.Traverser",
                          "What a case of traverse calls back, on a node or on a list or a dict of nodes.");
  m.def("mutate", &RunMutate);
  m.def("traverse", &RunTraverse);
  m.def(
      "map_children",
      [](const ObjectRef& node, nb::handle change) {
        return MapChildren(node, [&](const ObjectRef& child) {
          return Replacement(CallPython(change, nb::make_tuple(WrapNode(child))), child.get());
        });
      },
      nb::arg("node"), nb::arg("change"),
      "Return the node with `change(child)` in place of each child; None keeps one.");
});

}  // namespace
}  // namespace reflir::python
