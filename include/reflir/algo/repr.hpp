// Printing any node on one line, at any depth, in time linear in distinct nodes.
#pragma once

#include <concepts>
#include <ostream>
#include <reflir/algo/node_functor.hpp>
#include <reflir/core/ndarray.hpp>
#include <reflir/impl/node/closure.hpp>
#include <reflir/reflect/declare.hpp>
#include <sstream>
#include <string>
#include <string_view>

namespace reflir {

/// Options for Repr.
struct ReprOptions {
  /// Is called for each node before the printer of the node's type. It returns true if it has printed the node.
  detail::Closure<bool(const ObjectRef&, ReprPrinter*)> printer{};
};

namespace detail {

struct ReprState {
  static constexpr std::string_view kStateName = "reflir.repr";
  NodeFunctor<void(const ObjectRef&, ReprPrinter*)> printers;
  /// The slot through which a stream leads back to the printer that owns it.
  int stream_slot = std::ios_base::xalloc();
};

template <class>
class ReprJob;
template <class>
class ValueWriter;

REFLIR_API std::ostream& StreamRepr(std::ostream& out, const Any& value);

}  // namespace detail

/// What a type's own printer writes to. Add one with
///
///     REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable).set_dispatch<Neg>([](const Neg& neg, ReprPrinter* p) {
///       p->stream << "-" << neg.operand;
///     });
class ReprPrinter {
 public:
  std::ostringstream stream;

  REFLIR_API ReprPrinter();

  /// The types' own printers, which all modules share.
  static NodeFunctor<void(const ObjectRef&, ReprPrinter*)>& vtable() {
    return ProcessWide<detail::ReprState>().printers;
  }

  /// Prints a value, as `stream << value` does. For a node it only marks the position. The node is printed there after
  /// the handler has returned, so printers do not recurse.
  REFLIR_API void Print(const Any& value);

 private:
  template <class>
  friend class detail::ReprJob;
  template <class>
  friend class detail::ValueWriter;

  /// A run of text, followed by a node unless that is null.
  struct Piece {
    std::string text;
    ObjectRef node;
  };

  void Text(std::string_view text) { stream << text; }
  void Child(const Object* node) { pieces_.push_back({TakeText(), detail::Share(node)}); }
  std::string TakeText() {
    std::string text = stream.str();
    stream.str({});
    return text;
  }

  detail::LeanVector<Piece> pieces_;
};

/// Returns a value as one line of text. A node without a printer of its own is written as `key(field=value, ...)`. A
/// node that appears several times is printed once, as `#1=...`, and after that as `#1`.
REFLIR_API [[nodiscard]] std::string Repr(const Any& value, const ReprOptions& options = {});

/// Streams the Repr of a handle, an Any, an Array, a Map or a Cache.
template <class T>
  requires(detail::Handle<T> || std::same_as<T, Any> || detail::kInstanceOf<T, Array> || detail::kInstanceOf<T, Map> ||
           detail::kInstanceOf<T, Cache>)
std::ostream& operator<<(std::ostream& out, const T& value) {
  return detail::StreamRepr(out, value);
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/structure/repr.ipp>
#endif
