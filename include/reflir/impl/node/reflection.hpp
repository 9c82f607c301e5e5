// Checking a declaration at compile time, and turning it into the functions of a TypeInfo.
//
// REFLIR_DECLARE_NODE names `Reflection` as the type's policy. The core calls its Check to validate the declaration,
// and its Complete to fill in the TypeInfo (see TypeInfoHolder in lifetime.hpp). The concepts here detect the optional
// members that a type declares, such as Verify. "Own" in their names means that an inherited member does not count.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <reflir/core/ref.hpp>
#include <reflir/impl/node/make_checks.hpp>
#include <reflir/impl/node/stated.hpp>
#include <reflir/reflect/attr_visitor.hpp>
#include <reflir/reflect/field.hpp>
#include <string>
#include <type_traits>

namespace reflir::detail {

/// Builds the type's field table, for the first call of FieldsOf. See recorder.hpp.
REFLIR_API REFLIR_COLD const FieldTable& RecordFields(const TypeInfo& type);

/// Passes each field that a class's VisitAttrs visits on to a FieldRecorder.
class RecordingVisitor final : public AttrVisitor {
 public:
  explicit RecordingVisitor(FieldRecorder& recorder) : recorder_(&recorder) {}

  void VisitOther(const char* name, FieldRef field) override { VisitField(name, field, {}); }
  void VisitField(const char* name, FieldRef field, const FieldOptions& options) override {
    recorder_->Add(name, *field.type, field.address, options);
  }

 private:
  FieldRecorder* recorder_;
};

/// Runs VisitAttrs on this node, and throws a TypeError if it visits a member that it skipped when the table was
/// recorded.
REFLIR_API REFLIR_NOINLINE void CheckVisitAttrs(const Object& node);

REFLIR_API void ClearCaches(Object& node);

REFLIR_API REFLIR_COLD std::string FieldSignature(const TypeInfo& type);

REFLIR_API bool HasFieldAt(const Object& node, const void* address);

REFLIR_LOCAL inline constexpr ReflectionHooks kReflectionHooks{&ClearCaches, &FieldSignature, &HasFieldAt};

/// Deduces the class that declares a member from a pointer to that member.
template <class Owner, class Member>
std::type_identity<Owner> OwnerOf(Member Owner::*);

template <class T>
concept HasTemplateVisitAttrs =
    std::same_as<decltype(OwnerOf(&T::template VisitAttrs<AttrVisitor>)), std::type_identity<T>>;

template <class T>
concept HasOwnVisitAttrs =
    HasTemplateVisitAttrs<T> || std::same_as<decltype(&T::VisitAttrs), void (T::*)(AttrVisitor*)>;

/// A StructuralKey is not inherited, since the fields that a subtype adds would then go uncompared.
template <class T>
concept HasOwnStructuralKey = std::same_as<decltype(OwnerOf(&T::StructuralKey)), std::type_identity<T>>;

template <class Owner, class Result>
std::type_identity<Owner> VerifierOf(Result (Owner::*)(Diagnostics&) const);

template <class Owner, class Result>
void VerifierOf(Result (Owner::*)(Diagnostics&));

template <class T>
concept HasOwnVerify = std::same_as<decltype(VerifierOf(&T::Verify)), std::type_identity<T>>;

template <class T>
concept HasMutableVerify = std::is_void_v<decltype(VerifierOf(&T::Verify))>;

template <class T>
concept HasOwnIsPure = std::same_as<decltype(OwnerOf(&T::IsPure)), std::type_identity<T>> &&
                       std::is_convertible_v<decltype(&T::IsPure), bool (T::*)() const>;

template <class T>
concept HasStaticIsPure = std::is_convertible_v<decltype(&T::IsPure), bool (*)()>;

template <class T>
concept DeclaresEffects = std::same_as<decltype(OwnerOf(&T::EffectsOf)), std::type_identity<T>> ||
                          std::is_convertible_v<decltype(&T::EffectsOf), Effects (*)()>;

template <class T>
concept HasSyntax = std::same_as<decltype(&T::kSyntax), const Syntax*>;

template <class T>
concept HasLexicon = std::same_as<decltype(&T::kLexicon), const Lexicon*>;

/// Whether T declares a kSyntax itself. A class also inherits its parent's kSyntax, but that does not describe the
/// class.
template <class T>
consteval bool HasOwnSyntax() {
  if constexpr (HasSyntax<T> && (kIsClassNode<T> || HoldsItsParent<T>)&&HasSyntax<NodeOf<typename T::ReflirParent>>) {
    return &T::kSyntax != &NodeOf<typename T::ReflirParent>::kSyntax;
  } else {
    return HasSyntax<T>;
  }
}

/// Makes a protected default constructor callable, so that a prototype can be built.
template <class T>
struct WithPublicConstructor : T {};

template <class T>
using Prototype = std::conditional_t<kIsClassNode<T> && !std::is_final_v<T> && !DefaultConstructible<T>,
                                     WithPublicConstructor<T>, NodeOf<T>>;

/// The policy through which the core reaches reflection.
struct REFLIR_LOCAL Reflection {
  static constexpr bool kListed = true;

  template <class T>
  static consteval bool Check() {
    if constexpr (CheckMembers<T>() && HasOwnSyntax<T>()) {
      return decltype(T::kSyntax)::template ReflirCheck<T>();
    } else {
      return CheckMembers<T>();
    }
  }

