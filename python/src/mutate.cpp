// Mutate and Traverse with cases in Python.
#include <algorithm>
#include <array>
#include <optional>
#include <reflir/algo/walk.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/rewrite/mutate.hpp>
#include <reflir/rewrite/traverse.hpp>
#include <vector>

#include "bindings.hpp"
#include "structmember.h"  // CPython's, which must follow Python.h.

namespace reflir::python {
namespace {

/// What a case gets as its second argument. Python code can keep it, or hand it to another thread.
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
    if (Of(self).visitor == nullptr || Of(self).thread != PyThread_get_thread_ident()) {
      throw ValueError("a case's second argument serves only while its mutate or traverse runs, and on that thread");
    }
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
        return own(FromPython(value)), Py_NewRef(Py_None);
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
        return own.Children(FromPython(value).cast<ObjectRef>()), Py_NewRef(Py_None);
      } else {
        const Object* node = UnwrapNode(value);
        if (node == nullptr) return ToPython(own.Children(FromPython(value).cast<ObjectRef>())).release().ptr();
        detail::Outcome outcome = own.recursion->Children(node);
        return outcome.changed ? WrapNode(std::move(outcome.node)).release().ptr() : value.inc_ref().ptr();
      }
    });
  }
};

/// While it lives, a counter of the calls that Python still allows is no lower than `level`.
class Refill {
 public:
  Refill(int& remaining, int level) : remaining_(&remaining), added_(std::max(level - remaining, 0)) {
    remaining += added_;
  }
  Refill(const Refill&) = delete;
  Refill& operator=(const Refill&) = delete;
  ~Refill() { *remaining_ -= added_; }

 private:
  int* remaining_;
  int added_;
};

template <class Visitor>
class Cases {
 public:
  /// From type keys to functions.
  Cases(const ObjectRef& root, const nb::dict& cases) : root_(root) {
    for (const auto [key, function] : cases)
      list_.emplace_back(&GetTypeInfo(NameFromPython(key)), nb::borrow(function));
  }
  Cases(const Cases&) = delete;
  Cases& operator=(const Cases&) = delete;
  ~Cases() { Loaned<Visitor>::Of(loan_).visitor = nullptr; }

  /// That of the nearest ancestor. It is not valid if there is none. Signal handlers run here now and then.
  [[nodiscard]] nb::handle Find(const Object* node) {
    if (++steps_ % 4096 == 0 && PyErr_CheckSignals() != 0) throw nb::python_error();
    const TypeInfo* type = &node->GetTypeInfo();
    if (const nb::handle* known = by_type_.Find(type)) return *known;
    return by_type_[type] = Nearest(type);
  }

  /// Python's recursion limit guards the stack, which grows here, so each case may go as deep as the first could.
  nb::object Call(nb::handle function, const Object* node, detail::Recursion& recursion) {
    const detail::Recursion::InCase running(recursion, node);
    if (depth_left_ == 0) AllowMoreDepth(node);
    visitor_.recursion = &recursion;
    Loaned<Visitor>::Of(loan_).visitor = &visitor_;
    struct Level {
      std::size_t& left;
      ~Level() { ++left; }
    } level{--depth_left_};
    PyThreadState& thread = *PyThreadState_Get();
    const Refill python_calls(PythonCallsLeft(thread), python_calls_);
    const Refill c_calls(CCallsLeft(thread), c_calls_);
    const nb::object wrapped = WrapNode(detail::Share(node));
    return CallPython(function, std::array{wrapped.ptr(), loan_.ptr()});
  }

 private:
  /// Cases may nest this many times Python's recursion limit, and this much more for each node under the root.
  static constexpr std::size_t kDepthPerCall = 50;
  static constexpr std::size_t kDepthPerNode = 10;
  /// Python's own count of calls in C assumes a whole stack, and the deepest case is left a quarter.
  static constexpr int kMostCCalls = 2000;

  [[nodiscard]] nb::handle Nearest(const TypeInfo* type) const {
    for (; type != nullptr; type = type->parent) {
      for (const auto& [wanted, function] : list_) {
        if (wanted->hash() == type->hash()) return function;
      }
    }
    return {};
  }

  [[gnu::noinline]] void AllowMoreDepth(const Object* node) {
    if (std::exchange(has_counted_nodes_, true)) {
      ThrowRecursionError(StrCat("the case for ", node->GetTypeKey(), " recurses far deeper than the graph is; if ",
                                 "that has an end, raise the bound with sys.setrecursionlimit"));
    }
    PostOrderVisit(root_, [&](const ObjectRef& /*node*/) { depth_left_ += kDepthPerNode; });
    ++depth_left_;
  }

  static int& PythonCallsLeft(PyThreadState& thread) {
#if PY_VERSION_HEX >= 0x030C0000
    return thread.py_recursion_remaining;
#else
    return thread.recursion_remaining;
#endif
  }

  /// Only two versions count these apart.
  static int& CCallsLeft(PyThreadState& thread) {
#if PY_VERSION_HEX >= 0x030C0000 && PY_VERSION_HEX < 0x030E0000
    return thread.c_recursion_remaining;
#else
    return PythonCallsLeft(thread);
#endif
  }

  const ObjectRef& root_;
  Visitor visitor_{detail::Adopt{}};
  std::vector<std::pair<const TypeInfo*, nb::object>> list_;
  detail::PointerMap<nb::handle> by_type_;
  nb::object loan_ = Loaned<Visitor>::New();
  int python_calls_ = PythonCallsLeft(*PyThreadState_Get());
  int c_calls_ = std::min(CCallsLeft(*PyThreadState_Get()), kMostCCalls);
  std::size_t depth_left_ = kDepthPerCall * static_cast<std::size_t>(Py_GetRecursionLimit());
  bool has_counted_nodes_ = false;
  std::size_t steps_ = 0;
};

/// None keeps the node.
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
  Cases<Mutator> cases(root, functions);
  return detail::Recursion::Mutate(root, {.memo = memo}, [&](detail::Recursion& recursion, const Object* node) {
    const nb::handle function = cases.Find(node);
    if (!function.is_valid()) return recursion.Children(node);
    detail::Outcome outcome;
    outcome.Set(node, Replacement(cases.Call(function, node, recursion), node));
    return outcome;
  });
}

void RunTraverse(const ObjectRef& root, const nb::dict& functions, bool memo) {
  Cases<Traverser> cases(root, functions);
  detail::Recursion::Traverse(root, {.memo = memo}, [&](detail::Recursion& recursion, const Object* node) {
    const nb::handle function = cases.Find(node);
    if (!function.is_valid()) return recursion.Children(node);
    cases.Call(function, node, recursion);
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
