// Defines what <reflir/pass/any_pass.hpp> declares.
#pragma once

#include <cstddef>
#include <memory>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/shared.hpp>
#include <reflir/pass/any_pass.hpp>
#include <reflir/rewrite/rewriter.hpp>
#include <reflir/source/format.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_ENGINE AnyPass::AnyPass(std::string name, Step step) : data_(new Data{std::move(name), std::move(step)}) {
  if (!data_->step) throw ValueError("the pass ", detail::Quoted(data_->name), " has no function");
}

REFLIR_ENGINE AnyPass::AnyPass(std::string name, std::vector<AnyPass> parts, std::size_t max_rounds) {
  constexpr std::size_t kMostNesting = 1000;
  std::size_t nesting = 1;
  for (const AnyPass& part : parts) nesting = detail::Max(nesting, part.data_->nesting + 1);
  if (nesting > kMostNesting) {
    throw LimitError("the pipeline ", detail::Quoted(name), " has pipelines nested more than ", kMostNesting,
                     " deep; list their passes in one");
  }
  detail::CheckOrder(nullptr, parts);
  auto data = detail::Shared(new Data{std::move(name), {}, std::move(parts), max_rounds, nesting});
  for (const AnyPass& part : data->parts) {
    if (data->takes == nullptr) data->takes = part.takes();
    if (part.takes() != nullptr) data->gives = part.gives();
  }
  if (max_rounds != 0) detail::CheckOrder(data->gives.type, data->parts);
  data_ = std::move(data);
}

REFLIR_ENGINE AnyPass::AnyPass(std::string name, const TypeInfo& each, std::vector<AnyPass> parts,
                               ForEachOptions options) {
  auto data = detail::Shared(new Data(*AnyPass(std::move(name), std::move(parts), 0).data_));
  detail::CheckOrder(&each, data->parts);
  data->takes = nullptr;
  data->gives = {};
  data->each = &each;
  data->threads = options.threads;
  data_ = std::move(data);
}

REFLIR_ENGINE bool AnyPass::promises(std::string_view what) const { return detail::Contains(data_->promises, what); }

REFLIR_ENGINE AnyPass AnyPass::Promising(std::string what) const {
  auto data = detail::Shared(new Data(*data_));
  data->promises.push_back(std::move(what));
  AnyPass pass = *this;
  pass.data_ = std::move(data);
  return pass;
}

REFLIR_ENGINE AnyPass AnyPass::Typed(const TypeInfo& takes, RootType gives) const {
  if (data_->takes == &takes && data_->gives.type == gives.type) return *this;
  AnyPass pass = *this;
  auto data = detail::Shared(new Data(*data_));
  data->takes = &takes;
  data->gives = gives;
  pass.data_ = std::move(data);
  return pass;
}

namespace detail {

REFLIR_ENGINE void CheckOrder(const TypeInfo* input, std::span<const AnyPass> passes) {
  const AnyPass* giver = nullptr;
  for (const AnyPass& pass : passes) {
    const TypeInfo* wanted = pass.takes();
    if (wanted == nullptr) continue;
    // A root that is declared as a base may still be of the wanted subtype, which only the run can tell.
    if (input != nullptr && !input->IsSubtypeOf(*wanted) && !wanted->IsSubtypeOf(*input)) {
      throw TypeError("the pass ", Quoted(pass.name()), " takes a ", wanted->key, ", but ",
                      giver != nullptr ? Quoted(giver->name()) + " before it gives" : "its input is", " a ",
                      input->key);
    }
    input = pass.gives().type;
    giver = &pass;
  }
}

}  // namespace detail
}  // namespace reflir