  template <class T>
  static consteval bool CheckMembers() {
    if constexpr (HasMutableVerify<T>) {
      static_assert(kNever<T>, "reflir: Verify may not change its node; write void Verify(reflir::Diagnostics&) const");
      return false;
    } else if constexpr (!kIsClassNode<T>) {
      return kReadableStruct<T>;
    } else if constexpr (!HasOwnVisitAttrs<T>) {
      static_assert(kNever<T>,
                    "reflir: a class that derives from Object needs its own public "
                    "void VisitAttrs(reflir::AttrVisitor*), even an empty one");
      return false;
    } else if constexpr (!DefaultConstructible<Prototype<T>>) {
      static_assert(kNever<T>,
                    "reflir: fields are recorded from a default-constructed node; give this class a default "
                    "constructor, which may be protected, and no pure virtual function");
      return false;
    }
    return true;
  }

  /// Checks the arguments of Make<T>. See make_checks.hpp.
  template <class T, class... Args>
  static consteval bool CheckArguments() {
    if constexpr (kIsClassNode<T> || HoldsItsParent<T> || !std::is_aggregate_v<T> || sizeof...(Args) == 0) {
      return true;
    } else {
      return CheckMemberArguments<T, Args...>();
    }
  }

  /// A hash of the declaration, for CastKey::fingerprint.
  template <class T>
  static consteval std::uint64_t Fingerprint() {
    if constexpr (kIsClassNode<T>) {
      return kNameHash<T>;
    } else {
      return HashOfMembers<T>(MemberIndices<T>{});
    }
  }

  template <class T>
  REFLIR_COLD static void Describe(FieldRecorder& recorder) {
    // This variable exists for debuggers. They follow a node's TypeInfo to this function, and read the node's class
    // from the variable's type. LLDB would not find it if GCC split the function into a hot and a cold part.
    [[maybe_unused]] const NodeOf<T>* debugger_view = nullptr;
    if constexpr (kIsClassNode<T>) {
      auto* prototype = new Prototype<T>();
      recorder.Begin(Owned(prototype), prototype, sizeof *prototype, static_cast<const Object*>(prototype));
      RecordingVisitor visitor(recorder);
      Visit<T>(*prototype, visitor);
    } else {
      const auto& prototype = static_cast<const Node<T>&>(recorder.Begin(TypeInfoHolder<T>::info));
      recorder.AddMembers(Members<T>::kAll, static_cast<const T*>(&prototype));
    }
  }

  template <class T>
  static void Visit(const Object& node, AttrVisitor& visitor) {
    const_cast<T&>(static_cast<const T&>(node)).T::VisitAttrs(&visitor);
  }

  template <class T>
  static Any StructuralKeyOf(const Object& node) {
    return Any::From(static_cast<const T&>(static_cast<const NodeOf<T>&>(node)).StructuralKey());
  }

  template <class T>
  static void Verify(const TypeInfo& /*self*/, const Object& node, Diagnostics& diagnostics) {
    static_cast<const T&>(static_cast<const NodeOf<T>&>(node)).T::Verify(diagnostics);
  }

  template <class T>
  static Effects OwnEffects(const TypeInfo& /*self*/, const Object& node) {
    const T& own = static_cast<const T&>(static_cast<const NodeOf<T>&>(node));
    if constexpr (DeclaresEffects<T>) {
      static_assert(!HasOwnIsPure<T>, "reflir: a type has EffectsOf or IsPure, not both");
      return own.EffectsOf();
    } else {
      return own.IsPure() ? Effects() : Effects::All();
    }
  }

  template <class T>
  static constexpr void Complete(TypeFunctions& functions) {
    functions.describe = &Describe<T>;
    functions.hooks = &kReflectionHooks;
    if constexpr (kIsClassNode<T>) functions.visit = &Visit<T>;
    if constexpr (HasOwnStructuralKey<T>) functions.structural_key = &StructuralKeyOf<T>;
    if constexpr (HasOwnVerify<T>) functions.verify = &Verify<T>;
    if constexpr (HasOwnIsPure<T> || HasStaticIsPure<T> || DeclaresEffects<T>) functions.effects = &OwnEffects<T>;
    if constexpr (HasOwnSyntax<T>()) functions.syntax = &T::kSyntax;
    if constexpr (HasLexicon<T>) functions.lexicon = &decltype(T::kLexicon)::template kReflirDeclared<T>;
  }
};

/// The key of an instance of a class template: its stem followed by its arguments, as in "app.Literal<int64>".
template <class T>
struct InstanceKey {
  static constexpr std::size_t Spell(char* text) {
    Speller speller{text};
    speller.Add(T::kReflirStem);
    speller.AddArguments(static_cast<std::type_identity<T>*>(nullptr));
    return speller.size;
  }

  static constexpr auto kText = [] {
    static_assert(Spell(nullptr) > T::kReflirStem.size(),
                  "reflir: REFLIR_DECLARE_TEMPLATE_NODE is for a template of types, of values, or of one type and then "
                  "values; give any other a key of your own with REFLIR_DECLARE_NODE");
    std::array<char, Spell(nullptr) + 1> text{};
    Spell(text.data());
    return text;
  }();
};

}  // namespace reflir::detail
