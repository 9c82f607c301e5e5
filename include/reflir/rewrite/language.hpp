// Saying which types may appear at one stage of a compiler.
#pragma once

#include <cstdint>
#include <reflir/algo/walk.hpp>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// A set of node types, given by its difference from another set. A Language only describes: its Diagnose and Lower
/// check graphs against it. No type is looked up until then, so a Language can be a constant at namespace scope.
///
///     const Language kSource = Language::Of<Expr>();
///     const Language kClosed = kSource.Named("closed").Without<Lambda>().With<closed::Closure>();
class Language {
 public:
  /// Returns the language of the types whose keys equal T's up to the last dot. For "ml.Expr" it has "ml.Add", but not
  /// "ml.typed.Add".
  template <class T>
  [[nodiscard]] static Language Of() {
    return Language(TypeInfoOf<T>());
  }
  REFLIR_API explicit Language(const TypeInfo& member);

  /// Returns a copy that messages call by this name.
  REFLIR_API [[nodiscard]] Language Named(std::string name) const;

  /// Returns a copy that also has these types and their subtypes.
  template <class... Types>
  [[nodiscard]] Language With() const {
    return Changed({Change::kWith, {&TypeInfoOf<Types>()...}});
  }
  /// Returns a copy that lacks these types and their subtypes.
  template <class... Types>
  [[nodiscard]] Language Without() const {
    return Changed({Change::kWithout, {&TypeInfoOf<Types>()...}});
  }
  /// Returns a copy in which these fields of an Owner may hold only these types, as in `Only<Add, Var, Num>("a, b")`.
  template <class Owner, class... Types>
  [[nodiscard]] Language Only(std::string fields) const {
    return Changed({Change::kOnly, {&TypeInfoOf<Types>()...}, &TypeInfoOf<Owner>(), std::move(fields)});
  }

  /// One call of With, Without or Only. A later one overrides an earlier.
  struct Change {
    /// Which of the three functions was called.
    enum Kind : std::uint8_t { kWith, kWithout, kOnly };
    Kind kind;
    std::vector<const TypeInfo*> types;
    const TypeInfo* owner = nullptr;
    std::string fields{};
  };
  /// Does what With, Without or Only does, for types that are known only at run time.
  REFLIR_API [[nodiscard]] Language Changed(Change change) const;

  /// The parts that the language was made from. The prefix includes its final dot.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view prefix() const { return prefix_; }
  [[nodiscard]] const std::vector<Change>& changes() const { return changes_; }

  /// Whether the type belongs to the language.
  REFLIR_API [[nodiscard]] bool Has(const TypeInfo& type) const;
  /// Whether a graph of the language may contain the type. That is true for the language's own types, and for outside
  /// types such as spans, provided that they derive from none of its own and Without has not removed them.
  REFLIR_API [[nodiscard]] bool Allows(const TypeInfo& type) const;

  /// Returns an error for each node whose type is not allowed, and for each node in a field that Only closes to its
  /// type.
  REFLIR_API [[nodiscard]] std::vector<Diagnostic> Diagnose(const ObjectRef& root) const;

 private:
  /// Returns the last With or Without that covers the type, or null.
  REFLIR_API [[nodiscard]] const Change* ChangeOf(const TypeInfo& type) const;

  std::string_view prefix_;
  std::string name_;
  std::vector<Change> changes_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/language.ipp>
#endif
