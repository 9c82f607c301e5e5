// Changing one function step by step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/flow/region.hpp>
#include <reflir/pass/any_pass.hpp>
#include <vector>

namespace reflir {
namespace detail::flow {
class Body;
}  // namespace detail::flow

/// An instruction of one Editor, whatever becomes of its node. It is false for none.
struct InstructionId {
  std::uint32_t number = UINT32_MAX;
  explicit operator bool() const { return number != UINT32_MAX; }
  friend bool operator==(InstructionId, InstructionId) = default;
};

/// The same for a block. A region that is a list of instructions has one, without a label.
struct BlockId {
  std::uint32_t number = UINT32_MAX;
  explicit operator bool() const { return number != UINT32_MAX; }
  friend bool operator==(BlockId, BlockId) = default;
};

/// An Editor without the type of its function.
class AnyEditor {
 public:
  /// Before an instruction, or without one at the end of a block.
  struct Place {
    BlockId block;
    InstructionId before;
  };

  /// It takes linear time. Throws a DiagnosticError if a variable has more than one definition.
  REFLIR_API explicit AnyEditor(const ObjectRef& function);
  AnyEditor(const AnyEditor&) = delete;
  AnyEditor& operator=(const AnyEditor&) = delete;
  ~AnyEditor() = default;

  // Each of the rest takes constant time, beside that for the uses and instructions that it lists or changes. An id
  // that is none or has been erased is a KeyError. An edit that throws has changed nothing.

  /// Of the function, or of an instruction with regions.
  REFLIR_API [[nodiscard]] std::vector<BlockId> Blocks(InstructionId owner = {}) const;
  REFLIR_API [[nodiscard]] std::vector<InstructionId> Instructions(BlockId block) const;
  /// Each is false if there is none.
  REFLIR_API [[nodiscard]] InstructionId First(BlockId block) const;
  REFLIR_API [[nodiscard]] InstructionId Last(BlockId block) const;
  REFLIR_API [[nodiscard]] InstructionId Next(InstructionId instruction) const;
  REFLIR_API [[nodiscard]] InstructionId Previous(InstructionId instruction) const;
  REFLIR_API [[nodiscard]] BlockId BlockOf(InstructionId instruction) const;
  /// The block that has this label, or that defines this value.
  REFLIR_API [[nodiscard]] BlockId BlockOf(const ObjectRef& variable) const;
  REFLIR_API [[nodiscard]] ObjectRef LabelOf(BlockId block) const;
  REFLIR_API [[nodiscard]] std::vector<ObjectRef> ParametersOf(BlockId block) const;
  /// With the edits so far.
  REFLIR_API [[nodiscard]] ObjectRef NodeOf(InstructionId instruction) const;

  /// False for a parameter of the function or of a block, and for a value from outside.
  REFLIR_API [[nodiscard]] InstructionId DefinitionOf(const ObjectRef& value) const;
  /// Each once, in the order in which the editor got them. For a label, those are the jumps to its block.
  REFLIR_API [[nodiscard]] std::vector<InstructionId> UsersOf(const ObjectRef& variable) const;
  /// A definition is not a use.
  REFLIR_API [[nodiscard]] std::size_t UseCount(const ObjectRef& variable) const;

  /// The places next to an instruction, and after the last of a block.
  REFLIR_API [[nodiscard]] Place Before(InstructionId instruction) const;
  REFLIR_API [[nodiscard]] Place After(InstructionId instruction) const;
  [[nodiscard]] static Place AtEnd(BlockId block) { return {block, {}}; }

  /// Of a value or a label, by a variable. With a `user`, only in that instruction.
  REFLIR_API void ReplaceUses(const ObjectRef& before, const ObjectRef& after, InstructionId user = {});
  /// Throws a ValueError if it defines a variable that has a definition.
  REFLIR_API InstructionId Insert(Place place, const ObjectRef& instruction);
  /// The new one may define the variables of the old. Any other that still has a use is a ValueError.
  REFLIR_API InstructionId Replace(InstructionId old, const ObjectRef& instruction);
  REFLIR_API void Move(InstructionId instruction, Place place);
  /// Throws a ValueError that names a value which still has a use, and its user.
  REFLIR_API void Erase(InstructionId instruction);

  /// With its instructions.
  REFLIR_API BlockId InsertBlock(BlockId after, const ObjectRef& block);
  /// Within its region.
  REFLIR_API void MoveBlock(BlockId block, BlockId after);
  /// As Erase, for a label too.
  REFLIR_API void EraseBlock(BlockId block);
  /// Moves the instructions from this one on to a new block with this label. The old block then needs a terminator.
  REFLIR_API BlockId SplitBlock(InstructionId first, const ObjectRef& label);
  /// The jumps to the block then need an argument for it.
  REFLIR_API void AddParameter(BlockId block, const ObjectRef& variable);
  REFLIR_API void AddArgument(InstructionId terminator, std::size_t successor, const ObjectRef& value);
  /// With the arguments for it. As Erase, if it has a use.
  REFLIR_API void EraseParameter(const ObjectRef& variable);

  /// The function with all edits, which shares what has not changed and is the same node if nothing has. Throws a
  /// DiagnosticError for a faulty jump, or a use of what was erased. Dominance is left to Diagnose. Edits may go on.
  REFLIR_API [[nodiscard]] ObjectRef Finish() const;

 private:
  std::shared_ptr<detail::flow::Body> body_;
};

/// A mutable view of one function, for one thread. The function itself never changes.
template <class Function>
class Editor : public AnyEditor {
 public:
  explicit Editor(const Ref<Function>& function) : AnyEditor(function) {}

  /// As AnyEditor::Finish, with the type of the function.
  [[nodiscard]] Ref<Function> Finish() const { return Downcast<Function>(AnyEditor::Finish()); }
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/flow/editor.ipp>
#endif
