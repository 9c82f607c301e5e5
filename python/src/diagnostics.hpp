// Diagnostics on their way to and from Python, where one is a tuple of its five members.
#pragma once

#include <reflir/source/diagnostic_error.hpp>
#include <vector>

#include "bindings.hpp"

namespace reflir::python {

inline Array<Any> Packed(const std::vector<Diagnostic>& diagnostics) {
  Array<Any> all;
  for (const Diagnostic& one : diagnostics) {
    Array<Any> notes;
    for (const DiagnosticNote& note : one.notes) notes.push_back(Array<Any>{note.message, note.span});
    all.push_back(Array<Any>{one.severity, one.message, one.span, one.node, notes});
  }
  return all;
}

inline Diagnostic Unpacked(const Array<Any>& packed) {
  Diagnostic one{packed[0].cast<Severity>(), packed[1].cast<std::string>(), packed[2].cast<Span>(),
                 packed[3].cast<ObjectRef>()};
  for (const Array<Any>& note : packed[4].cast<Array<Array<Any>>>())
    one.Note(note[1].cast<Span>(), note[0].cast<String>());
  return one;
}

/// For the result of a function that `reporting` has wrapped: a node, or the diagnostics that it raised.
inline ObjectRef NodeOrErrors(const Any& result) {
  if (result.as<ArrayNode>() == nullptr || !result.is<Array<Array<Any>>>()) return result.cast<ObjectRef>();
  std::vector<Diagnostic> errors;
  for (const Array<Any>& one : result.cast<Array<Array<Any>>>()) errors.push_back(Unpacked(one));
  if (errors.empty()) return result.cast<ObjectRef>();
  throw DiagnosticError(std::move(errors));
}

}  // namespace reflir::python
