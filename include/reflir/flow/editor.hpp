// Edits one function step by step, with the definition and the users of each value at hand.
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

/// Identifies an instruction within one Editor, and stays valid when edits change its node. It converts to false if it
/// names no instruction.
struct InstructionId {
  std::uint32_t number = UINT32_MAX;
  explicit operator bool() const { return number != UINT32_MAX; }
  friend bool operator==(InstructionId, InstructionId) = default;
};

/// Identifies a block within one Editor. A region that is a plain list of instructions has one block, without a label.
struct BlockId {
  std::uint32_t number = UINT32_MAX;
  explicit operator bool() const { return number != UINT32_MAX; }
  friend bool operator==(BlockId, BlockId) = default;
};

/// The members of an Editor, which do not depend on the type of the function.
class AnyEditor {
 public:
  /// An insertion point: in front of the instruction `before`, or at the end of the block if there is none.
  struct Place {
    BlockId block;
    InstructionId before;
  };

  /// Indexes the function, in linear time. Throws a DiagnosticError if a variable has more than one definition.
  REFLIR_API explicit AnyEditor(const ObjectRef& function);
  AnyEditor(const AnyEditor&) = delete;
  AnyEditor& operator=(const AnyEditor&) = delete;
  ~AnyEditor() = default;

  // The members below take constant time, plus the time for the uses and instructions that they list or change. They
  // throw a KeyError for an id that is false or has been erased. An edit that throws has changed nothing.

  /// Blocks lists the blocks of the function, or those of an instruction with regions. Instructions lists the
  /// instructions of a block, in order.
  REFLIR_API [[nodiscard]] std::vector<BlockId> Blocks(InstructionId owner = {}) const;
  REFLIR_API [[nodiscard]] std::vector<InstructionId> Instructions(BlockId block) const;
  /// These step through the instructions of a block. Each returns an id that is false if there is no such instruction.
  REFLIR_API [[nodiscard]] InstructionId First(BlockId block) const;
  REFLIR_API [[nodiscard]] InstructionId Last(BlockId block) const;
  REFLIR_API [[nodiscard]] InstructionId Next(InstructionId instruction) const;
  REFLIR_API [[nodiscard]] InstructionId Previous(InstructionId instruction) const;
  /// Returns the block that contains the instruction.
  REFLIR_API [[nodiscard]] BlockId BlockOf(InstructionId instruction) const;
  /// Returns the block that has this label, or that defines this value. The id is false if there is none.
  REFLIR_API [[nodiscard]] BlockId BlockOf(const ObjectRef& variable) const;
  /// These return the label of a block, which is null for a plain list of instructions, and its parameters.
  REFLIR_API [[nodiscard]] ObjectRef LabelOf(BlockId block) const;
  REFLIR_API [[nodiscard]] std::vector<ObjectRef> ParametersOf(BlockId block) const;
  /// Returns the node of an instruction, with the edits so far.
  REFLIR_API [[nodiscard]] ObjectRef NodeOf(InstructionId instruction) const;

  /// Returns the instruction that defines a value. The id is false for a parameter of the function or of a block, and
  /// for a value from outside the function.
  REFLIR_API [[nodiscard]] InstructionId DefinitionOf(const ObjectRef& value) const;
  /// Returns the instructions that use a variable, each once, in the order in which the editor got them. The users of a
  /// label are the jumps to its block.
  REFLIR_API [[nodiscard]] std::vector<InstructionId> UsersOf(const ObjectRef& variable) const;
  /// Returns the number of uses of a variable. Its definition does not count as a use.
  REFLIR_API [[nodiscard]] std::size_t UseCount(const ObjectRef& variable) const;

  /// These return the insertion point in front of an instruction, after it, and at the end of a block.
  REFLIR_API [[nodiscard]] Place Before(InstructionId instruction) const;
  REFLIR_API [[nodiscard]] Place After(InstructionId instruction) const;
  [[nodiscard]] static Place AtEnd(BlockId block) { return {block, {}}; }

  /// Replaces the uses of the value or label `before` by the variable `after`. With a `user`, only the uses in that
  /// instruction are replaced.
  REFLIR_API void ReplaceUses(const ObjectRef& before, const ObjectRef& after, InstructionId user = {});
  /// Inserts an instruction. Throws a ValueError if it defines a variable that already has a definition.
  REFLIR_API InstructionId Insert(Place place, const ObjectRef& instruction);
  /// Replaces an instruction by a new one, which may define the same variables. Throws a ValueError if a variable of
  /// the old instruction still has a use, and the new one does not define it.
  REFLIR_API InstructionId Replace(InstructionId old, const ObjectRef& instruction);
  /// Moves an instruction. Throws a ValueError if the place is inside one of its own regions.
  REFLIR_API void Move(InstructionId instruction, Place place);
  /// Erases an instruction. If one of its values still has a use, it throws a ValueError that names the value and its
  /// user.
  REFLIR_API void Erase(InstructionId instruction);

  /// Inserts a block, with its instructions, after another block.
  REFLIR_API BlockId InsertBlock(BlockId after, const ObjectRef& block);
  /// Moves a block to just after another block of the same region.
  REFLIR_API void MoveBlock(BlockId block, BlockId after);
  /// Erases a block with its instructions. Like Erase, it throws if one of its values or its label still has a use.
  REFLIR_API void EraseBlock(BlockId block);
  /// Moves the instructions from `first` on to a new block with this label. The old block then needs a terminator.
  REFLIR_API BlockId SplitBlock(InstructionId first, const ObjectRef& label);
  /// AddParameter appends a parameter to a block. Each jump to that block then needs an argument for it, which
  /// AddArgument appends for the successor with that index.
  REFLIR_API void AddParameter(BlockId block, const ObjectRef& variable);
  REFLIR_API void AddArgument(InstructionId terminator, std::size_t successor, const ObjectRef& value);
  /// Erases a block's parameter, and the argument that each jump passes for it. Like Erase, it throws if the parameter
  /// still has a use.
  REFLIR_API void EraseParameter(const ObjectRef& variable);

  /// Returns the function with all edits. It shares the nodes that have not changed, and is the original node if
  /// nothing has. You may go on editing afterwards.
  ///
  /// Throws a DiagnosticError for a faulty jump, or for a use of a value that was erased. It does not check dominance;
  /// Diagnose does.
  REFLIR_API [[nodiscard]] ObjectRef Finish() const;

 private:
  std::shared_ptr<detail::flow::Body> body_;
};

/// A mutable view of one function, for use by one thread. The original function never changes: Finish returns a new
/// one.
///
///     Editor edit(function);
///     edit.ReplaceUses(old_value, new_value);
///     edit.Erase(edit.DefinitionOf(old_value));
///     const Ref<Function> edited = edit.Finish();
template <class Function>
class Editor : public AnyEditor {
 public:
  explicit Editor(const Ref<Function>& function) : AnyEditor(function) {}

  /// Calls AnyEditor::Finish, and returns the result with the type of the function.
  [[nodiscard]] Ref<Function> Finish() const { return Downcast<Function>(AnyEditor::Finish()); }
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/flow/editor.ipp>
#endif
