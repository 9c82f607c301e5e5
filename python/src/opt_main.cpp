// OptMain for a language that Python declares.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <reflir/pass/opt_main.hpp>
#include <reflir/transform.hpp>
#include <sstream>

#include "diagnostics.hpp"
#include "rules.hpp"

namespace reflir::python {
namespace {

std::string BytesOf(nb::handle bytes) {
  const auto own = nb::cast<nb::bytes>(bytes);
  return {own.c_str(), own.size()};
}

/// Gets all its bytes from a Python function, when the first is read.
class LateInput final : public std::stringbuf {
 public:
  explicit LateInput(nb::handle read) : read_(read) {}

 private:
  int_type underflow() override {
    if (!std::exchange(has_read_, true)) str(read_.Then(&BytesOf));
    return std::stringbuf::underflow();
  }

  Callback read_;
  bool has_read_ = false;
};

/// `streams` has a function that reads the input, and one that takes the output and the errors.
int RunOpt(const String& key, const Array<String>& given, const std::vector<AnyPass>& passes, bool allow_free_variables,
           std::size_t width, nb::handle read, nb::handle write, const nb::tuple& streams) {
  LateInput input(streams[0]);
  std::istream in(&input);
  std::ostringstream out, err;
  OptOptions options{{allow_free_variables}, {.width = width}, &in, &out, &err};
  if (!read.is_none()) {
    options.read = [read = Callback(read)](std::string_view text, const ParseOptions& parse) {
      return read.With([&](nb::handle function) {
        const nb::tuple arguments = nb::make_tuple(nb::bytes(text.data(), text.size()), parse.source);
        return NodeOrErrors(FromPython(CallPython(function, arguments)));
      });
    };
  }
  if (!write.is_none()) {
    options.write = [write = Callback(write)](const ObjectRef& root) {
      return write.Then([](nb::handle bytes) { return bytes.is_none() ? std::nullopt : std::optional(BytesOf(bytes)); },
                        root);
    };
  }
  const auto words = Any(given).cast<std::vector<std::string>>();
  std::vector<const char*> argv;
  argv.reserve(words.size());
  for (const std::string& word : words) argv.push_back(word.c_str());
  const auto flush = [&] {
    const auto bytes = [](std::string_view text) { return nb::bytes(text.data(), text.size()); };
    CallPython(streams[1], nb::make_tuple(bytes(out.view()), bytes(err.view())));
  };
  int code = 0;
  try {
    const WithoutGil release;
    code =
        detail::RunOptTool(RootTypeOf(GetTypeInfo(key)), static_cast<int>(argv.size()), argv.data(), passes, options);
  } catch (const Raised&) {
    flush();
    throw;
  }
  flush();
  return code;
}

const Binder kOptBinder([](nb::module_& m) {
  m.def("opt_main", &RunOpt, nb::arg("key"), nb::arg("words"), nb::arg("passes"), nb::arg("allow_free_variables"),
        nb::arg("width"), nb::arg("read").none(), nb::arg("write").none(), nb::arg("streams"));
});

}  // namespace
}  // namespace reflir::python
