// The events that the parser reports to a tool that needs more of a text than its graph. See syntax_tree.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/text/automaton.hpp>
#include <reflir/impl/text/name_walk.hpp>
#include <reflir/impl/text/terms.hpp>

namespace reflir::detail::text {

struct Capture;

/// A plain parse has no listener. With one, the parser skips its fast path for short operands, and keeps every token of
/// a form as a capture.
class Listener {
 public:
  /// The innermost form is in `state`, and the parser is about to look at the next token.
  virtual void Step(State& state) = 0;
  /// A term is about to begin in `slot`, at the next token.
  virtual void Start(Slot& slot) = 0;
  /// A term has been read, and the next token decides whether it is the left operand of a form in the state `after`.
  virtual void Operand(const Context& context, State& after) = 0;
  /// These captures of the innermost form are about to become its node.
  virtual void Reduce(const Form& form, LeanSpan<const Capture> captures) = 0;

  /// A list of `$label = ...;` has another definition at the next token, or has ended.
  virtual void Definitions(bool goes_on) = 0;
  /// The next token is a definition or a use of the label with this number.
  virtual void Label(std::uint32_t label, bool defines) = 0;
  /// A name has been resolved to the variable with this number.
  virtual void Variable(const Term& name, std::uint32_t variable, bool defines, NameScopes& scopes) = 0;
  /// The Builder has made, from its term, the node whose text begins at `at`.
  virtual void Made(const ObjectRef& node, Position at) = 0;

  /// Tries to recover from an error while keeping the parser's first `depth` frames. Returns whether the parser can go
  /// on.
  virtual bool Recover(const ParseError& error, std::size_t depth) = 0;

 protected:
  Listener() = default;
  Listener(const Listener&) = default;
  Listener& operator=(const Listener&) = default;
  ~Listener() = default;
};

}  // namespace reflir::detail::text
