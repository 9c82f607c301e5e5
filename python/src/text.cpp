// Printing and parsing any IR.
#include <reflir/impl/tensor/formats/own_files.hpp>
#include <reflir/text.hpp>

#include "diagnostics.hpp"

namespace reflir::python {
namespace {

const Binder kTextBinder([](nb::module_& m) {
  m.def(
      "to_text",
      [](const ObjectRef& root, const String& key, bool keep_sharing, bool keep_names, bool header, const Any& spans,
         std::size_t max_elements, std::size_t width) {
        return String(ToText(root, GetTypeInfo(key),
                             {keep_sharing, keep_names, header, spans.cast<WrittenSpans>(), max_elements, width}));
      },
      nb::arg("root").none(), nb::arg("key"), nb::arg("keep_sharing"), nb::arg("keep_names"), nb::arg("header"),
      nb::arg("spans"), nb::arg("max_elements"), nb::arg("width"), ReleaseGil());
  m.def(
      "parse_text",
      [](const String& text, const String& key, const String& source, const Map<String, ObjectRef>& variables,
         bool skip_unknown, const Map<String, std::uint32_t>& ancestor_versions) {
        return detail::LoadWithinLimits([&](LoadOptions load) {
          load.skip_unknown_fields = skip_unknown;
          load.ancestor_versions = &ancestor_versions;
          return ParseText(text, GetTypeInfo(key), {source, variables, load});
        });
      },
      ReleaseGil());
  m.def(
      "parse_with_recovery",
      [](const String& text, const String& key, const String& source, const Map<String, ObjectRef>& variables) {
        return detail::LoadWithinLimits([&](const LoadOptions& load) {
          const auto [root, errors] = ParseWithRecovery(text, GetTypeInfo(key), {source, variables, load});
          return Array<Any>{root, Packed(errors)};
        });
      },
      ReleaseGil());
  m.def(
      "format_text",
      [](const String& text, const String& key, const String& source, std::size_t width) {
        return detail::LoadWithinLimits([&](const LoadOptions& load) {
          return String(FormatText(text, GetTypeInfo(key), {width, {source, {}, load}}));
        });
      },
      ReleaseGil());
  m.def("root_key_of_text", [](const String& text) { return String(detail::RootTypeOf(text).key); });
});

}  // namespace
}  // namespace reflir::python
