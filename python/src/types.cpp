// Describing node types to Python, and defining new ones from it.
#include <nanobind/stl/optional.h>
#include <array>
#include <reflir/flow/region.hpp>
#include <reflir/reflect/packed_func.hpp>

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <reflir/analysis/definitions.hpp>
#include <reflir/impl/text/form_compiler.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <vector>

#include "bindings.hpp"
#include "conversion.hpp"

namespace reflir::python {
namespace {

/// A type as both halves of the package spell it: a name, then its parts. The names are none, any, bool, int,
/// float, str, dtype, node (with a key), enum (with its name and its strings), list, dict and union.
using Shape = Array<Any>;

Shape ShapeOf(const FieldType& type) {
  const auto with_parts = [&](Shape shape) {
    for (const FieldType* part : type.parts) shape.push_back(ShapeOf(*part));
    return shape;
  };
  switch (type.kind) {
    case FieldKind::kNull: return {"none"};
    case FieldKind::kBool: return {"bool"};
    case FieldKind::kInt:
    case FieldKind::kUInt: return {"int"};
    case FieldKind::kFloat: return {"float"};
    case FieldKind::kDataType: return {"dtype"};
    case FieldKind::kStdString:
    case FieldKind::kString: return {"str"};
    case FieldKind::kRef:
    case FieldKind::kCache: return {"node", detail::RecordOf(*type.node_type).key};
    case FieldKind::kArray:
    case FieldKind::kSequence: return with_parts({"list"});
    case FieldKind::kMap:
    case FieldKind::kDictionary: return with_parts({"dict"});
    case FieldKind::kStruct: return {"dict", Shape{"str"}, Shape{"any"}};
    case FieldKind::kOptional: return {"union", ShapeOf(*type.parts[0]), Shape{"none"}};
    case FieldKind::kVariant: return with_parts({"union"});
    case FieldKind::kCustom: return ShapeOf(*type.parts[0]);
    case FieldKind::kAny: break;
  }
  return {"any"};
}

/// What a Shape stands for in a field that Python declares.
struct Declared {
  const FieldType* type;  ///< The inverse of ShapeOf, as far as text needs it.
  Conversion conversion;

  template <class T>
  static Declared As() {
    return {&detail::Described<T>::kType, Conversion::To<T>()};
  }
};

/// A Python method that a class may have. Whether it is absent can be tested without the GIL.
class Method {
 public:
  void Set(const std::optional<nb::callable>& function) {
    function_ = function ? std::optional<Callback>(*function) : std::nullopt;
    is_set_ = function.has_value();
  }
  [[nodiscard]] std::optional<Callback> Get() const {
    if (!is_set_) return std::nullopt;
    const WithGil gil;
    return function_;
  }

 private:
  std::optional<Callback> function_;
  std::atomic<bool> is_set_ = false;
};

/// A node of such a type is its parent's object followed by an Any for each new field. Its creator checks them, so
/// every way of building one does. Only its methods call into Python, and C++ code may use it on any thread.
class DefinedType : public TypeInfo {
 public:
  /// `declared` holds a map for each field, with its name, shape, default and options. `syntax` is empty, or
  /// has a format, a precedence, an associativity, a kind of token and spellings.
  static void Define(const String& key, const String& parent_key, NodeKind kind,
                     const Array<Map<String, Any>>& declared, const Array<Any>& syntax,
                     const Map<String, Any>& lexicon) {
    auto* defined = &All();
    if (FindTypeInfo(key) != nullptr) throw ValueError("the type key ", detail::Quoted(key), " is taken");
    const TypeInfo& parent = reflir::GetTypeInfo(parent_key);
    auto type = std::make_unique<DefinedType>(key, parent, kind);
    for (const auto& other : *defined) {
      if (other.get() == &parent) type->conversions_ = other->conversions_;
    }
    type->AddFields(declared);
    if (!lexicon.empty()) type->SetLexicon(lexicon);
    if (!syntax.empty()) type->SetSyntax(syntax);
    const auto held = detail::Registry::Get().Open();
    defined->push_back(std::move(type));
    defined->back()->Register();
  }

