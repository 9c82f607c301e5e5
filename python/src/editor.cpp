// Document, whose answers go to reflir.editor as tuples.
#include <reflir/impl/tensor/formats/own_files.hpp>
#include <reflir/text/document.hpp>

#include "diagnostics.hpp"

namespace reflir::python {
namespace {

nb::object Text(std::string_view text) { return ToPython(String(text)); }

nb::tuple Tuple(const TextRange& range) {
  return nb::make_tuple(range.start.line, range.start.column, range.end.line, range.end.column);
}
nb::tuple Tuple(const Document::Token& token) {
  return nb::make_tuple(Tuple(token.range), static_cast<int>(token.kind), token.is_definition);
}
nb::tuple Tuple(const Document::Completion& one) {
  return nb::make_tuple(Text(one.label), static_cast<int>(one.kind), Tuple(one.range));
}
nb::tuple Tuple(const Document::Hover& hover) {
  return nb::make_tuple(Tuple(hover.range), Text(hover.code), Text(hover.text));
}
nb::tuple Tuple(const Document::Symbol& one) {
  return nb::make_tuple(Text(one.name), Text(one.type_key), Tuple(one.range), Tuple(one.name_range), one.depth,
                        one.has_body);
}
nb::tuple Tuple(const Document::Problem& problem);

template <class T>
nb::object Converted(const std::vector<T>& all) {
  nb::list list;
  for (const T& one : all) list.append(Tuple(one));
  return std::move(list);
}
template <class T>
nb::object Converted(const std::optional<T>& one) {
  return one ? nb::object(Tuple(*one)) : nb::none();
}

nb::tuple Tuple(const Document::Problem& problem) {
  return nb::make_tuple(ToPython(Packed({problem.diagnostic})[0]), Tuple(problem.range), Converted(problem.notes));
}

template <class Method, class... Args>
nb::object Answer(Document& document, Method method, const Args&... args) {
  return Converted([&] {
    const WithoutGil released;
    return (document.*method)(args...);
  }());
}

template <auto kMethod>
nb::object OfWhole(Document& document) {
  return Answer(document, kMethod);
}
template <auto kMethod>
nb::object AtPlace(Document& document, std::uint32_t line, std::uint32_t column) {
  return Answer(document, kMethod, TextPosition{line, column});
}

const Binder kEditorBinder([](nb::module_& m) {
  nb::class_<Document>(m, "Document")
      .def(
          "__init__",
          [](Document* self, const String& text, const String& key, const String& source, const Any& columns,
             bool allow_free_variables, bool only_scopes) {
            detail::LoadWithinLimits([&](const LoadOptions& load) {
              new (self) Document(std::string(text), GetTypeInfo(key),
                                  {columns.cast<Columns>(), {source, {}, load}, {allow_free_variables, only_scopes}});
            });
          },
          ReleaseGil())
      .def("root", [](Document& self) { return ToPython(self.root()); })
      .def("range", [](Document& self) { return Tuple(self.range()); })
      .def("problems", &OfWhole<&Document::Problems>)
      .def("outline", &OfWhole<&Document::Outline>)
      .def("tokens", &OfWhole<&Document::Tokens>)
      .def("definition_at", &AtPlace<&Document::DefinitionAt>)
      .def("references_at", &AtPlace<&Document::ReferencesAt>)
      .def("complete", &AtPlace<&Document::Complete>)
      .def("hover_at", &AtPlace<&Document::HoverAt>)
      .def("rename", [](Document& self, std::uint32_t line, std::uint32_t column, const String& name) {
        return Answer(self, &Document::Rename, TextPosition{line, column}, std::string_view(name));
      });
});

}  // namespace
}  // namespace reflir::python
