// The pass manager, for every root type.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <ostream>
#include <reflir/analysis/diagnose.hpp>
#include <reflir/impl/rules/deep_call.hpp>
#include <reflir/pass/any_pass.hpp>
#include <reflir/text/print.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace reflir {

/// For RunPasses on any IR.
template <class T>
struct BasicPassOptions {
  /// Runs Diagnose on the input, and after each pass that changes it. An error is thrown as a DiagnosticError.
  bool verify = false;
  DiagnoseOptions diagnose{};
  /// Gets the root as text after each pass that changes it or declines a rule, even if it then fails verification.
  std::ostream* dump = nullptr;
  /// Called after each pass and each pipeline.
  std::function<void(const PassReport&, const Ref<T>&)> on_pass{};
  /// Called with a pass that has failed and its input, and then in the same way for each pipeline around it.
  std::function<void(const AnyPass&, const Ref<T>&)> on_failure{};
  /// Called with a result that has failed verification, before the error is thrown.
  std::function<void(const PassReport&, const Ref<T>&)> on_invalid{};
};

/// The last pass's result, and a report for each run of a pass.
template <class T>
struct BasicPassResult {
  Ref<T> root;
  /// One for each run of a pass, in the order in which they began. So a pipeline's comes before those of its passes.
  std::vector<PassReport> reports{};
};

/// Serves for one run of passes. A language that needs more done around them derives from it; see PassTraits.
class PassRunner {
 public:
  /// Every pass must give a node of this type.
  PassRunner(const TypeInfo& type, BasicPassOptions<Object> options) : type_(&type), options_(std::move(options)) {}
  PassRunner(const PassRunner&) = delete;
  PassRunner& operator=(const PassRunner&) = delete;
  virtual ~PassRunner() = default;

  /// An error names the pass, and leaves the input as it was.
  [[nodiscard]] BasicPassResult<Object> operator()(const ObjectRef& input, std::span<const AnyPass> passes) {
    if (!input.defined()) detail::ThrowNull(type_->key);
    ObjectRef root = Begin(input);
    for (const AnyPass& pass : passes) Enter(pass, 0, root);
    return {Finished(root), std::move(reports_)};
  }

  /// For dumps.
  [[nodiscard]] virtual std::string Text(const ObjectRef& root) const { return ToText(root, *type_); }

 protected:
  /// Those that it was made with.
  [[nodiscard]] const BasicPassOptions<Object>& options() const { return options_; }

  /// Verifies the input if that is asked for, and gives the graph to start from.
  [[nodiscard]] virtual ObjectRef Begin(const ObjectRef& root) {
    if (options_.verify) Verify(root);
    return root;
  }

  /// Runs a pass that is no pipeline, and fills its report but for the time.
  [[nodiscard]] virtual ObjectRef Run(const AnyPass& pass, const ObjectRef& root, PassReport& report) {
    Diagnostics diagnostics;
    diagnostics.Focus(root, SpanOf(root));
    Rewritten<ObjectRef> result = pass.step()(root, diagnostics);
    report.warnings = diagnostics.Take();
    if (detail::HasError(report.warnings)) throw DiagnosticError(report.warnings);
    if (!result.root.defined()) throw ValueError("it returned no ", type_->key);
    if (!result.root->GetTypeInfo().IsSubtypeOf(*type_)) detail::ThrowWrongNode(type_->key, result.root.get());
    static_cast<RewriteReport&>(report) = result;
    report.changed = !result.root.same_as(root);
    return std::move(result.root);
  }

  /// What the caller, the callbacks and Verify get for a graph that Run gave, in which it may have put off some work.
  [[nodiscard]] virtual ObjectRef Finished(const ObjectRef& root) { return root; }

  /// Throws if the graph is not well formed.
  virtual void Verify(const ObjectRef& root) const {
    if (std::vector<Diagnostic> found = Diagnose(root, options_.diagnose); detail::HasError(found)) {
      throw DiagnosticError(std::move(found));
    }
  }

