// Defines what <reflir/pass/runner.hpp> declares.
//
// Enter runs one pass of any kind, and does what all kinds share: the report, the dump and the callbacks. A pipeline
// enters its parts, and a FixedPoint repeats them. RunStep runs a single step or a ForEach, and verifies the result. A
// pass reserves its report before it runs, so `FixedPoint("clean", {a, b})`, in which only the first run of `a` changes
// anything, gives the reports clean, a, b, a, b.
//
// When a pass changes the root's type, a runner for the new type is made and kept in `next_`. The first runner still
// drives the passes and keeps the reports, but calls the virtual functions of Current().
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <ostream>
#include <reflir/analysis/diagnose.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/pass/parallel.hpp>
#include <reflir/impl/rules/blame.hpp>
#include <reflir/impl/rules/deep_call.hpp>
#include <reflir/impl/structure/outermost.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/pass/any_pass.hpp>
#include <reflir/pass/runner.hpp>
#include <reflir/text/print.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_ENGINE PassRunner::PassRunner(const TypeInfo& type, BasicPassOptions<Object> options)
    : type_(&type),
      options_(std::move(options)),
      run_(&PassRunner::PlainRun),
      verify_(&PassRunner::PlainVerify),
      text_(&PassRunner::PlainText) {}

REFLIR_ENGINE BasicPassResult<Object> PassRunner::operator()(const ObjectRef& input, std::span<const AnyPass> passes) {
  if (!input.defined()) detail::ThrowNull(type_->key);
  detail::CheckOrder(type_, passes);
  next_ = nullptr;
  ObjectRef root = Begin(input);
  for (const AnyPass& pass : passes) Enter(pass, 0, root);
  return {Current().Finished(root), std::move(reports_)};
}

REFLIR_ENGINE ObjectRef PassRunner::PlainRun(const AnyPass& pass, const ObjectRef& root, PassReport& report) {
  Diagnostics diagnostics;
  diagnostics.Focus(root, SpanOf(root));
  Rewritten<ObjectRef> result = pass.step()(root, diagnostics);
  report.warnings = diagnostics.Take();
  if (detail::HasError(report.warnings)) throw DiagnosticError(report.warnings);
  const TypeInfo& wanted = pass.gives().type != nullptr ? *pass.gives().type : *type_;
  if (!result.root.defined()) throw ValueError("it returned no ", wanted.key);
  if (!result.root->GetTypeInfo().IsSubtypeOf(wanted)) detail::ThrowWrongNode(wanted.key, result.root.get());
  static_cast<RewriteReport&>(report) = result;
  report.changed = !result.root.same_as(root);
  return std::move(result.root);
}

REFLIR_ENGINE void PassRunner::PlainVerify(const ObjectRef& root) const {
  if (std::vector<Diagnostic> found = Diagnose(root, options_.diagnose); detail::HasError(found)) {
    throw DiagnosticError(std::move(found));
  }
}

REFLIR_ENGINE std::string PassRunner::PlainText(const ObjectRef& root) const { return ToText(root, *type_); }

REFLIR_ENGINE std::size_t PassRunner::Enter(const AnyPass& pass, std::size_t depth, ObjectRef& root) {
  detail::CheckInterrupt();
  const std::size_t position = reports_.size();
  PassReport report;
  report.name = pass.name();
  report.depth = depth;
  report.is_pipeline = pass.is_pipeline();
  reports_.push_back(report);
  const ObjectRef input = options_.on_failure ? Current().Finished(root) : nullptr;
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
  if (options_.on_pass) options_.on_pass(report, Current().Finished(root));
  reports_[position] = std::move(report);
  return position;
}

REFLIR_ENGINE void PassRunner::RunStep(const AnyPass& pass, PassReport& report, ObjectRef& root) {
  detail::Blaming("pass", pass.name(), [&] {
    const auto start = std::chrono::steady_clock::now();
    const TypeInfo* gives = pass.gives().type;
    if (gives != nullptr && !root->GetTypeInfo().IsSubtypeOf(*pass.takes()))
      detail::ThrowWrongNode(pass.takes()->key, root.get());
    const bool converts =
        gives != nullptr && (gives->hash() != pass.takes()->hash() || !gives->IsSubtypeOf(current().type()));
    if (pass.each() != nullptr) {
      root = RunForEach(pass, Current().Finished(root), report);
    } else if (converts) {
      root = PlainRun(pass, Current().Finished(root), report);
      // The new runner is made without `verify`, since the result is verified below, where a faulty one is also dumped.
      next_ = detail::NewRunner(pass.gives(), {false, options_.diagnose});
      root = next_->Begin(root);
      next_->options_.verify = options_.verify;
    } else {
      root = Current().Run(pass, root, report);
    }
    report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (options_.verify && report.changed) VerifyResult(report, Current().Finished(root));
  });
}

