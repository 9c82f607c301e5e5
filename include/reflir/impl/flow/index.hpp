// The state behind a ControlFlow: a Body, its Cfg, and the analyses that are computed on first use. See cfg.hpp.
#pragma once

#include <mutex>
#include <optional>
#include <reflir/impl/flow/require.hpp>

namespace reflir::detail::flow {

/// Threads may share an Index. One mutex guards the analyses that are computed on first use.
struct Index {
  struct Live {
    Adjacency in, out;
  };

  Index(const ObjectRef& function, std::size_t number) : body(function), cfg(body) {
    RequireJumps(body);
    const Ids regions = body.instructions[Body::kRoot].regions;
    if (number >= regions.count) throw IndexError("a ", function->GetTypeKey(), " has no region ", number);
    region = regions.first + static_cast<Id>(number);
    for (const Id block : cfg.order) {
      if (body.blocks[block].region == region) order.push_back(block);
    }
    // A plain list of instructions has no block node, so the function itself stands for its only block.
    if (!order.empty() && body.blocks[order[0]].node == nullptr) body.blocks[order[0]].node = function.get();
  }

  /// Finds a block of the region from its node or its label, or throws a KeyError. With `anywhere`, the block may be in
  /// any region of the function.
  [[nodiscard]] Id BlockOf(const ObjectRef& given, bool anywhere = false) const {
    if (!order.empty() && body.blocks[order[0]].node == given.get()) return order[0];
    const FieldInfo* field =
        FindIf(FieldsOf((*given).GetTypeInfo()).links(), [](const FieldInfo& one) { return one.options.label; });
    const Id label = body.Find(field != nullptr ? NodeAt(*field, given.get()) : given.get());
    if (label != kNone && body.values[label].kind == Value::kLabel &&
        (anywhere || body.blocks[body.values[label].owner].region == region)) {
      return body.values[label].owner;
    }
    throw KeyError("this ", given->GetTypeKey(), " is no block of the region, and no label of one");
  }

  const Adjacency& frontiers() {
    return Once(frontiers_, [&] { return cfg.Frontiers(); });
  }
  const Loops& loops() {
    return Once(loops_, [&] { return Loops(cfg); });
  }
  /// For each loop, its blocks that are not in an inner loop.
  const Adjacency& own_blocks() {
    const Loops& all = loops();
    return Once(own_blocks_, [&] {
      return Adjacency(cfg.count, [&](auto add) {
        for (const Id block : order) add(all.of[block], block);
      });
    });
  }

  /// The dominator tree of the reversed graph. Its root, block 0, stands for a common exit after all blocks that have
  /// no successors.
  const Tree& post_dominators() {
    return Once(post_dominators_, [&] {
      const Adjacency backwards(cfg.count, [&](auto add) {
        for (const Id block : order) {
          if (body.EdgesFrom(block).empty()) add(0, block);
          for (const Id edge : body.EdgesFrom(block)) add(body.TargetOf(edge), block);
        }
      });
      return Dominance(cfg.count, backwards).tree;
    });
  }

  const Live& live() {
    return Once(live_, [&] { return FindLive(); });
  }

  Body body;
  Cfg cfg;
  Id region = 0;         ///< The region that the ControlFlow describes.
  LeanVector<Id> order;  ///< The reachable blocks of that region, in reverse post-order.

 private:
  template <class T, class Make>
  const T& Once(std::optional<T>& part, Make make) {
    const std::lock_guard lock(mutex_);
    return part ? *part : part.emplace(make());
  }

  /// Computes liveness one value at a time. It first lists the blocks that define each value (`kills`), and those that
  /// use it before defining it (`exposed`). A LiveSearch then runs from each of the latter.
  Live FindLive() {
    LeanVector<std::pair<Id, Id>> exposed, kills, in, out;
    LeanVector<Id> last_kill(body.values.size(), kNone);
    for (const Id block : order) {
      const auto define = [&](LeanSpan<const Id> values) {
        for (const Id value : values)
          kills.push_back({body.values[value].origin, last_kill[body.values[value].origin] = block});
      };
      const auto use = [&](Id one) {
        const Id value = body.ValueAt(one);
        const Id home = body.blocks[body.BlockOf(value)].region;
        const bool is_own =
            body.values[value].is_local() && body.values[value].kind != Value::kLabel && (home == region || home == 0);
        // Parameters of instructions count only if they are the function's. The function's result, which is its own
        // name, does not count.
        const bool is_inner = (body.values[value].kind == Value::kParameter) != (home == 0);
        if (is_own && !is_inner && last_kill[value] != block) exposed.push_back({value, block});
      };
      define(body.blocks[block].parameters);
      for (const Id id : body.InstructionsOf(block)) {
        if (body.instructions[id].regions.empty()) {
          body.ForEachUse(id, use);
        } else {
          for (const Id inner : body.Within(id)) body.ForEachUse(inner, use);
        }
        define(body.ResultsOf(id));
      }
    }
    const auto grouped = [](std::size_t count, const LeanVector<std::pair<Id, Id>>& pairs) {
      return Adjacency(count, [&](auto add) {
        for (const auto& [key, item] : pairs) add(key, item);
      });
    };
    const Adjacency starts = grouped(body.values.size(), exposed), stops = grouped(body.values.size(), kills);
    LiveSearch search(cfg);
    for (const Id value : IdsOf(body.values)) {
      for (const Id block : stops[value]) search.Kill(value, block);
      for (const Id start : starts[value]) {
        search.From(
            value, start,
            [&](Id block) {
              in.push_back({block, value});
            },
            [&](Id block) {
              out.push_back({block, value});
            });
      }
    }
    return {grouped(cfg.count, in), grouped(cfg.count, out)};
  }

  std::mutex mutex_;
  std::optional<Adjacency> frontiers_, own_blocks_;
  std::optional<Loops> loops_;
  std::optional<Tree> post_dominators_;
  std::optional<Live> live_;
};

}  // namespace reflir::detail::flow
