// Defines what <reflir/flow/control_flow.hpp> declares. Each query looks its answer up in an Index; see index.hpp.
#pragma once

#include <reflir/flow/control_flow.hpp>
#include <reflir/impl/flow/index.hpp>
#include <reflir/impl/node/shared.hpp>

namespace reflir::detail::flow {

REFLIR_ENGINE AnyControlFlow::AnyControlFlow(const ObjectRef& function, std::size_t region)
    : index_(Shared(new Index(function, region))) {}

REFLIR_ENGINE void AnyControlFlow::ForEach(List list, const ObjectRef& given, AddNode add) const {
  Index& index = *index_;
  const Body& body = index.body;
  const auto blocks = [&](LeanSpan<const Id> all) {
    for (const Id one : all) {
      if (body.blocks[one].region == index.region) add(Share(body.blocks[one].node));
    }
  };
  if (list == kOrder) return blocks(index.order);
  if (list == kHeaders) return blocks(index.loops().tree.order);
  const Id block = index.BlockOf(given);
  if (list == kSuccessors) return blocks(index.cfg.successors[block]);
  if (list == kPredecessors) return blocks(index.cfg.predecessors[block]);
  if (list == kFrontier) return blocks(index.frontiers()[block]);
  if (list == kLoopBlocks) {
    const Tree& tree = index.loops().tree;
    for (const Id place : tree.Has(block) ? tree.SubtreeOf(block) : Ids())
      blocks(index.own_blocks()[tree.order[place]]);
    return;
  }
  for (const Id value : (list == kLiveIn ? index.live().in : index.live().out)[block])
    add(Share(body.values[value].node));
}

REFLIR_ENGINE ObjectRef AnyControlFlow::Follow(Link link, const ObjectRef& given) const {
  Index& index = *index_;
  Id block = index.BlockOf(given);
  if (link != kSelf && !index.cfg.tree.Has(block)) return nullptr;
  if (link == kDominator) block = index.cfg.tree.ParentOf(block);
  if (link == kPostDominator) block = index.post_dominators().ParentOf(block);
  if (link >= kLoop) block = index.loops().of[block];
  if (link == kOuterLoop) block = index.loops().tree.ParentOf(block);
  return block != kNone ? Share(index.body.blocks[block].node) : nullptr;
}

REFLIR_ENGINE bool AnyControlFlow::Covers(Link link, const ObjectRef& above, const ObjectRef& given) const {
  Index& index = *index_;
  const Id top = index.BlockOf(above);
  Id block = index.BlockOf(given);
  if (link == kLoop) block = index.loops().of[block];
  const Tree& tree =
      link == kDominator ? index.cfg.tree : (link == kLoop ? index.loops().tree : index.post_dominators());
  return tree.Has(top) && tree.Has(block) && tree.IsAncestor(top, block);
}

REFLIR_ENGINE std::size_t AnyControlFlow::LoopDepth(const ObjectRef& given) const {
  const Id block = index_->BlockOf(given);
  return index_->cfg.tree.Has(block) ? index_->loops().DepthOf(block) : 0;
}

}  // namespace reflir::detail::flow
