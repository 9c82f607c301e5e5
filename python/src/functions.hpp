// Showing the garbage collector the Python functions inside patterns, rules, passes and facts.
//
// The collector cannot look into a std::function, so an object that holds a rule made from one of its own methods would
// never be freed. So each function comes in a `KeptFunction`, which reports it as its own, and each Python object whose
// C++ value may call it holds that `KeptFunction`, in the attribute `kept`.
#pragma once

#include <array>

#include "bindings.hpp"

namespace reflir::python {

struct KeptFunction {
  Callback callback;
};

/// A nanobind call policy. The result, or the object that is being initialised, keeps every function that the arguments
/// keep.
struct Keeps {
  static void precall(PyObject** /*args*/, std::size_t /*count*/, nb::detail::cleanup_list* /*cleanup*/) {}

  static void postcall(PyObject** args, std::size_t count, nb::handle result) {
    if (!result.is_valid()) return;
    nb::list kept;
    for (PyObject* argument : Arguments(args, count)) Gather(argument, kept);
    if (kept.empty()) return;
    // Tuples, which CPython frees without recursion however deep they nest.
    nb::setattr(result.is_none() ? args[0] : result, "kept", nb::tuple(kept));
  }

 private:
  static void Gather(nb::handle argument, nb::list& kept) {
    if (nb::isinstance<KeptFunction>(argument)) {
      kept.append(argument);
    } else if (nb::isinstance<nb::list>(argument)) {
      for (const nb::handle item : argument) Gather(item, kept);
    } else if (nb::isinstance<nb::dict>(argument)) {
      Gather(nb::borrow<nb::dict>(argument).values(), kept);
    } else if (nb::inst_check(argument)) {
      if (const nb::object own = nb::getattr(argument, "kept", nb::none()); !own.is_none()) kept.append(own);
    }
  }
};
using Keeping = nb::call_policy<Keeps>;

/// Binds a class whose objects can keep functions.
template <class... Types>
nb::class_<Types...> KeepingClass(nb::module_& m, const char* name) {
  nb::class_<Types...> bound(m, name, nb::dynamic_attr());
  bound.attr("kept") = nb::none();
  return bound;
}

inline void BindFunction(nb::module_& m) {
  const traverseproc traverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<KeptFunction>(self)->callback.function().ptr());
    return 0;
  };
  const inquiry clear = [](PyObject* self) {
    if (nb::inst_ready(self)) std::exchange(nb::inst_ptr<KeptFunction>(self)->callback.function(), {});
    return 0;
  };
  static const std::array<PyType_Slot, 3> kSlots{
      {TypeSlot(Py_tp_traverse, traverse).slot, TypeSlot(Py_tp_clear, clear).slot, {}}};
  nb::class_<KeptFunction>(m, "Function", nb::type_slots(kSlots.data()))
      .def("__init__",
           [](KeptFunction* self, const nb::callable& function) { new (self) KeptFunction{Callback(function)}; });
}

}  // namespace reflir::python
