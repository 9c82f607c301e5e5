// The hooks through which the stock passes learn what the declarations of an IR do not tell them.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <reflir/core/any.hpp>
#include <span>
#include <vector>

namespace reflir {

/// The callee and the arguments of a call.
struct CallSite {
  ObjectRef callee;  ///< The variable in the `symbol` field of the function that is called.
  std::vector<ObjectRef> arguments;
};

/// The functions with which the stock passes make and interpret your instructions. Set only those that your passes
/// need: a pass that lacks one throws a TypeError that names it.
///
///     const InstructionSet<Instruction, Value, Label> set{
///         .jump = [](const Ref<Label>& target) { return Make<Jump>(target); },
///         .commutes = [](const Ref<Instruction>& one) { return one.as<Add>() != nullptr; }};
///
/// The functions may be called on several threads at once. A constant is any value of your choice other than null, and
/// constants are compared with StructuralEqual.
template <class Instruction = Object, class Value = Object, class Label = Object>
struct InstructionSet {
  // Making instructions.

  /// Makes an unconditional jump to the block with this label. The pass adds its arguments afterwards.
  std::function<Ref<Instruction>(const Ref<Label>& target)> jump{};
  /// Makes an instruction that copies `source` to `result`.
  std::function<Ref<Instruction>(const Ref<Value>& result, const Ref<Value>& source)> copy{};
  /// Makes an instruction that sets `result` to a constant. It may return null if no instruction can make that
  /// constant.
  std::function<Ref<Instruction>(const Ref<Value>& result, const Any& constant)> constant{};
  /// Makes an instruction that gives `result` an arbitrary value, for a path on which a variable is never assigned.
  std::function<Ref<Instruction>(const Ref<Value>& result)> undefined{};
  /// Makes an instruction whose new result stands for `expression`, which is a node inside the result of a rule. It may
  /// return null to leave the expression where it is.
  std::function<Ref<Instruction>(const ObjectRef& expression)> name{};

  // Reading instructions. `operands` has a constant or null for each variable that the instruction uses, in the order
  // of its fields.

  /// Returns the instruction's result as a constant, if that is known and the instruction cannot fail. Otherwise it
  /// returns null. Several results are returned as an Array.
  std::function<Any(const Ref<Instruction>& instruction, std::span<const Any> operands)> fold{};
  /// Returns the index of the successor that a terminator takes, if that is known.
  std::function<std::optional<std::size_t>(const Ref<Instruction>& terminator, std::span<const Any> operands)> taken{};
  /// Whether the instruction only copies its one operand to its one result.
  std::function<bool(const Ref<Instruction>& instruction)> is_copy{};
  /// Whether the instruction's two operands may be exchanged.
  std::function<bool(const Ref<Instruction>& instruction)> commutes{};
  /// Whether the instruction's regions may run many times.
  std::function<bool(const Ref<Instruction>& instruction)> is_loop{};
  /// Returns the callee and the arguments, if the instruction does nothing but call a function. Its results must be
  /// those of the callee, or it must have none.
  std::function<std::optional<CallSite>(const Ref<Instruction>& instruction)> call{};
  /// Returns the values that the instruction returns, if it does nothing but return from its function.
  std::function<std::optional<std::vector<ObjectRef>>(const Ref<Instruction>& instruction)> returned{};
};

namespace detail::flow {

using Hooks = InstructionSet<>;

template <class Wanted, class Given>
decltype(auto) AsArgument(const Given& given) {
  if constexpr (Handle<std::remove_cvref_t<Wanted>>) {
    return Downcast<std::remove_cvref_t<Wanted>>(given);
  } else {
    return given;
  }
}

/// Wraps a hook so that it takes and returns ObjectRefs. An empty hook stays empty.
template <class Result, class... Args>
auto Erased(const std::function<Result(Args...)>& typed) {
  using Untyped = std::function<std::conditional_t<Handle<Result>, ObjectRef, Result>(
      std::conditional_t<Handle<std::remove_cvref_t<Args>>, const ObjectRef&, Args>...)>;
  return typed ? Untyped([typed](const auto&... given) { return typed(AsArgument<Args>(given)...); }) : Untyped();
}

template <class Instruction, class Value, class Label>
Hooks Erased(const InstructionSet<Instruction, Value, Label>& set) {
  return {Erased(set.jump),     Erased(set.copy),    Erased(set.constant), Erased(set.undefined),
          Erased(set.name),     Erased(set.fold),    Erased(set.taken),    Erased(set.is_copy),
          Erased(set.commutes), Erased(set.is_loop), Erased(set.call),     Erased(set.returned)};
}

}  // namespace detail::flow
}  // namespace reflir
