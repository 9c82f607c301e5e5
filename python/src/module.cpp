// The module itself: its errors, the GIL, and the lifetime of Python objects that C++ holds.
#include <atomic>
#include <chrono>
#include <mutex>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/rules/deep_call.hpp>
#include <reflir/text/options.hpp>
#include <reflir/version.hpp>
#include <thread>
#include <utility>
#include <vector>

#include "diagnostics.hpp"

#if PY_VERSION_HEX >= 0x030E0000
// They are weak because 3.14.0 lacks them, and a wheel serves every 3.14.
REFLIR_WEAK int PyUnstable_ThreadState_SetStackProtection(PyThreadState* thread, void* low, std::size_t size);
REFLIR_WEAK void PyUnstable_ThreadState_ResetStackProtection(PyThreadState* thread);
#endif

namespace reflir::python {
namespace {

std::vector<void (*)(nb::module_&)>& Binders() {
  static std::vector<void (*)(nb::module_&)> binders;
  return binders;
}

nb::object Message(const std::exception& error) {
  const std::string_view text = error.what();
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

/// Sets the Python error for an exception of reflir's, and rethrows any other.
void RaiseOurs(const std::exception_ptr& exception, void* /*payload*/) {
  const auto raise = [](PyObject* type, const Error& error) { PyErr_SetObject(type, Message(error).ptr()); };
  try {
    std::rethrow_exception(exception);
  } catch (const Raised& raised) {
    raised.error->restore();
  } catch (const TypeError& error) {
    raise(PyExc_TypeError, error);
  } catch (const ParseError& error) {
    const Span& span = error.span();
    const nb::tuple arguments = nb::make_tuple(Message(error), span->source, span->line, span->column);
    PyErr_SetObject(GetHooks().parse_error.ptr(), arguments.ptr());
  } catch (const DiagnosticError& error) {
    const nb::object made = GetHooks().diagnostic_error(Message(error), Packed(error.diagnostics()));
    PyErr_SetObject(made.type().ptr(), made.ptr());
  } catch (const ValueError& error) {
    raise(PyExc_ValueError, error);
  } catch (const KeyError& error) {
    raise(PyExc_KeyError, error);
  } catch (const IndexError& error) {
    raise(PyExc_IndexError, error);
  } catch (const AttributeError& error) {
    raise(PyExc_AttributeError, error);
  } catch (const IOError& error) {
    if (error.code() == 0) return raise(PyExc_OSError, error);
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code(), Message(error)).ptr());  // Python picks the subclass.
  } catch (const Error& error) {
    raise(PyExc_RuntimeError, error);
  }
}

/// Whether this thread has the GIL. PyGILState_Check is no use: it is true on every thread once a subinterpreter has
/// existed.
bool HoldsGil() {
#if PY_VERSION_HEX >= 0x030D0000
  const PyThreadState* running = PyThreadState_GetUnchecked();
#else
  const PyThreadState* running = _PyThreadState_UncheckedGet();
#endif
  return running != nullptr && running == PyGILState_GetThisThreadState();
}

/// Defers the destruction of Python objects that a thread without the GIL has dropped. Waiting for the GIL instead
/// could deadlock, or end the thread if the interpreter is exiting.
class Graveyard {
 public:
  static Graveyard& Get() {
    static auto* graveyard = new Graveyard();  // Plugins' statics may die after ours.
    return *graveyard;
  }

  void Drop(void* resource, void (*destroy)(void*)) {
    {
      const std::lock_guard held(mutex_);
      if (closed_) return;
      if (!HoldsGil()) {
        waiting_.emplace_back(resource, destroy);
        scheduled_ = scheduled_ || Py_AddPendingCall(&Empty, nullptr) == 0;
        return;
      }
    }
    destroy(resource);
  }

  /// Stops destroying objects. Whatever is dropped from now on lives until the process ends.
  void Close() {
    const std::lock_guard held(mutex_);
    closed_ = true;
  }

  static int Empty(void* /*unused*/) {
    Graveyard& self = Get();
    std::unique_lock held(self.mutex_);
    self.scheduled_ = false;
    const auto dropped = std::exchange(self.waiting_, {});
    held.unlock();
    for (const auto& [resource, destroy] : dropped) destroy(resource);
    return 0;
  }

 private:
  std::mutex& mutex_ = detail::Registry::Get().inner_mutex();  ///< A fork waits for this one.
  std::vector<std::pair<void*, void (*)(void*)>> waiting_;
  bool scheduled_ = false;
  bool closed_ = false;
};

/// Runs `call`, and sleeps for ever if the interpreter ends the thread inside it. `call` is a function of CPython's,
/// which throws nothing, so only the end of the thread can unwind through here.
template <class Call>
auto ParkingIfEnded(Call call) {
  struct Guard {
    bool returned = false;
    ~Guard() {
      while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));  // NOLINT(bugprone-infinite-loop)
    }
  } guard;
  const auto result = call();
  guard.returned = true;
  return result;
}

// Not inlined, since a compiler may skip the destructors of a noexcept caller and terminate at once.
[[gnu::noinline]] void RestoreThread(PyThreadState* state) {
  ParkingIfEnded([&] {
    PyEval_RestoreThread(state);
    return 0;
  });
}

/// Only this thread runs signal handlers.
std::atomic<unsigned long> main_thread{0};

