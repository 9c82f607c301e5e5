// Calling cases that are written in Python, at any depth.
#pragma once

#include <algorithm>
#include <array>
#include <reflir/algo/walk.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <utility>
#include <vector>

#include "bindings.hpp"

namespace reflir::python {

/// Throws if a case's second argument is used after its run has ended, or on another thread. Python code can do both.
inline void CheckLoan(const void* visitor, unsigned long thread) {
  if (visitor == nullptr || thread != PyThread_get_thread_ident()) {
    throw ValueError(
        "a case's second argument serves only while its mutate, traverse, fold or lower runs, and on that thread");
  }
}

/// Raises one of Python's counters of remaining recursion depth to at least `level`, for the lifetime of this object.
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

/// The cases of one mutate, traverse, fold or lower.
class Cases {
 public:
  /// `cases` maps type keys to functions.
  Cases(const ObjectRef& root, const nb::dict& cases) : root_(root) {
    for (const auto [key, function] : cases)
      list_.emplace_back(&GetTypeInfo(NameFromPython(key)), nb::borrow(function));
  }

  [[nodiscard]] const auto& list() const { return list_; }

  /// Returns the case for the node's type or its nearest ancestor, or an invalid handle. It also runs Python's signal
  /// handlers now and then.
  [[nodiscard]] nb::handle Find(const Object* node) {
    CountStep();
    const TypeInfo* type = &node->GetTypeInfo();
    if (const nb::handle* known = by_type_.Find(type)) return *known;
    return by_type_[type] = Nearest(type);
  }

  void CountStep() {
    if (++steps_ % 4096 == 0 && PyErr_CheckSignals() != 0) throw nb::python_error();
  }

  /// Calls a case. Python's recursion limit exists to guard the stack, but here the stack grows. So the counters are
  /// refilled, and each case may recurse as deep as the first could.
  nb::object Call(nb::handle function, const Object* node, nb::handle visitor) {
    if (depth_left_ == 0) AllowMoreDepth(node);
    struct Level {
      std::size_t& left;
      ~Level() { ++left; }
    } level{--depth_left_};
    PyThreadState& thread = *PyThreadState_Get();
    const Refill python_calls(PythonCallsLeft(thread), python_calls_);
    const Refill c_calls(CCallsLeft(thread), c_calls_);
    const nb::object wrapped = WrapNode(detail::Share(node));
    return CallPython(function, std::array{wrapped.ptr(), visitor.ptr()});
  }

 private:
  /// Cases may nest this many times Python's recursion limit, and this much more for each node under the root.
  static constexpr std::size_t kDepthPerCall = 50;
  static constexpr std::size_t kDepthPerNode = 10;
  /// Python's own limit on nested C calls assumes a whole stack, but the deepest case has only a quarter of one.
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

  /// Only Python 3.12 and 3.13 count C calls separately from Python calls.
  static int& CCallsLeft(PyThreadState& thread) {
#if PY_VERSION_HEX >= 0x030C0000 && PY_VERSION_HEX < 0x030E0000
    return thread.c_recursion_remaining;
#else
    return PythonCallsLeft(thread);
#endif
  }

  const ObjectRef& root_;
  std::vector<std::pair<const TypeInfo*, nb::object>> list_;
  detail::PointerMap<nb::handle> by_type_;
  int python_calls_ = PythonCallsLeft(*PyThreadState_Get());
  int c_calls_ = std::min(CCallsLeft(*PyThreadState_Get()), kMostCCalls);
  std::size_t depth_left_ = kDepthPerCall * static_cast<std::size_t>(Py_GetRecursionLimit());
  bool has_counted_nodes_ = false;
  std::size_t steps_ = 0;
};

}  // namespace reflir::python
