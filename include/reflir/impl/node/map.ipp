// Defines what <reflir/core/map.hpp> declares.
#pragma once

#include <bit>
#include <cstdint>
#include <reflir/core/any.hpp>
#include <reflir/core/map.hpp>
#include <reflir/impl/node/index_iterator.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <utility>

namespace reflir {

REFLIR_ENGINE bool MapNode::Set(Any key, Any value) {
  if (const Entry* entry = Find(key)) {
    entries_[entry - entries_.begin()].value = std::move(value);
    return false;
  }
  if (entries_.size() >= kScanned && 2 * entries_.size() >= slots_.size()) {
    slots_ = detail::LeanVector<std::uint32_t>(std::bit_ceil(4 * entries_.size()));
    Index();
  }
  entries_.push_back({std::move(key), std::move(value)});
  if (!slots_.empty()) slots_[SlotOf(entries_.back().key)] = static_cast<std::uint32_t>(entries_.size());
  return true;
}

REFLIR_ENGINE void MapNode::Erase(const Any& key) {
  const Entry* entry = Find(key);
  if (entry == nullptr) return;
  entries_.erase(entry, entry + 1);
  for (std::uint32_t& slot : slots_) slot = 0;
  if (!slots_.empty()) Index();
}

}  // namespace reflir
