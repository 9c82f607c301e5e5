// What the parser tells a tool that needs more of a text than its graph.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/text/automaton.hpp>
#include <reflir/impl/text/name_walk.hpp>
#include <reflir/impl/text/terms.hpp>

namespace reflir::detail::text {

struct Capture;

/// A plain parse has none. With one, the parser takes no shortcut, and each token of a form is a capture.
class Listener {
 public:
  /// The innermost form is in this state, and is about to look at the next token.
  virtual void Step(State& state) = 0;
  /// The same for a term that is yet to begin.
  virtual void Start(Slot& slot) = 0;
  /// The same for a term that could be the left operand of another, which would then be in the state `after`.
  virtual void Operand(const Context& context, State& after) = 0;
  /// These captures of the innermost form are about to become its node.
  virtual void Reduce(const Form& form, LeanSpan<const Capture> captures) = 0;

  /// A list of `$label = ...;` goes on with the next token, or has ended.
  virtual void Definitions(bool goes_on) = 0;
  /// The next token is this label.
  virtual void Label(std::uint32_t label, bool defines) = 0;
  /// A name is resolved to the variable with this number.
  virtual void Variable(const Term& name, std::uint32_t variable, bool defines, NameScopes& scopes) = 0;
  virtual void Made(const ObjectRef& node, Position at) = 0;

  /// Whether the parser can go on after an error, without dropping its first `depth` frames.
  virtual bool Recover(const ParseError& error, std::size_t depth) = 0;

 protected:
  Listener() = default;
  Listener(const Listener&) = default;
  Listener& operator=(const Listener&) = default;
  ~Listener() = default;
};

}  // namespace reflir::detail::text
