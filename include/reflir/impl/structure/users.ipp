// Defines what <reflir/analysis/users.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/analysis/users.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/shared.hpp>
#include <reflir/impl/structure/defined.hpp>
#include <reflir/impl/structure/numbered_graph.hpp>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_ENGINE Users::Users(const ObjectRef& root)
    : graph_(detail::Shared(new const detail::NumberedGraph<Late>(root))) {
  definers_ = detail::Shared(new const detail::Adjacency(graph_->vertices.size(), [&](auto add) {
    for (const ObjectRef& vertex : graph_->vertices) {
      detail::ForEachDefined(vertex.get(), [&](const Object* variable, const Object* holder) {
        const auto number = [&](const Object* one) { return graph_->Find(detail::Share(one)); };
        if (number(variable) != Graph::kAbsent && number(holder) != Graph::kAbsent)
          add(number(variable), number(holder));
      });
    }
  }));
}

REFLIR_ENGINE bool Users::contains(const ObjectRef& node) const { return graph_->Find(node) != Graph::kAbsent; }

REFLIR_ENGINE std::vector<ObjectRef> Users::Of(const ObjectRef& node) const {
  detail::LeanVector<std::uint32_t> numbers = Uses(node);
  std::sort(numbers.begin(), numbers.end());
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  std::vector<ObjectRef> users;
  users.reserve(numbers.size());
  for (const std::uint32_t number : numbers) users.push_back(graph_->vertices[number]);
  return users;
}

REFLIR_ENGINE std::size_t Users::UseCount(const ObjectRef& node) const { return Uses(node).size(); }

REFLIR_ENGINE detail::LeanVector<std::uint32_t> Users::Uses(const ObjectRef& node) const {
  detail::LeanVector<std::uint32_t> uses;
  if (!contains(node)) return uses;
  const std::uint32_t used = graph_->Find(node);
  // Follow the edges backwards through containers, up to the nodes that hold them.
  detail::PointerMap<bool> met;
  for (detail::LeanVector<std::uint32_t> pending{used}; !pending.empty();) {
    const std::uint32_t held = pending.back();
    pending.pop_back();
    for (const std::uint32_t holder : graph_->predecessors[held]) {
      if (graph_->IsVisible(holder)) {
        uses.push_back(holder);
      } else if (held == used || !detail::Exchange(met[graph_->vertices[holder].get()], true)) {
        pending.push_back(holder);
      }
    }
  }
  // For a variable, remove one edge for each of its definitions.
  if (node->GetTypeInfo().kind != NodeKind::kVariable) return uses;
  detail::PointerMap<std::uint32_t> definitions;
  for (const std::uint32_t holder : (*definers_)[used]) ++definitions[graph_->vertices[holder].get()];
  uses.EraseIf([&](std::uint32_t holder) {
    std::uint32_t* left = definitions.Find(graph_->vertices[holder].get());
    if (left == nullptr || *left == 0) return false;
    --*left;
    return true;
  });
  return uses;
}

}  // namespace reflir
