// What the stock passes cannot read from the declarations.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <reflir/core/any.hpp>
#include <span>
#include <vector>

namespace reflir {

/// What a call passes, and to whom.
struct CallSite {
  ObjectRef callee;  ///< The variable in the function's `symbol` field.
  std::vector<ObjectRef> arguments;
};

/// Give the functions that your passes need. A pass that lacks one throws a TypeError that names it. They may be called
/// on several threads. A constant is any value of your choice other than null, and StructuralEqual compares them.
template <class Instruction = Object, class Value = Object, class Label = Object>
struct InstructionSet {
  // Making instructions.

  /// One that only goes to that block. Its arguments are added afterwards.
  std::function<Ref<Instruction>(const Ref<Label>& target)> jump{};
  std::function<Ref<Instruction>(const Ref<Value>& result, const Ref<Value>& source)> copy{};
  /// It may give null for a constant that no instruction makes.
  std::function<Ref<Instruction>(const Ref<Value>& result, const Any& constant)> constant{};
  /// One that gives any value, for a path on which a variable is never assigned.
  std::function<Ref<Instruction>(const Ref<Value>& result)> undefined{};
  /// For a node inside the result of a rule: an instruction whose new result stands for it, or null to leave it there.
  std::function<Ref<Instruction>(const ObjectRef& expression)> name{};

  // Reading them. `operands` has a constant or null for each variable that the instruction uses, in the order of its
  // fields.

  /// Its result if that is known and it cannot fail, or else null. Several results are an Array.
  std::function<Any(const Ref<Instruction>& instruction, std::span<const Any> operands)> fold{};
  /// Which of its successors a terminator takes, if that is known.
  std::function<std::optional<std::size_t>(const Ref<Instruction>& terminator, std::span<const Any> operands)> taken{};
  /// Whether its one result is its one operand.
  std::function<bool(const Ref<Instruction>& instruction)> is_copy{};
  /// Whether its two operands may be exchanged.
  std::function<bool(const Ref<Instruction>& instruction)> commutes{};
  /// Whether its regions may run many times.
  std::function<bool(const Ref<Instruction>& instruction)> is_loop{};
  /// For one that does nothing but call a function, and has that one's results or none.
  std::function<std::optional<CallSite>(const Ref<Instruction>& instruction)> call{};
  /// For one that does nothing but return these.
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