REFLIR_ENGINE ObjectRef PassRunner::RunForEach(const AnyPass& pass, const ObjectRef& root, PassReport& report) {
  const std::vector<ObjectRef> before =
      detail::Outermost(root, [&](const ObjectRef& node) { return node->GetTypeInfo().IsSubtypeOf(*pass.each()); });
  // Inside a FixedPoint, the parts that this ForEach left unchanged in the last round are skipped.
  auto* known = detail::FindIf(settled_, [&](const auto& one) { return one.first.same_as(pass); });
  std::vector<ObjectRef>& settled = (known != nullptr ? *known : settled_.emplace_back(pass, 0)).second;
  if (open_fixed_points_ == 0) settled.clear();
  detail::Lazily<detail::PointerMap<bool>, Late> skipped;
  for (const ObjectRef& part : settled) skipped[part.get()] = true;
  BasicPassOptions<Object> options{options_.verify, options_.diagnose};
  options.diagnose.allow_free_variables = true;
  std::vector<ObjectRef> after = before;
  std::vector<std::vector<PassReport>> reports(before.size());
  detail::RunInParallel<Late>(before.size(), pass.threads(), [&](std::size_t i) {
    if (skipped.Find(before[i].get()) != nullptr) return;
    PassRunner inner(*pass.each(), options);
    for (const AnyPass& part : pass.parts()) detail::DeepCall([&] { inner.Enter(part, report.depth + 1, after[i]); });
    after[i] = inner.Current().Finished(after[i]);
    reports[i] = std::move(inner.reports_);
  });
  settled.clear();
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (open_fixed_points_ != 0 && after[i] == before[i]) settled.push_back(after[i]);
    for (PassReport& one : reports[i]) {
      if (one.depth == report.depth + 1) Include(one, report);
      for (Diagnostic& warning : detail::Exchange(one.warnings, {})) report.warnings.push_back(std::move(warning));
      reports_.push_back(std::move(one));
    }
  }
  report.changed = after != before;
  return detail::WithOutermost(root, before, after);
}

REFLIR_ENGINE void PassRunner::VerifyResult(const PassReport& report, const ObjectRef& root) {
  try {
    Current().Verify(root);
  } catch (const Error&) {
    try {
      Dump(report, root);
      if (options_.on_invalid) options_.on_invalid(report, root);
    } catch (const Error&) {
      // The result is too broken to print, and the first error says why.
    }
    throw;
  }
}

REFLIR_ENGINE void PassRunner::Dump(const PassReport& report, const ObjectRef& root) {
  if (options_.dump == nullptr) return;
  *options_.dump << "// after " << Printable(report.name) << '\n';
  for (const auto& [rule, count] : report.refused) {
    *options_.dump << "// declined for effects or scopes: " << Printable(rule) << " (" << count << ")\n";
  }
  *options_.dump << Current().Text(Current().Finished(root)) << '\n';
}

REFLIR_ENGINE void PassRunner::RunPipeline(const AnyPass& pipeline, PassReport& report, ObjectRef& root) {
  const std::size_t outer = open_fixed_points_;
  for (std::size_t round = 1;; ++round) {
    open_fixed_points_ = outer + (pipeline.max_rounds() != 0 ? 1 : 0);
    const ObjectRef before = pipeline.max_rounds() != 0 ? root : nullptr;
    detail::LateVector<std::string, Late> changers;
    for (const AnyPass& part : pipeline.parts()) {
      const std::size_t position = Enter(part, report.depth + 1, root);
      Include(reports_[position], report);
      if (reports_[position].changed) changers.push_back(part.name());
    }
    open_fixed_points_ = outer;
    if (pipeline.max_rounds() == 0 || changers.empty() || StructuralEqual(before, root)) return;
    if (round == pipeline.max_rounds()) return Include({{{}, false, changers}}, report);
  }
}

REFLIR_ENGINE void PassRunner::Include(const PassReport& part, PassReport& whole) {
  for (const auto& [rule, count] : part.fired) whole.fired[rule] += count;
  for (const auto& [rule, count] : part.refused) whole.refused[rule] += count;
  for (const std::string& name : part.unsettled) {
    if (!detail::Contains(whole.unsettled, name)) whole.unsettled.push_back(name);
  }
  whole.converged = whole.converged && part.converged;
  whole.changed = whole.changed || part.changed;
  whole.seconds += part.seconds;
}

REFLIR_ENGINE detail::Box<PassRunner> detail::NewRunner(const RootType& root, BasicPassOptions<Object> options) {
  return Box<PassRunner>(root.new_runner != nullptr ? root.new_runner(*root.type, std::move(options))
                                                    : new Lazily<PassRunner, Late>(*root.type, std::move(options)));
}

REFLIR_ENGINE std::string FormatTiming(const std::vector<PassReport>& reports) {
  struct Line {
    std::vector<std::string> path;
    double seconds = 0;
    std::size_t runs = 0;
  };
  detail::LeanVector<Line> lines;
  detail::LateVector<std::string, Late> path;
  double total = 0;
  for (const PassReport& report : reports) {
    path.resize(report.depth);
    path.push_back(report.name);
    Line* line = detail::FindIf(lines, [&](const Line& known) { return known.path == path; });
    if (line == nullptr) line = &lines.push_back({path});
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
