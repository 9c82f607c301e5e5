// A field's options as an annotation on its member, where the compiler has the reflection of C++26.
#pragma once

#include <reflir/reflect/field.hpp>

#ifdef REFLIR_HAS_REFLECTION

#include <meta>
#include <optional>

namespace reflir {
namespace detail {

/// FieldOptions in a form that can be a template argument, as an annotation must.
struct Annotation {
  bool ignored, definition, required, optional, has_min, has_max;
  double min, max;
  const char *alias, *doc, *scope;
  Reach reach;
  bool keyword_only, carry_over, together, symbol;
  const RegionKind* region;
  bool label, terminator, successor;
  const char *arguments, *stands_for;

  [[nodiscard]] consteval FieldOptions options() const {
    const auto bound = [](bool given, double value) { return given ? std::optional(value) : std::nullopt; };
    return {ignored,   definition, required, optional, bound(has_min, min), bound(has_max, max),
            alias,     doc,        scope,    reach,    keyword_only,        carry_over,
            together,  symbol,     region,   label,    terminator,          successor,
            arguments, stands_for};
  }
};

}  // namespace detail

/// Attaches options to a member of a plain struct:
///
///     [[=reflir::Annotate({.ignored = true})]] Span span;
consteval detail::Annotation Annotate(const FieldOptions& options) {
  // The structured binding stops compiling if FieldOptions gains a member, so a new option cannot be forgotten here.
  const auto& [ignored, definition, required, optional, min, max, alias, doc, scope, reach, keyword_only, carry_over,
               together, symbol, region, label, terminator, successor, arguments, stands_for] = options;
  return {ignored,
          definition,
          required,
          optional,
          min.has_value(),
          max.has_value(),
          min.value_or(0),
          max.value_or(0),
          std::define_static_string(alias),
          std::define_static_string(doc),
          std::define_static_string(scope),
          reach,
          keyword_only,
          carry_over,
          together,
          symbol,
          region,
          label,
          terminator,
          successor,
          std::define_static_string(arguments),
          std::define_static_string(stands_for)};
}

}  // namespace reflir

#endif
