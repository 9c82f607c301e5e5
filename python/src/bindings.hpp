// What the source files of the extension share: conversions between Python objects and our values.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <initializer_list>
#include <memory>
#include <reflir/core/array.hpp>
#include <reflir/core/map.hpp>
#include <reflir/core/ndarray.hpp>
#include <span>
#include <string_view>

namespace reflir {
struct FieldType;
}  // namespace reflir

namespace reflir::python {

namespace nb = nanobind;

// An exiting interpreter ends a daemon thread when it next takes the GIL, by unwinding its stack, and that aborts
// the process if C++ frames are on it. These three park such a thread instead. Use them in place of nanobind's
// GIL guards and call operator.

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

/// Throws an Error if the interpreter has exited.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

using Arguments = std::span<PyObject* const>;

inline Arguments ItemsOf(PyObject* tuple) {
  return {PySequence_Fast_ITEMS(tuple), static_cast<std::size_t>(PyTuple_GET_SIZE(tuple))};
}

/// Calls a Python object. This is safe on a stack segment too.
nb::object CallPython(nb::handle callable, Arguments args);
inline nb::object CallPython(nb::handle callable, const nb::tuple& args) {
  return CallPython(callable, ItemsOf(args.ptr()));
}

/// Raises Python's RecursionError.
[[noreturn]] void ThrowRecursionError(std::string_view message);

/// A function marked with this runs without the GIL. Its arguments are converted before, and its result after.
using ReleaseGil = nb::call_guard<WithoutGil>;

Any FromPython(nb::handle object);
nb::object ToPython(const Any& value);
/// Like ToPython for the value of a field, except that an enumerator becomes a member of an IntEnum.
nb::object FieldToPython(const FieldType& type, const void* field);

/// The UTF-8 of a str, which lives as long as the str does.
std::string_view NameFromPython(nb::handle name);

/// Sets the Python error for the exception being handled. Ours become the built-in ones of the same names.
void RaiseCurrentException() noexcept;

/// For a slot of a Python type: runs `body`, or sets the error and returns `failure`.
template <class Result, class Body>
Result Guarded(Result failure, Body body) noexcept {
  try {
    return body();
  } catch (...) {
    RaiseCurrentException();
    return failure;
  }
}

/// Owns something that only a holder of the GIL may destroy. The last copy may die on any thread, without
/// waiting for the GIL, or after the interpreter has gone.
std::shared_ptr<void> OwnedByPython(void* resource, void (*destroy)(void*));

inline std::shared_ptr<void> Held(nb::handle object) {
  return OwnedByPython(object.inc_ref().ptr(), [](void* held) { Py_DECREF(static_cast<PyObject*>(held)); });
}

/// Carries a Python exception to the caller as it is. The rewriter would wrap a std::exception in an Error.
struct Raised {
  std::shared_ptr<nb::python_error> error;
};

/// A Python function that C++ may copy, call and drop without the GIL.
class Callback {
 public:
  explicit Callback(nb::handle function)
      : function_(OwnedByPython(new nb::object(nb::borrow(function)), &detail::DeleteAs<nb::object>)) {}

  /// Only for a holder of the GIL. It is not valid once the garbage collector has cleared it; see functions.hpp.
  [[nodiscard]] nb::object& function() const { return *static_cast<nb::object*>(function_.get()); }

  template <class... Args>
  Any operator()(Args... args) const {
    return Then(&FromPython, std::move(args)...);
  }

  /// Calls the function, and returns `convert` of its result.
  template <class Convert, class... Args>
  auto Then(Convert convert, Args... args) const -> decltype(convert(nb::handle())) {
    return With([&](nb::handle callable) { return convert(CallPython(callable, nb::make_tuple(std::move(args)...))); });
  }

  /// Runs `body(function)` with the GIL.
  template <class Body>
  auto With(Body body) const -> decltype(body(nb::handle())) {
    const WithGil gil;
    if (!function().is_valid()) throw Error("a Python function was called after the garbage collector had freed it");
    try {
      return body(function());
    } catch (nb::python_error& error) {
      throw Raised{std::make_shared<nb::python_error>(std::move(error))};
    }
  }

 private:
  std::shared_ptr<void> function_;
};

/// The functions that the package's Python half supplies when it is imported.
struct Hooks {
  nb::handle make_class;        ///< From a type key to the class for that type.
  nb::handle convert;           ///< From an object that FromPython does not know to one that it does.
  nb::handle data_type;         ///< The subclass of str that stands for a DataType.
  nb::handle make_enum;         ///< From an enum's name and values to a subclass of Array that has its `members`.
  nb::handle parse_error;       ///< The class of that exception.
  nb::handle diagnostic_error;  ///< From a message and packed diagnostics to that exception.
  nb::handle call_off_stack;    ///< Makes the outermost call on a stack segment.
};
Hooks& GetHooks();

/// The Python object for a node, of the class for its type.
nb::object WrapNode(ObjectRef node);
/// The node behind a Python object, or null if it is something else.
const Object* UnwrapNode(nb::handle object);

/// Calls a function of a node that returns a node, or None for null.
ObjectRef CallOnNode(nb::handle function, const Object* node);
/// Tells the garbage collector that the node behind `wrapper`, a PackedFunc, holds `callable`.
void ShowCallable(nb::handle wrapper, nb::handle callable);

struct TypeSlot {
  template <class T>
  TypeSlot(int id, T* value) : slot{id, reinterpret_cast<void*>(value)} {}
  PyType_Slot slot;
};

/// Adds a plain CPython type, whose calls cost less than those of a nanobind class. `name` has the module's too.
PyTypeObject* AddType(nb::module_& m, const char* name, int size, unsigned flags, std::initializer_list<TypeSlot> slots,
                      PyTypeObject* base = nullptr);
/// The `tp_dealloc` of such a type, if its objects own nothing.
void Free(PyObject* self);

/// Lets a source file add to the module when it is imported: `const Binder kIrBinder([](nb::module_& m) {...});`
class Binder {
 public:
  explicit Binder(void (*bind)(nb::module_&));
};

template <class T>
inline constexpr bool kCastThroughAny =
    std::same_as<T, Any> || std::same_as<T, String> || std::same_as<T, DataType> || detail::Handle<T>;
template <class T>
inline constexpr bool kCastThroughAny<Array<T>> = true;
template <class K, class V>
inline constexpr bool kCastThroughAny<Map<K, V>> = true;

}  // namespace reflir::python

/// Bound functions take and return Any, String, DataType, handles, Array and Map. A wrong argument raises the error
/// that Any::cast gives, so such a function cannot be overloaded.
template <class T>
struct nanobind::detail::type_caster<T, std::enable_if_t<reflir::python::kCastThroughAny<T>, int>> {
  NB_TYPE_CASTER(T, const_name("object"))

  template <class Flags>
  bool from_python(handle source, Flags /*flags*/, cleanup_list* /*cleanup*/) {
    value = reflir::python::FromPython(source).cast<T>();
    return true;
  }

  static handle from_cpp(const T& source, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return reflir::python::Guarded(handle(), [&] { return reflir::python::ToPython(source).release(); });
  }
};
