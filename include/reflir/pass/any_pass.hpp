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

/// What one run of a pass did. For a pipeline, the counts are the sums over its passes, and `unsettled` also names the
/// passes that were still changing the graph at the bound.
struct PassReport : RewriteReport {
  std::string name{};
  /// The wall-clock time, without verification and dumps.
  double seconds = 0;
  bool changed = false;
  /// The number of pipelines around the pass.
  std::size_t depth = 0;
  bool is_pipeline = false;
  /// The warnings that the pass has reported.
  std::vector<Diagnostic> warnings{};
};

/// Options for BasicPass::FixedPoint.
struct FixedPointOptions {
  std::size_t max_rounds = 100;
};

/// Options for BasicPass::ForEach.
struct ForEachOptions {
  /// The number of threads, or 0 for one for each core. With more than one, the passes must be safe to run
  /// concurrently.
  std::size_t threads = 1;
};

class PassRunner;
template <class T>
struct BasicPassOptions;

/// The type of a root, and how passes over it are run.
struct RootType {
  const TypeInfo* type = nullptr;
  /// Makes the PassRunner for this type with `new`. If it is null, a plain PassRunner is used.
  PassRunner* (*new_runner)(const TypeInfo& type, BasicPassOptions<Object>&& options) = nullptr;
};

/// One step, or a pipeline of passes, with its root type erased. It is immutable, and copies are the same pass. Use
/// BasicPass to make one.
class AnyPass {
 public:
  using Step = std::function<Rewritten<ObjectRef>(const ObjectRef&, Diagnostics&)>;

  REFLIR_API AnyPass(std::string name, Step step);
  /// Makes a pipeline. With `max_rounds` of 0 the parts run once, and otherwise until a round changes nothing. Throws a
  /// LimitError if pipelines would be nested more than 1,000 deep, and a TypeError if a part cannot take the type that
  /// the part before it gives.
  REFLIR_API AnyPass(std::string name, std::vector<AnyPass> parts, std::size_t max_rounds);

  /// Makes a ForEach, which runs the parts on each outermost node of the type `each`.
  REFLIR_API AnyPass(std::string name, const TypeInfo& each, std::vector<AnyPass> parts, ForEachOptions options);

  /// What the pass was made from. A pipeline has `parts` and no `step`. So does a ForEach, which also has `each`.
  [[nodiscard]] const std::string& name() const { return data_->name; }
  [[nodiscard]] bool is_pipeline() const { return !data_->step && data_->each == nullptr; }
  [[nodiscard]] const TypeInfo* each() const { return data_->each; }
  [[nodiscard]] std::size_t threads() const { return data_->threads; }
  [[nodiscard]] const Step& step() const { return data_->step; }
  [[nodiscard]] const std::vector<AnyPass>& parts() const { return data_->parts; }
  [[nodiscard]] std::size_t max_rounds() const { return data_->max_rounds; }
  /// The types of the pass's input and of its result. They are null for a pass that does not declare them.
  [[nodiscard]] const TypeInfo* takes() const { return data_->takes; }
  [[nodiscard]] const RootType& gives() const { return data_->gives; }
  /// Whether Promising has added this promise.
  REFLIR_API [[nodiscard]] bool promises(std::string_view what) const;
  /// True for copies of one pass.
  [[nodiscard]] bool same_as(const AnyPass& other) const { return data_ == other.data_; }

  /// Returns a pass that does the same and also carries a promise, such as a property that it preserves. A language's
  /// own PassRunner can ask for that.
  REFLIR_API [[nodiscard]] AnyPass Promising(std::string what) const;
  /// Returns a pass that does the same and declares the types of its input and its result.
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

/// Throws a TypeError unless each pass can take what the one before it gives. `input` is null if its type is unknown.
REFLIR_API void CheckOrder(const TypeInfo* input, std::span<const AnyPass> passes);

}  // namespace detail
}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/pass/any_pass.ipp>
#endif