/// Taking the GIL may mean waiting for another thread, so it is done only now and then.
void RunSignalHandlers(detail::InterruptCheck kind) {
  static constinit std::chrono::steady_clock::time_point next{};
  if (PyThread_get_thread_ident() != main_thread.load(std::memory_order_relaxed) || Py_IsInitialized() == 0) return;
  if (kind == detail::InterruptCheck::kRoutine && std::chrono::steady_clock::now() < next) return;
  const WithGil gil;
  next = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  if (PyErr_CheckSignals() != 0) throw Raised{std::make_shared<nb::python_error>()};
}

nb::object Vectorcall(nb::handle callable, Arguments args) {
  PyObject* result =
      ParkingIfEnded([&] { return PyObject_Vectorcall(callable.ptr(), args.data(), args.size(), nullptr); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

#ifdef REFLIR_HAS_STACK_SEGMENTS

/// Tells Python, for the lifetime of this object, that it is running on a stack segment.
class OnSegment {
 public:
  /// The segment that Python knows of, or an empty range for the thread's own stack.
  static detail::StackRange& Told() {
    static thread_local constinit detail::StackRange told{};
    return told;
  }

  explicit OnSegment(detail::StackRange segment) { Tell(segment); }
  OnSegment(const OnSegment&) = delete;
  OnSegment& operator=(const OnSegment&) = delete;
  ~OnSegment() { Tell(outer_); }

  /// From 3.14, Python finds deep recursion by comparing the stack pointer with the ends of the stack.
  static bool IsPossible() {
#if PY_VERSION_HEX >= 0x030E0000
    return PyUnstable_ThreadState_SetStackProtection != nullptr;
#else
    return true;
#endif
  }

 private:
  static void Tell(detail::StackRange stack) {
    Told() = stack;
#if PY_VERSION_HEX >= 0x030E0000
    if (stack.size == 0) return PyUnstable_ThreadState_ResetStackProtection(PyThreadState_Get());
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    PyUnstable_ThreadState_SetStackProtection(PyThreadState_Get(), reinterpret_cast<void*>(stack.low), stack.size);
#endif
  }

  detail::StackRange outer_ = Told();
};

[[gnu::noinline]] nb::object CallOnSegment(detail::StackRange segment, nb::handle callable, Arguments args) {
  if (!OnSegment::IsPossible()) {
    ThrowRecursionError(
        "the graph is too deep for this thread's stack, and Python 3.14.0 cannot go on in another; use a later 3.14");
  }
  const bool leaves_thread_stack = OnSegment::Told().size == 0;
  const OnSegment told(segment);
  if (!leaves_thread_stack) return Vectorcall(callable, args);
  std::vector<PyObject*> all{callable.ptr()};
  all.insert(all.end(), args.begin(), args.end());
  return Vectorcall(GetHooks().call_off_stack, all);
}

#endif

}  // namespace

WithoutGil::~WithoutGil() { RestoreThread(state_); }

WithGil::WithGil() {
  // While it is exiting, only the thread that runs the exit has the GIL.
  if (Py_IsInitialized() == 0 && PyGILState_GetThisThreadState() == nullptr) {
    throw Error("a Python function was called after the interpreter had exited");
  }
  state_ = ParkingIfEnded(&PyGILState_Ensure);
}

nb::object CallPython(nb::handle callable, Arguments args) {
#ifdef REFLIR_HAS_STACK_SEGMENTS
  const detail::StackRange segment = detail::StackBudget::Segment();
  if (segment.size != 0 && segment.low != OnSegment::Told().low) return CallOnSegment(segment, callable, args);
#endif
  return Vectorcall(callable, args);
}

void ThrowRecursionError(std::string_view message) {
  PyErr_SetObject(PyExc_RecursionError, nb::str(message.data(), message.size()).ptr());
  throw nb::python_error();
}

Binder::Binder(void (*bind)(nb::module_&)) { Binders().push_back(bind); }

Hooks& GetHooks() {
  static Hooks hooks;
  return hooks;
}

std::shared_ptr<void> OwnedByPython(void* resource, void (*destroy)(void*)) {
  Graveyard::Empty(nullptr);  // Pending calls run only on the main thread, which may be busy for long.
  return {resource, [destroy](void* dropped) { Graveyard::Get().Drop(dropped, destroy); }};
}

void RaiseCurrentException() noexcept {
  try {
    RaiseOurs(std::current_exception(), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetObject(PyExc_RuntimeError, Message(error).ptr());
  } catch (...) {
    PyErr_SetString(PyExc_RuntimeError, "C++ code threw something that is not a std::exception");
  }
}

}  // namespace reflir::python

NB_MODULE(_core, m) {
  using namespace reflir::python;
  nb::set_leak_warnings(false);  // Classes and registered functions live as long as the registry, on purpose.
  nb::register_exception_translator(&RaiseOurs);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] { Graveyard::Get().Close(); }));
  m.attr("version") =
      reflir::StrCat(REFLIR_VERSION_MAJOR, '.', REFLIR_VERSION_MINOR, '.', REFLIR_VERSION_PATCH).c_str();
  m.def("set_hooks", [](nb::callable make_class, nb::callable convert, nb::type_object data_type,
                        nb::callable make_enum, nb::type_object parse_error, nb::callable diagnostic_error) {
    GetHooks() = {make_class.release(),
                  convert.release(),
                  data_type.release(),
                  make_enum.release(),
                  parse_error.release(),
                  diagnostic_error.release(),
                  nb::object(nb::module_::import_("reflir._stack").attr("call_off_stack")).release()};
  });
  m.def("watch_signals", [](unsigned long thread) {
    main_thread = thread;
    reflir::ProcessWide<reflir::detail::Interrupts>().check = &RunSignalHandlers;
  });
  Graveyard::Get();
  for (const auto bind : Binders()) bind(m);
}
