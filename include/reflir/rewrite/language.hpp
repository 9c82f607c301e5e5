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

/// A set of node types, given by its difference from another. It only describes; Diagnose and Lower check graphs
/// against it. It looks up no type until then, so it can be a constant at namespace scope.
///
///     const Language kSource = Language::Of<Expr>();
///     const Language kClosed = kSource.Named("closed").Without<Lambda>().With<closed::Closure>();
class Language {
 public:
  /// The types whose keys are like this one's up to the last dot: with "ml.Expr", "ml.Add" but not "ml.typed.Add".
  template <class T>
  [[nodiscard]] static Language Of() {
    return Language(TypeInfoOf<T>());
  }
  REFLIR_API explicit Language(const TypeInfo& member);

  /// A copy that messages call by this name.
  REFLIR_API [[nodiscard]] Language Named(std::string name) const;

  /// A copy that also has these types and their subtypes.
  template <class... Types>
  [[nodiscard]] Language With() const {
    return Changed({Change::kWith, {&TypeInfoOf<Types>()...}});
  }
  /// A copy that lacks these types and their subtypes.
  template <class... Types>
  [[nodiscard]] Language Without() const {
    return Changed({Change::kWithout, {&TypeInfoOf<Types>()...}});
  }
  /// A copy in which these fields of an Owner hold only these types, as in `Only<Add, Var, Num>("a, b")`.
  template <class Owner, class... Types>
  [[nodiscard]] Language Only(std::string fields) const {
    return Changed({Change::kOnly, {&TypeInfoOf<Types>()...}, &TypeInfoOf<Owner>(), std::move(fields)});
  }

  /// One call of With, Without or Only. A later one overrides an earlier.
  struct Change {
    /// Which of the three.
    enum Kind : std::uint8_t { kWith, kWithout, kOnly };
    Kind kind;
    std::vector<const TypeInfo*> types;
    const TypeInfo* owner = nullptr;
    std::string fields{};
  };
  /// The same for types that are known only at run time.
  REFLIR_API [[nodiscard]] Language Changed(Change change) const;

  /// What it was made from. The prefix ends with its dot.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view prefix() const { return prefix_; }
  [[nodiscard]] const std::vector<Change>& changes() const { return changes_; }

  /// Whether the type is one of its own.
  REFLIR_API [[nodiscard]] bool Has(const TypeInfo& type) const;
  /// Also true for a type from elsewhere that derives from none of its own, such as a span.
  REFLIR_API [[nodiscard]] bool Allows(const TypeInfo& type) const;

  /// An error for each node that it does not allow, and for each that is in a field which Only forbids it.
  REFLIR_API [[nodiscard]] std::vector<Diagnostic> Diagnose(const ObjectRef& root) const;

 private:
  /// The last With or Without that covers it, or null.
  REFLIR_API [[nodiscard]] const Change* ChangeOf(const TypeInfo& type) const;

  std::string_view prefix_;
  std::string name_;
  std::vector<Change> changes_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/language.ipp>
#endif
