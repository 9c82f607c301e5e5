// Building a function in SSA form from the cases of a lowering.
#pragma once

#include <reflir/flow/editor.hpp>
#include <reflir/rewrite/lower.hpp>
#include <utility>
#include <vector>

namespace reflir {

/// An Editor with a current block, to which instructions are added in order. Each gets the span of the node that is
/// being lowered. A jump may name a label before its block is there.
template <class Function>
class Emitter : public Editor<Function> {
 public:
  /// The function's last block is the current one. It must have one, which may be empty.
  Emitter(const Ref<Function>& function, const Lowerer& lower) : Editor<Function>(function), lower_(&lower) {
    const std::vector<BlockId> blocks = this->Blocks();
    if (blocks.empty()) throw ValueError("an Emitter needs a function with a block, which may be empty");
    block_ = blocks.back();
  }

  /// At the end of the current block.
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
