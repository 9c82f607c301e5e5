// Defines what <reflir/pass/any_pass.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/pass/any_pass.hpp>
#include <reflir/rewrite/rewriter.hpp>
#include <reflir/source/format.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_ENGINE DiagnosticError::DiagnosticError(std::vector<Diagnostic> diagnostics)
    : ValueError(Lines(diagnostics)),
      diagnostics_(std::make_shared<const std::vector<Diagnostic>>(std::move(diagnostics))) {}

REFLIR_ENGINE std::string DiagnosticError::Lines(const std::vector<Diagnostic>& diagnostics) {
  std::string text;
  for (const Diagnostic& one : diagnostics) text += (text.empty() ? "" : "\n") + FormatDiagnostic(one);
  return text;
}

REFLIR_ENGINE AnyPass::AnyPass(std::string name, Step step) : data_(new Data{std::move(name), std::move(step)}) {
  if (!data_->step) throw ValueError("the pass ", detail::Quoted(data_->name), " has no function");
}

REFLIR_ENGINE AnyPass::AnyPass(std::string name, std::vector<AnyPass> parts, std::size_t max_rounds) {
  constexpr std::size_t kMostNesting = 1000;
  std::size_t nesting = 1;
  for (const AnyPass& part : parts) nesting = std::max(nesting, part.data_->nesting + 1);
  if (nesting > kMostNesting) {
    throw LimitError("the pipeline ", detail::Quoted(name), " has pipelines nested more than ", kMostNesting,
                     " deep; list their passes in one");
  }
  data_.reset(new Data{std::move(name), {}, std::move(parts), max_rounds, nesting});
}

REFLIR_ENGINE AnyPass::AnyPass(std::string name, const TypeInfo& each, std::vector<AnyPass> parts,
                               ForEachOptions options) {
  auto data = std::make_shared<Data>(*AnyPass(std::move(name), std::move(parts), 0).data_);
  data->each = &each;
  data->threads = options.threads;
  data_ = std::move(data);
}

REFLIR_ENGINE bool AnyPass::promises(std::string_view what) const { return detail::Contains(data_->promises, what); }

REFLIR_ENGINE AnyPass AnyPass::Promising(std::string what) const {
  auto data = std::make_shared<Data>(*data_);
  data->promises.push_back(std::move(what));
  AnyPass pass = *this;
  pass.data_ = std::move(data);
  return pass;
}

namespace detail {

REFLIR_ENGINE bool HasError(const std::vector<Diagnostic>& diagnostics) {
  return detail::AnyOf(diagnostics, [](const Diagnostic& one) { return one.severity == Severity::kError; });
}

}  // namespace detail
}  // namespace reflir
