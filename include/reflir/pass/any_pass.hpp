// A pass whose root type is known only at run time, and what running one reports.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <reflir/rewrite/rewriter.hpp>
#include <reflir/source/diagnostic_error.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reflir {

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

/// For BasicPass::ForEach.
struct ForEachOptions {
  /// 0 means one for each core. With more than one, the passes must be safe to run at once.
  std::size_t threads = 1;
};

class PassRunner;
template <class T>
struct BasicPassOptions;

/// The type of a root, and how passes over it are run.
struct RootType {
  const TypeInfo* type = nullptr;
  /// Makes its PassRunner with `new`. Null stands for the plain one.
  PassRunner* (*new_runner)(const TypeInfo& type, BasicPassOptions<Object>&& options) = nullptr;
};

/// One step, or a pipeline of passes. It is immutable, and copies are the same pass. BasicPass makes one.
class AnyPass {
 public:
  using Step = std::function<Rewritten<ObjectRef>(const ObjectRef&, Diagnostics&)>;

  REFLIR_API AnyPass(std::string name, Step step);
  /// With `max_rounds` of 0 the parts run once, and otherwise until a round changes nothing. Throws a
  /// LimitError if pipelines would be nested more than 1,000 deep, and a TypeError if a part cannot take what the one
  /// before it gives.
  REFLIR_API AnyPass(std::string name, std::vector<AnyPass> parts, std::size_t max_rounds);

  /// Runs the parts on each outermost node of this type.
  REFLIR_API AnyPass(std::string name, const TypeInfo& each, std::vector<AnyPass> parts, ForEachOptions options);

  /// What it was made from. A pipeline has `parts` and no `step`. So has a ForEach, whose parts are for `each`.
  [[nodiscard]] const std::string& name() const { return data_->name; }
  [[nodiscard]] bool is_pipeline() const { return !data_->step && data_->each == nullptr; }
  [[nodiscard]] const TypeInfo* each() const { return data_->each; }
  [[nodiscard]] std::size_t threads() const { return data_->threads; }
  [[nodiscard]] const Step& step() const { return data_->step; }
  [[nodiscard]] const std::vector<AnyPass>& parts() const { return data_->parts; }
  [[nodiscard]] std::size_t max_rounds() const { return data_->max_rounds; }
  /// The types of its input and of its result. They are null for a pass that does not say.
  [[nodiscard]] const TypeInfo* takes() const { return data_->takes; }
  [[nodiscard]] const RootType& gives() const { return data_->gives; }
  /// Whether Promising has added this.
  REFLIR_API [[nodiscard]] bool promises(std::string_view what) const;
  /// True for copies of one pass.
  [[nodiscard]] bool same_as(const AnyPass& other) const { return data_ == other.data_; }

  /// Another pass, which does the same and tells a language's own PassRunner something, such as what it preserves.
  REFLIR_API [[nodiscard]] AnyPass Promising(std::string what) const;
  /// Another pass, which does the same and says its types.
  REFLIR_API [[nodiscard]] AnyPass Typed(const TypeInfo& takes, RootType gives) const;

 private:
  struct Data {
    std::string name;
    Step step;
    std::vector<AnyPass> parts{};
    std::size_t max_rounds = 0;
    std::size_t nesting = 0;
    std::vector<std::string> promises{};
    const TypeInfo* each = nullptr;
    std::size_t threads = 1;
    const TypeInfo* takes = nullptr;
    RootType gives{};
  };

  std::shared_ptr<const Data> data_;
};

namespace detail {

/// Throws a TypeError unless each pass may take what the one before it gives. `input` may be null for unknown.
REFLIR_API void CheckOrder(const TypeInfo* input, std::span<const AnyPass> passes);

}  // namespace detail
}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/pass/any_pass.ipp>
#endif
