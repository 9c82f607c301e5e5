// The hierarchy as ordinary classes: with a virtual function, and with the kind and `classof` that LLVM's casts use.
#pragma once

#include "harness.hpp"

namespace bench::classes {

struct Base {
  explicit Base(unsigned kind) : kind(kind) {}
  virtual ~Base() = default;
  [[nodiscard]] virtual std::int64_t Weigh() const = 0;
  unsigned kind;
};

template <std::size_t kIndex>
struct Group : Base {
  using Base::Base;
  static bool classof(const Base* node) {
    return node->kind >= kIndex * kPerGroup && node->kind < (kIndex + 1) * kPerGroup;
  }
};

template <std::size_t kIndex>
struct Leaf final : Group<kIndex / kPerGroup> {
  Leaf() : Group<kIndex / kPerGroup>(kIndex) {}
  static bool classof(const Base* node) { return node->kind == kIndex; }
  [[nodiscard]] std::int64_t Weigh() const override { return value + kIndex; }
  std::int64_t value = 1;
};

struct Family {
  template <std::size_t kIndex>
  static std::unique_ptr<Base> New() {
    return std::make_unique<Leaf<kIndex>>();
  }
};

}  // namespace bench::classes
