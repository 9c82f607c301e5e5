// Parsing the command line of an `opt` tool. opt_main.ipp describes the tool.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/pass/any_pass.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail {

struct OptFlags {
  std::optional<std::string> input;
  std::string output = "-";
  std::vector<AnyPass> passes;
  bool help = false;
  bool verify_each = true;
  bool print_after_all = false;
  bool timing = false;
  bool split_input_file = false;
  bool verify_diagnostics = false;
  std::string split_marker{};  ///< Empty for the default, a comment with `-----`.
  bool only_expected = false;
  bool format = false;
  bool only_checks = false;  ///< Set by `--format=check`.
};

struct OptSwitch {
  std::string_view name;
  bool OptFlags::*value;
  std::string_view help;
};

inline constexpr std::array kOptSwitches{
    OptSwitch{"help", &OptFlags::help, "Show this text"},
    OptSwitch{"format", &OptFlags::format,
              "Print the input laid out anew, with its comments; =check only says whether it is so already"},
    OptSwitch{"verify-each", &OptFlags::verify_each, "Check the result of each pass; on unless given as =false"},
    OptSwitch{"print-after-all", &OptFlags::print_after_all, "Print the result of each pass to standard error"},
    OptSwitch{"timing", &OptFlags::timing, "Print the time of each pass to standard error"},
    OptSwitch{"split-input-file", &OptFlags::split_input_file,
              "Take each part between comment lines of ----- by itself; =MARKER names another line"},
    OptSwitch{"verify-diagnostics", &OptFlags::verify_diagnostics,
              "Succeed if the diagnostics are those of comments such as // expected-error {{text}}; "
              "=only-expected allows others"},
};

/// Replaces underscores by dashes, since a flag may be spelt with either.
inline std::string WithDashes(std::string_view name) {
  std::string flag(name);
  for (char& c : flag) c = c == '_' ? '-' : c;
  return flag;
}

/// The passes that can be named on the command line: those that the tool lists, and those inside its pipelines whose
/// names are still free.
REFLIR_LAZY
class PassFlags {
 public:
  /// Throws a ValueError if two of the tool's own passes have the same flag, or if one has the flag of an option.
  explicit PassFlags(std::span<const AnyPass> passes) {
    for (const AnyPass& pass : passes) {
      const AnyPass* known = Find(pass.name());
      // A tool's own pass may be called "format", and then hides that option.
      if (pass.name() == "format" && known == nullptr) {
        all_.push_back(pass);
        known = &all_.back();
      }
      if (!Add(pass) && (known == nullptr || !known->same_as(pass))) {
        throw ValueError("the pass ", Quoted(pass.name()), " cannot have its name as a flag; give it another");
      }
    }
    for (std::size_t i = 0; i < all_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      const AnyPass pipeline = all_[i];
      for (const AnyPass& part : pipeline.parts()) {
        // A pass inside a ForEach is wrapped in a ForEach of its own, so that its flag runs it on the same nodes. When
        // the loop reaches such a wrapper around a pipeline, it wraps that pipeline's parts in turn.
        const TypeInfo* each = pipeline.each();
        const bool is_wrapped = each != nullptr && pipeline.parts().size() == 1 && part.name() == pipeline.name();
        for (const AnyPass& one : is_wrapped ? part.parts() : std::vector{part}) {
          if (is_wrapped && part.each() != nullptr) break;
          const AnyPass flag = each != nullptr ? AnyPass(one.name(), *each, {one}, {pipeline.threads()}) : one;
          Add(each != nullptr && pipeline.takes() != nullptr ? flag.Typed(*pipeline.takes(), pipeline.gives()) : flag);
        }
      }
    }
  }

  [[nodiscard]] const AnyPass* Find(std::string_view flag) const {
    const auto found =
        std::ranges::find(all_, WithDashes(flag), [](const AnyPass& one) { return WithDashes(one.name()); });
    return found != all_.end() ? &*found : nullptr;
  }