  /// `verifier(node)` returns a list of (severity, message, node, notes), and `effects_of(node)` four bools.
  static void SetMethods(const String& key, const std::optional<nb::callable>& verifier,
                         const std::optional<nb::callable>& effects_of) {
    for (const auto& type : All()) {
      if (type->key != key.view()) continue;
      type->verifier_.Set(verifier);
      type->effects_of_.Set(effects_of);
      if (effects_of && type->effects == nullptr) type->AskForEffects();
    }
  }

  DefinedType(const String& name, const TypeInfo& base, NodeKind own_kind) : key_(name.str()), prototype_(nullptr) {
    if (base.depth == kMaxTypeDepth)
      throw TypeError(key_, " would be more than ", kMaxTypeDepth, " steps below Object");
    if (base.depth != 0 && (base.hooks == nullptr || base.construct == nullptr || base.copy == nullptr)) {
      throw TypeError(base.key, " cannot be extended from Python");
    }
    key = key_;
    parent = &base;
    depth = base.depth + 1;
    lineage = base.lineage;
    lineage[depth] = own_hash = detail::HashKey(key);
    alignment = base.alignment;
    kind = own_kind != NodeKind::kValue ? own_kind : base.kind;
    hooks = &detail::kReflectionHooks;
    construct = &Construct;
    copy = &Copy;
    destruct = &Destruct;
    verify = &Verify;
  }

 private:
  static std::vector<std::unique_ptr<DefinedType>>& All() {
    static auto* all = new std::vector<std::unique_ptr<DefinedType>>();  // Never destroyed, like the registry.
    return *all;
  }

  static void Verify(const TypeInfo& type, const Object& node, Diagnostics& diagnostics) {
    const std::optional<Callback> verifier = Self(type).verifier_.Get();
    if (!verifier) return;
    // The script may keep the function, which must then not reach the diagnostics.
    const auto current = std::make_shared<Diagnostics*>(&diagnostics);
    const detail::Owned ending(current.get(), [](void* place) { *static_cast<Diagnostics**>(place) = nullptr; });
    const PackedFunc definition_of([current](const ObjectRef& variable) {
      if (*current == nullptr) throw ValueError("these diagnostics are those of a verify that has returned");
      return Definitions::In(**current).Of(variable);
    });
    for (const Array<Any>& found : (*verifier)(detail::Share(&node), definition_of).cast<Array<Array<Any>>>()) {
      Diagnostic& added = diagnostics.Add(found[0].cast<Severity>(), found[1].cast<std::string>());
      if (found[2].defined()) added.At(found[2].cast<ObjectRef>());
      for (const Array<Any>& note : found[3].cast<Array<Array<Any>>>())
        added.Note(note[1].cast<ObjectRef>(), note[0].cast<String>());
    }
  }

  /// Makes the engines ask this type's nodes for their effects, which they need not do until a class declares some. The
  /// cached features of its subtypes are then stale, and are reset.
  void AskForEffects() {
    effects = &OwnEffects;
    for (const auto& type : All()) {
      if (type->IsSubtypeOf(*this)) type->features = detail::kUnknownFeatures;
    }
  }

  static Effects OwnEffects(const TypeInfo& type, const Object& node) {
    const std::optional<Callback> method = Self(type).effects_of_.Get();
    const auto flags = method ? (*method)(detail::Share(&node)).cast<std::array<bool, 4>>() : std::array<bool, 4>();
    return {flags[0], flags[1], flags[2], flags[3]};
  }

  static const DefinedType& Self(const TypeInfo& type) { return static_cast<const DefinedType&>(type); }
  [[nodiscard]] Any* ValuesIn(void* memory) const {
    return reinterpret_cast<Any*>(static_cast<char*>(memory) + parent->size);
  }

