// Building a function in SSA form from the cases of a lowering.
#pragma once

#include <reflir/flow/editor.hpp>
#include <reflir/rewrite/lower.hpp>
#include <utility>
#include <vector>

namespace reflir {

/// An Editor that appends instructions to a current block, for use in the cases of Lower. Each instruction gets the
/// span of the node that is being lowered. A jump may name a label whose block has not been started yet.
///
///     Emitter<llvm_ir::Function> code(function, lower);
///     const auto next = Make<llvm_ir::Label>("next");
///     code.Emit(Make<llvm_ir::Jump>(next));
///     code.Start(Make<llvm_ir::Block>(next));
///     code.Emit(Make<llvm_ir::Unreachable>());
///     const Ref<llvm_ir::Function> done = code.Finish();
template <class Function>
class Emitter : public Editor<Function> {
 public:
  /// Starts with the function's last block as the current one. That block may be empty, but a function without a block
  /// is a ValueError.
  Emitter(const Ref<Function>& function, const Lowerer& lower) : Editor<Function>(function), lower_(&lower) {
    const std::vector<BlockId> blocks = this->Blocks();
    if (blocks.empty()) throw ValueError("an Emitter needs a function with a block, which may be empty");
    block_ = blocks.back();
  }

  /// Appends an instruction to the current block.
  InstructionId Emit(ObjectRef instruction) {
    return this->Insert(AnyEditor::AtEnd(block_), lower_->Placed(std::move(instruction)));
  }

  /// Adds a block after the current one, and makes it current.
  BlockId Start(ObjectRef block) { return block_ = this->InsertBlock(block_, lower_->Placed(std::move(block))); }

  /// The current block.
  [[nodiscard]] BlockId block() const { return block_; }
  /// Makes another block current, such as one in the region of an instruction.
  void MoveTo(BlockId block) { block_ = block; }

 private:
  const Lowerer* lower_;
  BlockId block_;
};

}  // namespace reflir
