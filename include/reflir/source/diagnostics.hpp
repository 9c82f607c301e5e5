// Problems that are found in a graph, each with its place.
#pragma once

#include <cstdint>
#include <reflir/source/span.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {

/// Only an error makes verification fail.
enum class Severity : std::uint8_t { kNote, kWarning, kError };

/// A remark on a Diagnostic, with a place of its own.
struct DiagnosticNote {
  std::string message{};
  Span span{};
};

/// One problem in a program. FormatDiagnostic prints it.
struct Diagnostic {
  Severity severity = Severity::kError;
  std::string message{};
  /// Either may be null.
  Span span{};
  ObjectRef node{};
  std::vector<DiagnosticNote> notes{};

  /// Moves it to another node, such as an operand, and to that one's span if it has one. For a variable that is an
  /// operand of its node, that is the place of the use.
  REFLIR_API Diagnostic& At(const ObjectRef& other);

  /// Moves it to the node in this field of `parent`, as in `At(add, &Add::b)`, which tells the two uses in `x + x`
  /// apart.
  template <class Owner, class Member>
  Diagnostic& At(const ObjectRef& parent, Member Owner::*member) {
    const Ref<Owner> owner = Downcast<Owner>(parent);
    return AtField(parent, &((*owner).*member), (*owner).*member);
  }

  /// `where` is a node or a span, and may be null. The pieces are joined as by StrCat.
  template <class... Pieces>
  Diagnostic& Note(const ObjectRef& where, const Pieces&... pieces) {
    notes.push_back({StrCat(pieces...), SpanOf(where)});
    return *this;
  }

 private:
  REFLIR_API Diagnostic& AtField(const ObjectRef& parent, const void* address, const ObjectRef& operand);
};

/// Collects diagnostics. A node type takes part in Diagnose through a member `void Verify(Diagnostics&) const`.
class Diagnostics {
 public:
  Diagnostics() = default;
  explicit Diagnostics(ObjectRef root) : root_(std::move(root)) {}

  /// Each joins its pieces as StrCat does. The result stays valid until Take.
  template <class... Pieces>
  Diagnostic& Error(const Pieces&... pieces) {
    return Add(Severity::kError, StrCat(pieces...));
  }
  template <class... Pieces>
  Diagnostic& Warning(const Pieces&... pieces) {
    return Add(Severity::kWarning, StrCat(pieces...));
  }
  REFLIR_API Diagnostic& Add(Severity severity, std::string message);

  /// The node that is being verified.
  [[nodiscard]] const ObjectRef& node() const { return node_; }

  /// Says what the diagnostics that follow are about.
  void Focus(ObjectRef node, Span span) {
    node_ = std::move(node);
    span_ = std::move(span);
  }

  /// Gives all that was collected, in order, and leaves this empty.
  REFLIR_API [[nodiscard]] std::vector<Diagnostic> Take();

 private:
  friend class Definitions;

  detail::LeanVector<detail::Owned> found_;
  ObjectRef root_;
  detail::Owned definitions_;  ///< Those of the root, once a Verify has asked.
  ObjectRef node_;
  Span span_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/diagnostics.ipp>
#endif
