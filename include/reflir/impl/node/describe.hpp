// The FieldType of each C++ type that can be a field.
//
// `Described<T>::kType` is built at compile time in two steps. ShapeOf<T> classifies T, giving its FieldKind and the
// types of its parts. Described<T>::Build then fills in the functions of FieldOperations<T> that the kind needs. For
// `std::vector<Ref<Term>>` the kind is kSequence, the one part is `Described<Ref<Term>>::kType`, and the functions are
// `get`, `set`, `holds` and `open`. recorder.hpp puts these types into field tables.
#pragma once

#include <array>
#include <atomic>
#include <cstring>
#include <reflir/impl/node/conversions.hpp>
#include <reflir/impl/node/plain_struct.hpp>
#include <reflir/impl/node/recorder.hpp>
#include <type_traits>
#include <utility>
#include <variant>

namespace reflir::detail {

template <class T>
struct Described;

template <class... Parts>
REFLIR_LOCAL inline constexpr std::array<const FieldType*, sizeof...(Parts)> kParts{&Described<Parts>::kType...};

/// A plain struct's members, as constants, so that no code is compiled for them.
template <class T, class Indices = MemberIndices<T>>
struct Members;

template <class T, std::size_t... kIndex>
struct REFLIR_LOCAL Members<T, std::index_sequence<kIndex...>> {
  static constexpr std::array<FieldRecorder::Member, sizeof...(kIndex)> kList{FieldRecorder::Member{
      kMemberChars<T, kIndex>.data(), &Described<MemberType<T, kIndex>>::kType, AddressOfMember<T, kIndex>()}...};
  static constexpr FieldRecorder::Members kAll{kList.data(), kList.size(), NotesOf<T>(), &kUnbuilt<T>};
};

/// The field table of a struct that is nested in a field. It is built on first use.
template <class T>
struct REFLIR_LOCAL StructFields {
  static const FieldTable& Table() {
    static constinit std::atomic<const FieldTable*> slot{nullptr};
    if (const FieldTable* table = slot.load(std::memory_order_acquire)) return *table;
    FieldRecorder recorder("struct", nullptr);
    if constexpr (kReadableStruct<T>) {
      T* prototype = new T{};
      recorder.Begin(Owned(prototype), prototype, sizeof(T), prototype);
      recorder.AddMembers(Members<T>::kAll, prototype);
    }
    return recorder.Publish(slot);
  }
};

/// A field type's kind and parts. Computing a shape is never a compile error, so an unsupported part gives only the one
/// error in Described::Build.
template <FieldKind kOwnKind, class... Parts>
struct FieldShape {
  static constexpr FieldKind kKind = kOwnKind;
  static constexpr bool kSupported =
      ((Described<Parts>::kSupported && Described<Parts>::Shape::kKind != FieldKind::kCache) && ...);
  static constexpr bool kMayHoldNodes = (kKind >= FieldKind::kRef && kKind <= FieldKind::kAny) ||
                                        kKind == FieldKind::kStruct || (Described<Parts>::Shape::kMayHoldNodes || ...);
  static constexpr std::span<const FieldType* const> PartTypes() { return kParts<Parts...>; }
};

struct UnsupportedShape : FieldShape<FieldKind::kNull> {
  static constexpr bool kSupported = false;
};

template <FieldKind kKind, template <class...> class Template, class... Parts>
FieldShape<kKind, Parts...> ShapeOfInstance(const Template<Parts...>*);

template <class T>
auto ShapeOf() {
  using enum FieldKind;
  constexpr const T* kNone = nullptr;
  // NOLINTBEGIN(bugprone-branch-clone)
  if constexpr (std::is_const_v<T> || std::is_pointer_v<T> || std::is_array_v<T>) {
    return UnsupportedShape{};
  } else if constexpr (CustomField<T>) {
    return FieldShape<kCustom, EncodedAs<T>>{};
  } else if constexpr (std::is_enum_v<T>) {
    return ShapeOf<std::underlying_type_t<T>>();
  } else if constexpr (std::same_as<T, std::monostate>) {
    return FieldShape<kNull>{};
  } else if constexpr (std::same_as<T, bool>) {
    return FieldShape<kBool>{};
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    return FieldShape<(std::is_signed_v<T> ? kInt : kUInt)>{};
  } else if constexpr (std::same_as<T, float> || std::same_as<T, double>) {
    return FieldShape<kFloat>{};
  } else if constexpr (std::same_as<T, DataType>) {
    return FieldShape<kDataType>{};
  } else if constexpr (std::same_as<T, std::string> || std::same_as<T, String>) {
    return FieldShape<(std::same_as<T, String> ? kString : kStdString)>{};
  } else if constexpr (std::same_as<T, Any>) {
    return FieldShape<kAny>{};
  } else if constexpr (Handle<T> || kInstanceOf<T, Cache>) {
    return FieldShape<(Handle<T> ? kRef : kCache)>{};
  } else if constexpr (kInstanceOf<T, Array> || kInstanceOf<T, Map>) {
    return decltype(ShapeOfInstance<(kInstanceOf<T, Array> ? kArray : kMap)>(kNone)){};
  } else if constexpr (kInstanceOf<T, std::optional> || kInstanceOf<T, std::variant>) {
    return decltype(ShapeOfInstance<(kInstanceOf<T, std::optional> ? kOptional : kVariant)>(kNone)){};
  } else if constexpr (SequenceField<T>) {
    return FieldShape<kSequence, typename T::value_type>{};
  } else if constexpr (DictionaryField<T>) {
    // Keys that are nodes would be ordered by address, which differs between runs.
    return std::conditional_t<Described<typename T::key_type>::Shape::kMayHoldNodes, UnsupportedShape,
                              FieldShape<kDictionary, typename T::key_type, typename T::mapped_type>>{};
  } else if constexpr (StructField<T>) {
    return FieldShape<kStruct>{};
  } else {
    return UnsupportedShape{};
  }
  // NOLINTEND(bugprone-branch-clone)
}

/// The functions that a FieldType points at, for a field of type T.
template <class T>
struct REFLIR_LOCAL FieldOperations {
  static const T& At(const void* field) { return *static_cast<const T*>(field); }

