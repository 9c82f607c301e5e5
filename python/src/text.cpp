// Printing and parsing any IR.
#include <reflir/text.hpp>

#include "bindings.hpp"

namespace reflir::python {
namespace {

const Binder kTextBinder([](nb::module_& m) {
  m.def(
      "to_text",
      [](const ObjectRef& root, const String& key, bool keep_sharing, bool keep_names, bool header, const Any& spans,
         std::size_t max_elements) {
        return String(ToText(root, GetTypeInfo(key),
                             {keep_sharing, keep_names, header, spans.cast<WrittenSpans>(), max_elements}));
      },
      nb::arg("root").none(), nb::arg("key"), nb::arg("keep_sharing"), nb::arg("keep_names"), nb::arg("header"),
      nb::arg("spans"), nb::arg("max_elements"), ReleaseGil());
  m.def(
      "parse_text",
      [](const String& text, const String& key, const String& source, const Map<String, ObjectRef>& variables,
         bool skip_unknown) {
        return ParseText(text, GetTypeInfo(key), {source, variables, {skip_unknown}});
      },
      ReleaseGil());
});

}  // namespace
}  // namespace reflir::python
