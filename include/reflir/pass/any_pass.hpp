// A pass whose root type is known only at run time, and what running one reports.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <reflir/rewrite/rewriter.hpp>
#include <reflir/source/format.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// A pass, or the check after one, has found errors. Its message has them all.
class REFLIR_SHARED_TYPE DiagnosticError : public ValueError {
 public:
  explicit DiagnosticError(std::vector<Diagnostic> diagnostics)
      : ValueError(Lines(diagnostics)),
        diagnostics_(std::make_shared<const std::vector<Diagnostic>>(std::move(diagnostics))) {}

  /// With the warnings that came with them.
  [[nodiscard]] const std::vector<Diagnostic>& diagnostics() const { return *diagnostics_; }

 private:
  static std::string Lines(const std::vector<Diagnostic>& diagnostics) {
    std::string text;
    for (const Diagnostic& one : diagnostics) text += (text.empty() ? "" : "\n") + FormatDiagnostic(one);
    return text;
  }

  std::shared_ptr<const std::vector<Diagnostic>> diagnostics_;
};

/// For a pipeline, the counts are those of all its passes, and `unsettled` also names the passes that would not settle.
struct PassReport : RewriteReport {
  std::string name{};
  /// By the wall clock, without verification and dumps.
  double seconds = 0;
  bool changed = false;
  /// How many pipelines it ran in.
  std::size_t depth = 0;
  bool is_pipeline = false;
  /// What the pass warned of.
  std::vector<Diagnostic> warnings{};
};

/// For BasicPass::FixedPoint.
struct FixedPointOptions {
  std::size_t max_rounds = 100;
};

/// One step, or a pipeline of passes. It is immutable, and copies are the same pass. BasicPass makes one.
class AnyPass {
 public:
  using Step = std::function<Rewritten<ObjectRef>(const ObjectRef&, Diagnostics&)>;

  AnyPass(std::string name, Step step) : data_(new Data{std::move(name), std::move(step)}) {
    if (!data_->step) throw ValueError("the pass ", detail::Quoted(data_->name), " has no function");
  }
  /// With `max_rounds` of 0 the parts run once, and otherwise until a round changes nothing. Throws a
  /// LimitError if pipelines would be nested more than 1,000 deep.
  AnyPass(std::string name, std::vector<AnyPass> parts, std::size_t max_rounds) {
    constexpr std::size_t kMostNesting = 1000;
    std::size_t nesting = 1;
    for (const AnyPass& part : parts) nesting = std::max(nesting, part.data_->nesting + 1);
    if (nesting > kMostNesting) {
      throw LimitError("the pipeline ", detail::Quoted(name), " has pipelines nested more than ", kMostNesting,
                       " deep; list their passes in one");
    }
    data_.reset(new Data{std::move(name), {}, std::move(parts), max_rounds, nesting});
  }

  /// What it was made from. A pipeline has `parts` and no `step`.
  [[nodiscard]] const std::string& name() const { return data_->name; }
  [[nodiscard]] bool is_pipeline() const { return !data_->step; }
  [[nodiscard]] const Step& step() const { return data_->step; }
  [[nodiscard]] const std::vector<AnyPass>& parts() const { return data_->parts; }
  [[nodiscard]] std::size_t max_rounds() const { return data_->max_rounds; }
  /// Whether Promising has added this.
  [[nodiscard]] bool promises(std::string_view what) const { return std::ranges::count(data_->promises, what) != 0; }
  /// True for copies of one pass.
  [[nodiscard]] bool same_as(const AnyPass& other) const { return data_ == other.data_; }

  /// Another pass, which does the same and tells a language's own PassRunner something, such as what it preserves.
  [[nodiscard]] AnyPass Promising(std::string what) const {
    auto data = std::make_shared<Data>(*data_);
    data->promises.push_back(std::move(what));
    AnyPass pass = *this;
    pass.data_ = std::move(data);
    return pass;
  }

 private:
  struct Data {
    std::string name;
    Step step;
    std::vector<AnyPass> parts{};
    std::size_t max_rounds = 0;
    std::size_t nesting = 0;
    std::vector<std::string> promises{};
  };

  std::shared_ptr<const Data> data_;
};

namespace detail {

inline bool HasError(const std::vector<Diagnostic>& diagnostics) {
  return std::ranges::any_of(diagnostics, [](const Diagnostic& one) { return one.severity == Severity::kError; });
}

}  // namespace detail
}  // namespace reflir
