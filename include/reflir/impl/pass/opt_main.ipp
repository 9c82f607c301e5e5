// Defines what <reflir/pass/opt_main.hpp> declares.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <optional>
#include <reflir/impl/io/text_source.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/pass/opt_flags.hpp>
#include <reflir/impl/pass/test_file.hpp>
#include <reflir/impl/text/vocabulary.hpp>
#include <reflir/pass/basic_pass.hpp>
#include <reflir/pass/opt_main.hpp>
#include <reflir/text/format.hpp>
#include <reflir/text/parse.hpp>
#include <reflir/text/recover.hpp>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace reflir::detail {

/// Quotes the text, if necessary, so that a POSIX shell reads it as one word.
REFLIR_LAZY std::string ShellWord(std::string_view word) {
  const auto is_plain = [](char c) { return IsAsciiWordChar(c) || std::string_view("./-+").find(c) < 4; };
  if (!word.empty() && AllOf(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
  return quoted + '\'';
}

/// One run of an `opt` tool. PassFlags parses the command line, and RunFile reads the input, which `--split-input-file`
/// cuts into parts. Each part is parsed, checked with Diagnose, run through the passes and printed. The diagnostics of
/// a part are collected in `found_`, and are either printed or compared with its `expected-` comments (see
/// test_file.hpp). The output is written once, at the end.
REFLIR_LAZY
class OptTool {
 public:
  OptTool(const RootType& root, const OptOptions& options)
      : root_(root), type_(root.type), options_(options), err_(*options.err) {}

  int Run(const LateVector<std::string, Late>& words, std::span<const AnyPass> passes) {
    command_ = words.empty() ? "opt" : words[0];
    const std::string tool = std::filesystem::path(command_).filename().string();
    int code = 2;
    try {
      flags_ = known_.emplace(passes).Parse(std::span(words).subspan(words.empty() ? 0 : 1));
      if (!flags_.help) CheckOrder(type_, flags_.passes);
      code = 1;
      if (flags_.help) {
        Write("-", known_->Help(tool, *type_));
        return 0;
      }
      return RunFile() ? 0 : 1;
    } catch (const std::exception& error) {
      err_ << Printable(tool) << ": error: " << Printable(error.what(), "\n") << '\n';
      if (code == 2) err_ << "Run it with --help for its options and passes.\n";
      return code;
    }
  }

 private:
  bool RunFile() {
    const bool is_piped = flags_.input.value_or("-") == "-";
    const std::string bytes =
        is_piped ? std::string(std::istreambuf_iterator(*options_.in), {}) : std::string(ReadFile(*flags_.input).bytes);
    // The user's own reader may accept bytes that are not text.
    is_raw_ = options_.read && !flags_.split_input_file;
    const TextSource source(is_raw_ && bytes.find('\0') != std::string::npos ? "" : std::string_view(bytes));
    bytes_ = bytes;
    name_ = is_piped ? "<stdin>" : *flags_.input;
    sources_.Set(name_, source.text());
    std::string output;
    bool is_good = true;
    const Lexicon* lexicon = text::Dialect::Of(*type_).lexicon();
    const bool has_lines = lexicon == nullptr || !lexicon->line_comment.empty() || lexicon->comment_start.empty();
    const std::string_view own = lexicon == nullptr ? "" : (has_lines ? lexicon->line_comment : lexicon->comment_start);
    const std::string_view comment = own.empty() ? "//" : own;
    const std::string usual = StrCat(comment, " -----", has_lines ? "" : StrCat(' ', lexicon->comment_end));
    const std::string_view marker = flags_.split_marker.empty() ? usual : flags_.split_marker;
    const LateVector<FilePart, Late> parts =
        PartsOf(source.text(), comment, flags_.split_input_file ? std::optional(marker) : std::nullopt);
    if (flags_.format) return Format(bytes, parts, marker);
    for (const FilePart& part : parts) {
      if (&part != parts.data()) output += usual + '\n';
      is_good = RunPart(part, output) && is_good;
    }
    if (flags_.timing) err_ << FormatTiming(reports_);
    if (is_good && lacks_part_ && OutputHolds(bytes)) {
      throw ValueError(Quoted(flags_.output), " is left as it was: it holds the input, of which a part has no result");
    }
    if (is_good || flags_.output == "-") Write(flags_.output, output);
    return is_good;
  }

  bool Format(std::string_view bytes, const LateVector<FilePart, Late>& parts, std::string_view marker) {
    std::string output;
    bool is_good = true;
    for (const FilePart& part : parts) {
      const std::string text = flags_.split_input_file ? part.Text() : std::string(bytes);
      FormatOptions options{.parse = {.source = name_, .first_line = static_cast<std::uint32_t>(part.first_line)}};
      if (options_.text.width != 0) options.width = options_.text.width;
      if (&part != parts.data()) output += StrCat(marker, '\n');
      try {
        const bool has_code = AnyOf(part.lines, [&](std::string_view line) { return HasCode(line, part.comment); });
        output += has_code || !flags_.split_input_file ? FormatText(text, *type_, options)
                                                       : text + (part.lines.empty() ? "" : "\n");
      } catch (const ParseError&) {
        for (const Diagnostic& error : ParseWithRecovery(text, *type_, options.parse).errors)
          err_ << FormatDiagnostic(error, sources_) << '\n';
        is_good = false;
      }
    }
    if (is_good && !flags_.only_checks) Write(flags_.output, output);
    if (!is_good || !flags_.only_checks || output == bytes) return is_good;
    const std::string_view same(bytes.begin(),
                                std::mismatch(bytes.begin(), bytes.end(), output.begin(), output.end()).first);
    const Span place = MakeSpan(name_, static_cast<std::int32_t>(std::count(same.begin(), same.end(), '\n')) + 1);
    err_ << FormatDiagnostic({Severity::kError, "--format would change this line", place}, sources_) << '\n';
    return false;
  }

  /// Whether the output file has the same contents as the input. Paths are not compared, since the input may have come
  /// from that file through a link or a pipe.
  [[nodiscard]] bool OutputHolds(std::string_view bytes) const {
    std::error_code none;
    return flags_.output != "-" && std::filesystem::file_size(flags_.output, none) == bytes.size() &&
           ReadFile(flags_.output).bytes == bytes;
  }

  void Write(const std::string& path, std::string_view text) const {
    if (path != "-") return WriteFile(path, text);
    if (!(*options_.out << text << std::flush)) throw IOError(0, "cannot write to standard output");
  }

  /// Appends the result of one part to `output`, and prints its diagnostics. Returns false if there is an error.
  bool RunPart(const FilePart& part, std::string& output) {
    found_.clear();
    failure_.reset();
    const bool has_code = !flags_.split_input_file ||
                          AnyOf(part.lines, [&](std::string_view line) { return HasCode(line, part.comment); });
    const std::size_t written = output.size();
    try {
      if (has_code) output += Transformed(part);
    } catch (const ParseError& error) {
      found_.push_back({Severity::kError, std::string(error.problem()), error.span()});
    } catch (const DiagnosticError& error) {
      found_.insert(found_.end(), error.diagnostics().begin(), error.diagnostics().end());
    } catch (const Error& error) {
      found_.push_back({Severity::kError, error.what(), failure_ ? SpanOf(failure_->input) : nullptr});
    }
    lacks_part_ = lacks_part_ || (has_code && output.size() == written);
    if (flags_.verify_diagnostics)
      found_ = ExpectedDiagnostics<Late>(part, name_, flags_.only_expected).Compare(found_);
    for (const Diagnostic& diagnostic : found_) err_ << FormatDiagnostic(diagnostic, sources_) << '\n';
    if (failure_ && HasError(found_)) PrintFailure();
    return !HasError(found_);
  }

  std::string Transformed(const FilePart& part) {
    const ParseOptions parse{.source = name_, .first_line = static_cast<std::uint32_t>(part.first_line)};
    const auto [root, errors] =
        options_.read ? Recovered<Object>{options_.read(is_raw_ ? std::string(bytes_) : part.Text(), parse), {}}
                      : ParseWithRecovery(part.Text(), *type_, parse);
    if (!errors.empty()) {
      found_ = errors;
      return "";
    }
    if (!root.defined()) ThrowNull(type_->key);
    if (!root->GetTypeInfo().IsSubtypeOf(*type_)) ThrowWrongNode(type_->key, root.get());
    found_ = Diagnose(root, options_.diagnose);
    if (HasError(found_)) return "";
    const auto on_pass = [&](const PassReport& report, const ObjectRef& result) { AfterPass(report, result); };
    const auto on_failure = [&](const AnyPass& pass, const ObjectRef& input) {
      const AnyPass* flag = known_->Find(pass.name());
      if (!failure_ && flag != nullptr && flag->same_as(pass)) failure_ = {pass, input};
    };
    const auto on_invalid = [&](const PassReport& report, const ObjectRef& result) { PrintAfter(report, result); };
    runner_ = NewRunner(root_, {flags_.verify_each, options_.diagnose, nullptr, on_pass, on_failure, on_invalid});
    const BasicPassResult<Object> result = (*runner_)(root, flags_.passes);
    reports_.insert(reports_.end(), result.reports.begin(), result.reports.end());
    if (std::optional<std::string> own = options_.write ? options_.write(result.root) : std::nullopt) return *own;
    return ToText(result.root, runner_->current().type(), options_.text) + '\n';
  }

  void AfterPass(const PassReport& report, const ObjectRef& root) {
    found_.insert(found_.end(), report.warnings.begin(), report.warnings.end());
    if (!report.converged && report.depth == 0) {
      const std::string names = StrJoin(report.unsettled, [](const std::string& name) { return Quoted(name); });
      const std::string message =
          StrCat("the pass ", Quoted(report.name), " stopped at its bound; still at work: ", names);
      found_.push_back({Severity::kWarning, message, SpanOf(root)});
    }
    PrintAfter(report, root);
  }

  void PrintAfter(const PassReport& report, const ObjectRef& root) {
    if (!flags_.print_after_all || report.is_pipeline) return;
    err_ << "// -----// IR Dump After " << Printable(report.name) << " //----- //\n"
         << runner_->current().Text(root) << "\n\n";
  }

  /// Prints the input of the pass that failed, if possible as a shell command that reproduces the failure.
  void PrintFailure() {
    const TypeInfo& own = failure_->input->GetTypeInfo();
    const std::string name = Quoted(failure_->pass.name());
    const std::string input = ToText(failure_->input, own.IsSubtypeOf(*type_) ? *type_ : own, options_.text);
    if (options_.read || !own.IsSubtypeOf(*type_)) {
      err_ << "note: the pass " << name << " failed on this input:\n" << input << '\n';
      return;
    }
    std::string end = "END";
    while (input.find(end) != std::string::npos) end += '_';
    err_ << "note: the pass " << name << " failed. This command repeats it, with its input:\n"
         << ShellWord(command_) << ' ' << ShellWord("--" + WithDashes(failure_->pass.name())) << " <<'" << end << "'\n"
         << input << '\n'
         << end << '\n';
  }

  /// The innermost pass that has failed and has a flag.
  struct Failure {
    AnyPass pass;
    ObjectRef input;
  };

  RootType root_;
  const TypeInfo* type_;
  const OptOptions& options_;
  std::ostream& err_;
  std::string command_;
  std::optional<PassFlags<Late>> known_;
  OptFlags flags_;
  String name_;
  Map<String, String> sources_;
  LateVector<PassReport, Late> reports_;
  bool lacks_part_ = false;  ///< Some part with code has given no output, as when its error was expected.
  /// The input file. With `is_raw_`, the user's reader gets these bytes unchanged.
  std::string_view bytes_;
  bool is_raw_ = false;
  // The state of the current part.
  Box<PassRunner> runner_;
  LateVector<Diagnostic, Late> found_;
  std::optional<Failure> failure_;
};

REFLIR_ENGINE int RunOptTool(const RootType& root, int argc, const char* const* argv, std::span<const AnyPass> passes,
                             const OptOptions& options) {
  return OptTool<Late>(root, options).Run({argv, argv + argc}, passes);
}

}  // namespace reflir::detail