  // Get and Set copy a scalar bytewise, since a number in a packed struct may be misaligned.
  static Any Get(const void* field) {
    if constexpr (std::is_scalar_v<T>) {
      return AnyTraits<T>::Wrap(ReadAs<T>(field));
    } else {
      return AnyTraits<T>::Wrap(At(field));
    }
  }
  static void Set(void* field, const Any& value) {
    if constexpr (std::is_scalar_v<T>) {
      const T number = AnyTraits<T>::Unwrap(value);
      std::memcpy(field, &number, sizeof number);
    } else {
      *static_cast<T*>(field) = AnyTraits<T>::Unwrap(value);
    }
  }
  static void SetCache(void* field, const Any& value) {
    if (value.defined()) At(field) = value.cast<decltype(At(field).value())>();
  }
  static void ClearCache(void* field) { static_cast<CacheCell*>(field)->Clear(); }

  static FieldType::Contents Open(const void* field) {
    const T& value = At(field);
    if constexpr (kInstanceOf<T, std::optional>) {
      return {value ? &*value : nullptr, value ? 1U : 0U};
    } else if constexpr (kInstanceOf<T, std::variant>) {
      return {std::visit([](const auto& held) -> const void* { return &held; }, value), value.index()};
    } else {
      return {value.data(), value.size()};
    }
  }

  static Owned Encode(const void* field) { return Owned(new EncodedAs<T>(FieldTraits<T>::Encode(At(field)))); }
  static void Decode(void* field, const void* encoded) {
    *static_cast<T*>(field) = FieldTraits<T>::Decode(*static_cast<const EncodedAs<T>*>(encoded));
  }
};

template <class T>
struct REFLIR_LOCAL Described {
  using Shape = decltype(ShapeOf<T>());
  static constexpr bool kSupported = Shape::kSupported;

  static constexpr FieldType Build() {
    static_assert(kSupported,
                  "reflir: unsupported field type; specialise reflir::FieldTraits for it. Use Ref<T> in place of a "
                  "pointer, std::array in place of a C array, reflir::Map for keys that are nodes, and no const");
    FieldType type;
    if constexpr (kSupported) {
      using enum FieldKind;
      using Operations = FieldOperations<T>;
      constexpr FieldKind kKind = Shape::kKind;
      type = {kKind, Shape::kMayHoldNodes, sizeof(T), Shape::PartTypes()};
      type.is_narrow_enum = NarrowEnum<T>;
      if constexpr (std::is_enum_v<T> && kKind != kCustom) {
        type.enum_name = IdentifierOf<T>();
        type.enumerators = EnumeratorsOf<T>();
      }
      type.get = &Operations::Get;
      if constexpr (kKind == kCache) {
        type.set = &Operations::SetCache;
        type.clear = &Operations::ClearCache;
        type.node_type = TypeInfoPointer<typename decltype(T().value())::NodeType>();
      } else {
        type.set = &Operations::Set;
        type.holds = &AnyTraits<T>::Holds;
      }
      if constexpr (kKind == kRef) {
        using Held = typename T::NodeType;
        type.node_type = TypeInfoPointer<Held>();
        // This lets a type such as SpanNode register itself in just the source files that have a field of it.
        if constexpr (requires { Held::ReflirReflection::NoteField(); }) Held::ReflirReflection::NoteField();
      }
      if constexpr (kKind == kSequence || kKind == kOptional || kKind == kVariant) type.open = &Operations::Open;
      if constexpr (kKind == kDictionary) type.entries = &SortedEntries<T>;
      if constexpr (kKind == kStruct) type.fields = &StructFields<T>::Table;
      if constexpr (kKind == kCustom) {
        type.encode = &Operations::Encode;
        type.decode = &Operations::Decode;
      }
    }
    return type;
  }

  static const FieldType kType;
};

template <class T>
constinit const FieldType Described<T>::kType = Build();

}  // namespace reflir::detail