  static Object* Construct(const TypeInfo& type, void* memory) {
    Object* node = type.depth == 1 ? ::new (memory) Object() : type.parent->construct(*type.parent, memory);
    std::uninitialized_copy(Self(type).defaults_.begin(), Self(type).defaults_.end(), Self(type).ValuesIn(memory));
    return node;
  }

  static Object* Copy(const TypeInfo& type, void* memory, const Object& from) {
    Object* node = type.depth == 1 ? ::new (memory) Object(from) : type.parent->copy(*type.parent, memory, from);
    const std::ptrdiff_t ahead = reinterpret_cast<char*>(node) - static_cast<char*>(memory);
    void* source = reinterpret_cast<char*>(const_cast<Object*>(&from)) - ahead;
    std::uninitialized_copy_n(Self(type).ValuesIn(source), Self(type).defaults_.size(), Self(type).ValuesIn(memory));
    return node;
  }

  static void* Destruct(const TypeInfo& type, Object* node) {
    void* memory = type.depth == 1 ? node : type.parent->destruct(*type.parent, node);
    std::destroy_n(Self(type).ValuesIn(memory), Self(type).defaults_.size());
    return memory;
  }

  void AddFields(const Array<Map<String, Any>>& declared) {
    const std::size_t inherited = FieldsOf(*parent).size();
    std::vector<const FieldType*> narrowed;
    for (const auto& field : declared) {
      const auto [type, convert] = Declare(field["shape"].cast<Shape>());
      narrowed.push_back(type);
      conversions_.emplace_back(inherited + defaults_.size(), convert);
      try {
        defaults_.push_back(field.contains("default") ? convert(field["default"]) : Any());
      } catch (Error& error) {
        error.AddContext("the default of ", key, '.', field["name"].cast<String>());
        throw;
      }
    }
    size = parent->size + static_cast<std::uint32_t>(defaults_.size() * sizeof(Any));
    void* memory = nullptr;
    prototype_ = {detail::Adopt{}, detail::Lifetime::New(*this, size, alignment, [&](void* fresh) {
                    return Construct(*this, memory = fresh);
                  })};
    constexpr std::array<const detail::RegionKind*, 3> kRegions{nullptr, kSsaRegion, kAssignedRegion};
    detail::FieldRecorder recorder(key, &FieldsOf(*parent));
    recorder.Begin({}, memory, size, prototype_.get());
    for (std::size_t i = 0; i < declared.size(); ++i) {
      const Map<String, Any> field = declared[i];
      recorder.Add(field["name"].cast<String>(), detail::Described<Any>::kType, ValuesIn(memory) + i,
                   FieldOptions{.ignored = field["ignored"].cast<bool>(),
                                .definition = field["definition"].cast<bool>(),
                                .required = !field.contains("default"),
                                .min = field["min"].cast<std::optional<double>>(),
                                .max = field["max"].cast<std::optional<double>>(),
                                .alias = field["alias"].cast<String>(),
                                .doc = field["doc"].cast<String>(),
                                .scope = field["scope"].cast<String>(),
                                .reach = field["reach"].cast<Reach>(),
                                .keyword_only = field["keyword_only"].cast<bool>(),
                                .carry_over = field["carry_over"].cast<bool>(),
                                .together = field["together"].cast<bool>(),
                                .symbol = field["symbol"].cast<bool>(),
                                .region = kRegions.at(field["region"].cast<std::size_t>()),
                                .label = field["label"].cast<bool>(),
                                .terminator = field["terminator"].cast<bool>(),
                                .successor = field["successor"].cast<bool>(),
                                .arguments = field["arguments"].cast<String>(),
                                .stands_for = field["stands_for"].cast<String>()});
      recorder.Narrow(*narrowed[i]);
    }
    recorder.Publish(*this);
  }