 private:
  /// Returns the position of its report.
  std::size_t Enter(const AnyPass& pass, std::size_t depth, ObjectRef& root) {
    detail::CheckInterrupt();
    const std::size_t position = reports_.size();
    PassReport report{{}, pass.name()};
    report.depth = depth;
    report.is_pipeline = pass.is_pipeline();
    reports_.push_back(report);
    const ObjectRef input = options_.on_failure ? Finished(root) : nullptr;
    try {
      if (pass.is_pipeline()) {
        detail::DeepCall([&] { RunPipeline(pass, report, root); });
      } else {
        RunStep(pass, report, root);
      }
    } catch (...) {
      if (options_.on_failure) options_.on_failure(pass, input);
      throw;
    }
    if ((report.changed || !report.refused.empty()) && !pass.is_pipeline()) Dump(report, root);
    if (options_.on_pass) options_.on_pass(report, Finished(root));
    reports_[position] = std::move(report);
    return position;
  }

  void RunStep(const AnyPass& pass, PassReport& report, ObjectRef& root) {
    detail::Blaming("pass", pass.name(), [&] {
      const auto start = std::chrono::steady_clock::now();
      root = Run(pass, root, report);
      report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      if (options_.verify && report.changed) VerifyResult(report, Finished(root));
    });
  }

  void VerifyResult(const PassReport& report, const ObjectRef& root) {
    try {
      Verify(root);
    } catch (const Error&) {
      try {
        Dump(report, root);
        if (options_.on_invalid) options_.on_invalid(report, root);
      } catch (const Error&) {
        // It is too broken to print, and the first error says why.
      }
      throw;
    }
  }

  void Dump(const PassReport& report, const ObjectRef& root) {
    if (options_.dump == nullptr) return;
    *options_.dump << "// after " << Printable(report.name) << '\n';
    for (const auto& [rule, count] : report.refused) {
      *options_.dump << "// declined for effects or scopes: " << Printable(rule) << " (" << count << ")\n";
    }
    *options_.dump << Text(Finished(root)) << '\n';
  }

  /// A round changes nothing if it ends with an equal graph, though its passes may undo each other.
  void RunPipeline(const AnyPass& pipeline, PassReport& report, ObjectRef& root) {
    for (std::size_t round = 1;; ++round) {
      const ObjectRef before = pipeline.max_rounds() != 0 ? root : nullptr;
      std::vector<std::string> changers;
      for (const AnyPass& part : pipeline.parts()) {
        const std::size_t position = Enter(part, report.depth + 1, root);
        Include(reports_[position], report);
        if (reports_[position].changed) changers.push_back(part.name());
      }
      if (pipeline.max_rounds() == 0 || changers.empty() || StructuralEqual(before, root)) return;
      if (round == pipeline.max_rounds()) return Include({{{}, false, changers}}, report);
    }
  }

  static void Include(const PassReport& part, PassReport& whole) {
    for (const auto& [rule, count] : part.fired) whole.fired[rule] += count;
    for (const auto& [rule, count] : part.refused) whole.refused[rule] += count;
    for (const std::string& name : part.unsettled) {
      if (std::ranges::find(whole.unsettled, name) == whole.unsettled.end()) whole.unsettled.push_back(name);
    }
    whole.converged = whole.converged && part.converged;
    whole.changed = whole.changed || part.changed;
    whole.seconds += part.seconds;
  }

  const TypeInfo* type_;
  BasicPassOptions<Object> options_;
  std::vector<PassReport> reports_;
};

/// A table with a line for each pass, indented under its pipeline. The runs of one name in one pipeline are added up.
[[nodiscard]] inline std::string FormatTiming(const std::vector<PassReport>& reports) {
  struct Line {
    std::vector<std::string> path;
    double seconds = 0;
    std::size_t runs = 0;
  };
  std::vector<Line> lines;
  std::vector<std::string> path;
  double total = 0;
  for (const PassReport& report : reports) {
    path.resize(report.depth);
    path.push_back(report.name);
    auto line = std::ranges::find(lines, path, &Line::path);
    if (line == lines.end()) line = lines.insert(line, {path});
    line->seconds += report.seconds;
    ++line->runs;
    total += report.depth == 0 ? report.seconds : 0;
  }
  lines.push_back({{"total"}, total, 1});
  std::string text = "   seconds   share  runs  pass\n";
  for (const Line& line : lines) {
    std::string figures(64, ' ');
    figures.resize(std::snprintf(figures.data(), figures.size(), "%10.4f  %5.1f%%  %4zu  ", line.seconds,
                                 total > 0 ? 100 * line.seconds / total : 0, line.runs));
    text += StrCat(figures, std::string(2 * (line.path.size() - 1), ' '), Printable(line.path.back()), '\n');
  }
  return text;
}

}  // namespace reflir
