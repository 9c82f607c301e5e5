// Problems that are found in a graph, each with its source location.
#pragma once

#include <cstdint>
#include <reflir/source/span.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {

/// How serious a diagnostic is. Only an error makes verification fail.
enum class Severity : std::uint8_t { kNote, kWarning, kError };

/// A remark on a Diagnostic, with a source location of its own.
struct DiagnosticNote {
  std::string message{};
  Span span{};
};

/// One problem in a program. FormatDiagnostic prints it.
struct Diagnostic {
  Severity severity = Severity::kError;
  std::string message{};
  /// Where the problem is in the source, and the node that it concerns. Either may be null.
  Span span{};
  ObjectRef node{};
  std::vector<DiagnosticNote> notes{};

  /// Points the diagnostic at another node, such as an operand, and at that node's span if it has one. If `other` is a
  /// variable that is an operand of the diagnostic's current node, the span is that of its use there.
  REFLIR_API Diagnostic& At(const ObjectRef& other);

  /// Points the diagnostic at the node in one field of `parent`, as in `At(add, &Add::b)`. Naming the field tells the
  /// two uses in `x + x` apart.
  template <class Owner, class Member>
  Diagnostic& At(const ObjectRef& parent, Member Owner::*member) {
    const Ref<Owner> owner = Downcast<Owner>(parent);
    return AtField(parent, &((*owner).*member), (*owner).*member);
  }

  /// Adds a note, whose pieces are joined as by StrCat. `where` is a node or a span, and may be null.
  template <class... Pieces>
  Diagnostic& Note(const ObjectRef& where, const Pieces&... pieces) {
    notes.push_back({StrCat(pieces...), SpanOf(where)});
    return *this;
  }

 private:
  REFLIR_API Diagnostic& AtField(const ObjectRef& parent, const void* address, const ObjectRef& operand);
};

/// Collects diagnostics. A node type takes part in Diagnose through a member function `Verify`:
///
///     void Verify(Diagnostics& diagnostics) const {
///       if (step == 0) diagnostics.Error("the step of ", name, " is 0");
///     }
class Diagnostics {
 public:
  Diagnostics() = default;
  explicit Diagnostics(ObjectRef root) : root_(std::move(root)) {}

  /// Adds a diagnostic about the current node. Error and Warning join their pieces as StrCat does. The returned
  /// reference stays valid until Take.
  template <class... Pieces>
  Diagnostic& Error(const Pieces&... pieces) {
    return Add(Severity::kError, StrCat(pieces...));
  }
  template <class... Pieces>
  Diagnostic& Warning(const Pieces&... pieces) {
    return Add(Severity::kWarning, StrCat(pieces...));
  }
  REFLIR_API Diagnostic& Add(Severity severity, std::string message);

  /// Returns the node that is being verified.
  [[nodiscard]] const ObjectRef& node() const { return node_; }

  /// Sets the node and the span that later diagnostics are about.
  void Focus(ObjectRef node, Span span) {
    node_ = std::move(node);
    span_ = std::move(span);
  }

  /// Returns all diagnostics in the order in which they were added, and leaves the collector empty.
  REFLIR_API [[nodiscard]] std::vector<Diagnostic> Take();

 private:
  friend class Definitions;

  detail::LeanVector<detail::Owned> found_;
  ObjectRef root_;
  detail::Owned definitions_;  ///< The definitions under the root, built when a Verify first asks for them.
  ObjectRef node_;
  Span span_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/diagnostics.ipp>
#endif