  Declared Declare(const Shape& shape) {
    const auto name = shape[0].cast<std::string>();
    if (name == "any") return Declared::As<Any>();
    if (name == "none") return {&detail::Described<Any>::kType, Conversion::To<std::monostate>()};
    if (name == "bool") return Declared::As<bool>();
    if (name == "int") return Declared::As<std::int64_t>();
    if (name == "float") return Declared::As<double>();
    if (name == "str") return Declared::As<String>();
    if (name == "dtype") return Declared::As<DataType>();
    if (name == "node") {
      const auto held_key = shape[1].cast<String>();
      const TypeInfo& held = held_key.view() == key ? *this : reflir::GetTypeInfo(held_key);
      return {Keep({.kind = FieldKind::kRef, .node_type = &held}), Conversion::ToNode(held)};
    }
    if (name == "enum") {
      std::vector<Enumerator>& members = enumerators_.emplace_back();
      for (std::size_t i = 2; i < shape.size(); ++i) members.push_back({std::ssize(members), Kept(shape[i])});
      FieldType type = detail::Described<String>::kType;
      type.enum_name = Kept(shape[1]);
      type.enumerators = members;
      return {Keep(type), Conversion::ToEnumerator(types_.back())};
    }
    std::vector<const FieldType*>& parts = parts_.emplace_back();
    std::vector<Conversion> conversions;
    for (std::size_t i = 1; i < shape.size(); ++i) {
      if (name == "union" && shape[i].cast<Shape>()[0] == Any("none")) continue;
      const Declared part = Declare(shape[i].cast<Shape>());
      parts.push_back(part.type);
      conversions.push_back(part.conversion);
    }
    if (name == "list")
      return {Keep({.kind = FieldKind::kArray, .parts = parts}), Conversion::ToList(conversions.at(0))};
    if (name == "dict") {
      return {Keep({.kind = FieldKind::kMap, .parts = parts}),
              Conversion::ToDict(conversions.at(0), conversions.at(1))};
    }
    const Conversion either = Conversion::ToUnion(conversions);
    return {Keep(parts.size() == 1 ? FieldType{.kind = FieldKind::kOptional, .parts = parts} : UnionOf(parts)),
            parts.size() + 1 < shape.size() ? Conversion::ToOptional(either) : either};
  }

  const FieldType* Keep(FieldType type) {
    type.may_hold_nodes = type.kind == FieldKind::kRef || std::ranges::any_of(type.parts, &FieldType::may_hold_nodes);
    return &types_.emplace_back(type);
  }

  /// Returns the field type of a union, whose `parts` are the alternatives. A union of node types is a Ref to their
  /// nearest common ancestor.
  static FieldType UnionOf(const std::vector<const FieldType*>& parts) {
    const TypeInfo* common = parts.empty() ? nullptr : parts[0]->node_type;
    for (const FieldType* part : parts) {
      if (part->node_type == nullptr) common = nullptr;
      while (common != nullptr && !part->node_type->IsSubtypeOf(*common)) common = common->parent;
    }
    FieldType type =
        common != nullptr ? FieldType{.kind = FieldKind::kRef, .node_type = common} : detail::Described<Any>::kType;
    type.parts = parts;
    return type;
  }

  std::string_view Kept(const Any& text) { return texts_.emplace_back(text.cast<std::string>()); }

  /// These two throw a TypeError now, while the type can still be dropped.
  void SetSyntax(const Array<Any>& parts) {
    syntax_ = {Kept(parts[0]),
               {.precedence = parts[1].cast<int>(),
                .associativity = parts[2].cast<Associativity>(),
                .spellings = Kept(parts[4]),
                .token = Kept(parts[3])}};
    syntax = &syntax_;
    detail::text::Literals literals(detail::text::Dialect::Of(*this));
    detail::text::DescribeType(*this, 0, literals);
  }

