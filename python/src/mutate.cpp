// Mutate and Traverse with cases in Python.
#include <algorithm>
#include <reflir/rewrite/mutate.hpp>
#include <reflir/rewrite/traverse.hpp>
#include <vector>

#include "bindings.hpp"

namespace reflir::python {
namespace {

/// What a case gets as its second argument. Python code can keep it, or hand it to another thread.
template <class Visitor>
struct Loaned {
  Visitor* visitor = nullptr;
  unsigned long thread = PyThread_get_thread_ident();

  [[nodiscard]] Visitor& Get() const {
    if (visitor == nullptr || thread != PyThread_get_thread_ident()) {
      throw ValueError("a case's second argument serves only while its mutate or traverse runs, and on that thread");
    }
    return *visitor;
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
  explicit Cases(const nb::dict& cases) : loan_(nb::cast(Loaned<Visitor>())) {
    for (const auto [key, function] : cases)
      list_.emplace_back(&GetTypeInfo(NameFromPython(key)), nb::borrow(function));
  }
  Cases(const Cases&) = delete;
  Cases& operator=(const Cases&) = delete;
  ~Cases() { nb::inst_ptr<Loaned<Visitor>>(loan_)->visitor = nullptr; }

  /// That of the nearest ancestor. It is not valid if there is none.
  [[nodiscard]] nb::handle Find(const Object* node) const {
    for (const TypeInfo* type = &node->GetTypeInfo(); type != nullptr; type = type->parent) {
      for (const auto& [wanted, function] : list_) {
        if (wanted->hash() == type->hash()) return function;
      }
    }
    return {};
  }

  /// Python's recursion limit guards the stack, which grows here, so each case may go as deep as the first could.
  nb::object Call(nb::handle function, const Object* node, Visitor& visitor) {
    nb::inst_ptr<Loaned<Visitor>>(loan_)->visitor = &visitor;
    const Refill python_calls(PythonCallsLeft(), python_calls_);
    const Refill c_calls(CCallsLeft(), c_calls_);
    return CallPython(function, nb::make_tuple(WrapNode(detail::Share(node)), loan_));
  }

 private:
  static int& PythonCallsLeft() {
#if PY_VERSION_HEX >= 0x030C0000
    return PyThreadState_Get()->py_recursion_remaining;
#else
    return PyThreadState_Get()->recursion_remaining;
#endif
  }

  /// Only two versions count these apart.
  static int& CCallsLeft() {
#if PY_VERSION_HEX >= 0x030C0000 && PY_VERSION_HEX < 0x030E0000
    return PyThreadState_Get()->c_recursion_remaining;
#else
    return PythonCallsLeft();
#endif
  }

  std::vector<std::pair<const TypeInfo*, nb::object>> list_;
  nb::object loan_;
  int python_calls_ = PythonCallsLeft();
  int c_calls_ = CCallsLeft();
};

/// None keeps the node.
ObjectRef Replacement(nb::handle result, const Object* node) {
  try {
    return result.is_none() ? detail::Share(node) : FromPython(result).cast<ObjectRef>();
  } catch (Error& error) {
    error.AddContext("the replacement for a ", node->GetTypeKey());
    throw;
  }
}

ObjectRef RunMutate(const ObjectRef& root, const nb::dict& functions, bool memo) {
  Cases<Mutator> cases(functions);
  return Mutate(root, {.memo = memo}, [&](const ObjectRef& node, Mutator& mutate) {
    const nb::handle function = cases.Find(node.get());
    return function.is_valid() ? Replacement(cases.Call(function, node.get(), mutate), node.get())
                               : mutate.Children(node);
  });
}

void RunTraverse(const ObjectRef& root, const nb::dict& functions, bool memo) {
  Cases<Traverser> cases(functions);
  Traverse(root, {.memo = memo}, [&](const ObjectRef& node, Traverser& traverse) {
    const nb::handle function = cases.Find(node.get());
    if (!function.is_valid()) return traverse.Children(node);
    cases.Call(function, node.get(), traverse);
  });
}

template <class Visitor>
void BindVisitor(nb::module_& m, const char* name, const char* doc) {
  nb::class_<Loaned<Visitor>>(m, name, doc)
      .def(
          "__call__", [](const Loaned<Visitor>& self, const Any& value) { return self.Get()(value); },
          nb::arg("value").none(), "Visit a node, or each node in a list or a dict.")
      .def(
          "children", [](const Loaned<Visitor>& self, const ObjectRef& node) { return self.Get().Children(node); },
          nb::arg("node"), "Visit the node's children, as happens for a node without a case.");
}

const Binder kMutateBinder([](nb::module_& m) {
  BindVisitor<Mutator>(m, "Mutator", "What a case of mutate calls back. Each call returns the result.");
  BindVisitor<Traverser>(m, "Traverser", "What a case of traverse calls back.");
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