  /// Throws a ValueError for wrong usage.
  [[nodiscard]] OptFlags Parse(std::span<const std::string> words) const {
    OptFlags flags;
    bool are_files = false;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::string_view word = words[i];
      if (are_files || word.size() < 2 || word[0] != '-') {
        if (flags.input)
          throw ValueError("there may be one input, but ", Quoted(word), " follows ", Quoted(*flags.input));
        flags.input = word;
      } else if (word == "--") {
        are_files = true;
      } else if (const std::string_view flag = word.substr(word[1] == '-' ? 2 : 1); flag == "o") {
        if (++i == words.size()) throw ValueError("-o needs the name of a file");
        if (words[i].size() > 1 && words[i][0] == '-') {
          throw ValueError("-o needs the name of a file, but ", Quoted(words[i]), " is a flag; for a file write ",
                           Quoted("-o=" + words[i]));
        }
        flags.output = words[i];
      } else {
        Set(flag, flags);
      }
    }
    if (flags.format && !flags.passes.empty())
      throw ValueError("--format changes only white space, so it runs no pass");
    return flags;
  }

  [[nodiscard]] std::string Help(std::string_view tool, const TypeInfo& input) const {
    const auto line = [](std::string flag, std::string_view text) {
      if (!text.empty()) flag.resize(Max<std::size_t>(flag.size() + 2, 24), ' ');
      return StrCat("  ", Printable(flag), text, '\n');
    };
    std::string text =
        StrCat("usage: ", Printable(tool), " [options] [passes] [FILE]\n\n",
               "Reads FILE or standard input, runs the passes in the order given, and prints the result.\n",
               "The exit code is 1 for bad input and 2 for wrong usage.\n\noptions:\n",
               line("-o FILE", "Write the result to this file"));
    for (const OptSwitch& option : kOptSwitches) text += line(StrCat("--", option.name), option.help);
    text += "\npasses:\n";
    for (const AnyPass& pass : all_) {
      const std::string parts = StrJoin(pass.parts(), [](const AnyPass& part) { return Printable(part.name()); });
      const char* how = pass.max_rounds() != 0 ? ", until nothing changes" : "";
      std::string what = pass.is_pipeline() ? StrCat("Runs ", parts, how) : "";
      if (const TypeInfo* takes = pass.takes(); takes != nullptr && takes->hash() != pass.gives().type->hash()) {
        what = StrCat("From ", Printable(takes->key), " to ", Printable(pass.gives().type->key),
                      what.empty() ? "" : ". ", what);
      } else if (takes != nullptr && takes->hash() != input.hash()) {
        what = StrCat("On ", Printable(takes->key), what.empty() ? "" : ". ", what);
      }
      text += line("--" + WithDashes(pass.name()), what);
    }
    return text;
  }

 private:
  static const OptSwitch* FindSwitch(std::string_view name) {
    return FindIf(kOptSwitches, [&](const OptSwitch& option) { return option.name == name; });
  }

  /// Gives the pass a flag. Returns false if its name is taken, or cannot be a flag.
  bool Add(const AnyPass& pass) {
    const std::string flag = WithDashes(pass.name());
    const bool is_free = !flag.empty() && flag[0] != '-' && flag.find('=') == std::string::npos && flag != "o" &&
                         flag != "h" && Find(flag) == nullptr && FindSwitch(flag) == nullptr;
    if (is_free) all_.push_back(pass);
    return is_free;
  }

  static void SetSwitch(const OptSwitch& option, std::string_view value, OptFlags& flags) {
    const bool is_on = flags.*option.value = value != "false" && value != "0";
    const bool is_plain = !is_on || value == "true" || value == "1";
    if (option.value == &OptFlags::split_input_file) {
      flags.split_marker = is_plain ? "" : value;
    } else if (option.value == &OptFlags::verify_diagnostics) {
      flags.only_expected = value == "only-expected";
      if (!is_plain && !flags.only_expected && value != "all") {
        throw ValueError("--verify-diagnostics may be all, only-expected, true or false, but not ", Quoted(value));
      }
    } else if (option.value == &OptFlags::format) {
      flags.only_checks = value == "check";
      if (!is_plain && !flags.only_checks)
        throw ValueError("--format may be check, true or false, but not ", Quoted(value));
    } else if (!is_plain) {
      throw ValueError("--", option.name, " may be true or false, but not ", Quoted(value));
    }
  }

  void Set(std::string_view flag, OptFlags& flags) const {
    const std::size_t equals = flag.find('=');
    const std::string name = flag == "h" ? "help" : WithDashes(flag.substr(0, equals));
    const bool has_value = equals != std::string_view::npos;
    const std::string_view value = has_value ? flag.substr(equals + 1) : "true";
    if (const OptSwitch* option = Find(name) == nullptr ? FindSwitch(name) : nullptr) {
      SetSwitch(*option, value, flags);
    } else if (const AnyPass* pass = Find(name)) {
      if (has_value) throw ValueError("the pass ", Quoted(pass->name()), " takes no value");
      flags.passes.push_back(*pass);
    } else if (name == "o") {
      if (value.empty()) throw ValueError("-o needs the name of a file");
      flags.output = value;
    } else {
      LateVector<std::string_view, Late> names;
      names.reserve(kOptSwitches.size() + all_.size());
      for (const OptSwitch& known : kOptSwitches) names.push_back(known.name);
      for (const AnyPass& known : all_) names.push_back(known.name());
      throw ValueError("there is no option or pass ", Quoted(name), Suggestion(name, names));
    }
  }

  LateVector<AnyPass, Late> all_;
};

}  // namespace reflir::detail