  void SetLexicon(const Map<String, Any>& given) {
    for (const auto& [name, pattern] : given["tokens"].cast<Map<Any, Any>>())
      kinds_.push_back({Kept(name), Kept(pattern)});
    const auto quote = [&](const char* name) { return given[name].cast<std::string>()[0]; };
    lexicon_ = {Kept(given["line_comment"]), Kept(given["comment_start"]), Kept(given["comment_end"]),
                given["nested_comments"].cast<bool>()};
    for (const auto& [name, pattern] :
         {std::pair("name", &lexicon_.name), {"integer", &lexicon_.integer}, {"real", &lexicon_.real}}) {
      if (given[name].defined()) *pattern = Kept(given[name]);
    }
    lexicon_.tokens = kinds_;
    lexicon_.string_quote = quote("string_quote");
    lexicon_.character_quote = quote("character_quote");
    lexicon_.escapes = given["escapes"].cast<Escapes>();
    lexicon_.multiline_strings = given["multiline_strings"].cast<bool>();
    lexicon_.keywords = given["keywords"].cast<Keywords>();
    lexicon_.parentheses = given["parentheses"].cast<bool>();
    lexicon_.generic_forms = given["generic_forms"].cast<bool>();
    lexicon_.shadowing = given["shadowing"].cast<bool>();
    lexicon = &declared_;
    const detail::text::Literals checked({lexicon});
  }

  void Register() {
    extras_.only_converts = true;
    extras_.creator = [this](ObjectRef draft) {
      for (const auto& [position, convert] : conversions_) {
        const FieldInfo& field = FieldsOf(*this)[position];
        Any& value = *static_cast<Any*>(const_cast<void*>(field.In(draft.get())));
        if (convert.Holds(value)) continue;
        try {
          value = convert(value);
        } catch (Error& error) {
          error.AddContext(key, '.', field.name);
          throw;
        }
      }
      return draft;
    };
    settled = false;  // Only now does it have fields to be compared by.
    detail::RecordOf(*this).extras.store(&extras_);
  }

  std::string key_;
  std::deque<std::string> texts_;
  Syntax syntax_;
  std::vector<TokenKind> kinds_;
  Lexicon lexicon_;
  detail::DeclaredLexicon declared_{&lexicon_, [] { return detail::NewScanner(); }};
  std::deque<FieldType> types_;
  std::deque<std::vector<const FieldType*>> parts_;
  std::deque<std::vector<Enumerator>> enumerators_;
  std::vector<Any> defaults_;
  std::vector<std::pair<std::size_t, Conversion>> conversions_;  ///< By position in the table, inherited ones included.
  detail::TypeExtras extras_;
  ObjectRef prototype_;
  Method verifier_;
  Method effects_of_;
};

const Binder kTypesBinder([](nb::module_& m) {
  m.def("list_type_keys", [] {
    const std::vector<std::string_view> keys = ListTypeKeys();
    return Array<String>(keys.begin(), keys.end());
  });
  m.def("describe_fields", [](const String& key) {
    const FieldTable& table = FieldsOf(GetTypeInfo(key));
    Array<Map<String, Any>> described;
    for (const FieldInfo& field : table) {
      const bool nullable = field.is_cache() || (field.type->kind == FieldKind::kRef && !table.IsRequired(field) &&
                                                 !table.DefaultOf(field).defined());
      described.push_back(
          {{"name", field.name},
           {"shape", nullable ? Shape{"union", ShapeOf(*field.type), Shape{"none"}} : ShapeOf(*field.type)},
           {"required", table.IsRequired(field)},
           {"keyword_only", field.options.keyword_only && !field.is_cache()},
           {"doc", field.options.doc}});
    }
    return described;
  });
  m.def("set_methods", &DefinedType::SetMethods, nb::arg("key"), nb::arg("verifier").none(),
        nb::arg("effects_of").none());
  m.def("define_type", [](const String& key, const String& parent, const String& kind,
                          const Array<Map<String, Any>>& fields, const Array<Any>& syntax,
                          const Map<String, Any>& lexicon) {
    if (kind != "value" && kind != "symbol" && kind != "variable")
      throw ValueError("the kind ", detail::Quoted(kind), " is not value, symbol or variable");
    DefinedType::Define(
        key, parent, kind == "value" ? NodeKind::kValue : (kind == "symbol" ? NodeKind::kSymbol : NodeKind::kVariable),
        fields, syntax, lexicon);
  });
});

}  // namespace
}  // namespace reflir::python
