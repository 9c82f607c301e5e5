// Reading the JSON format, with its keys in any order.
//
// loader.hpp explains how nodes are built. An entry is first tried on a fast path, ReadEntryAsWritten, which compares
// the text around the values with what JsonWriter would write, and so parses no key. At any difference, even in white
// space, the reader goes back to the start of the entry, and ReadEntryMembers parses it as general JSON. The first node
// of each type always takes that general path, which prepares the texts for the later ones.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <reflir/impl/io/json_reader.hpp>
#include <reflir/impl/io/json_writer.hpp>
#include <reflir/impl/io/loader.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail {

REFLIR_LAZY
class JsonLoader {
  using Kind = JsonReader::Kind;

 public:
  JsonLoader(std::string_view text, const LoadOptions& options)
      : json_(text, options.max_nesting), loader_(options, text.size()) {
    constexpr std::size_t kShortLine = 48;
    loader_.Expect(text.size() / kShortLine);
  }

  ObjectRef Run() {
    try {
      const std::size_t start = json_.position();
      ObjectRef root = ReadFile();
      if (!loader_.BeginSecondPass()) return root;
      json_.Seek(start);
      return ReadFile();
    } catch (const JsonReader::TooDeep& error) {
      ThrowBeyondOption(error.what(), "max_nesting", loader_.options().max_nesting);
    }
  }

 private:
  /// A type that the file has used, with the texts that JsonWriter puts around its fields. See TextsAfterKey.
  struct RecentType {
    const TypeInfo* type = nullptr;
    Lazily<LeanVector<std::string>, Late> texts;
  };

  template <class T>
  using Maybe = Lazily<std::optional<T>, Late>;

  REFLIR_NOINLINE ObjectRef ReadFile() {
    enum : std::uint8_t { kFormat, kVersion, kNodes, kRoot };
    static constexpr std::array<std::string_view, 4> kKeys{"format", "version", "nodes", "root"};
    Maybe<std::size_t> postponed_nodes;
    Maybe<std::string_view> bad_key;
    Any root;
    unsigned seen = 0;
    if (json_.Peek() != Kind::kObject)
      json_.Skip();  // Says what is wrong with it, if it is not even JSON.
    else
      json_.ReadObject([&](std::string_view key) {
        const std::size_t index = MarkKeySeen(kKeys, key, seen);
        if (index == kFormat) {
          if (json_.Peek() != Kind::kString || json_.ReadString() != "reflir") ThrowForeign();
        } else if (index == kVersion && json_.Peek() == Kind::kNumber) {
          version_ = json_.ReadNumber();
        } else if (index == kNodes && IsKnownVersion() && (seen & 1U << kFormat) != 0) {
          json_.ReadArray([&] { ReadEntry(); });
        } else if (index == kRoot && json_.Peek() == Kind::kNumber) {
          root = json_.ReadNumber();
        } else {
          // Errors wait until the format and the version are known. If the nodes come before those, they are skipped
          // now and read afterwards.
          if (index == kNodes) postponed_nodes = json_.position();
          if (index == kKeys.size() || (index == kRoot && json_.Peek() != Kind::kNull)) bad_key = key;
          json_.Skip();
        }
      });
    if ((seen & 1U << kFormat) == 0) ThrowForeign();
    json_.ExpectEnd();
    if (!version_.defined()) throw ValueError("the file lacks its 'version', which must be a number");
    if (!IsKnownVersion()) {
      throw ValueError("the file has format version ", Brief(version_),
                       ", but this release of reflir reads versions 1 to ", kJsonVersion);
    }
    if (bad_key) throw ValueError("the file has an unknown or malformed ", Quoted(*bad_key));
    if (seen != 0b1111) throw ValueError("the file lacks its ", Quoted(kKeys[std::countr_one(seen)]));
    if (postponed_nodes) {
      json_.Seek(*postponed_nodes);
      json_.ReadArray([&] { ReadEntry(); });
    }
    if (!root.defined()) return nullptr;
    if (!root.is<std::int64_t>() || root.bits() >= loader_.size()) {
      throw ValueError("the root is node ", Brief(root), ", but the file has ", loader_.size(), " nodes");
    }
    return loader_.Entry(root.cast<std::int64_t>());
  }

  [[nodiscard]] bool IsKnownVersion() const { return version_ == Any(1) || version_ == Any(kJsonVersion); }

  [[noreturn]] static void ThrowForeign() {
    throw ValueError(R"(this JSON is not a reflir file: it lacks "format": "reflir")");
  }

  /// Returns the index of `key` in `keys` and sets its bit in `seen`, or returns kCount for an unknown key. Throws if
  /// the key was seen before.
  template <std::size_t kCount>
  std::size_t MarkKeySeen(const std::array<std::string_view, kCount>& keys, std::string_view key, unsigned& seen) {
    for (std::size_t i = 0; i < kCount; ++i) {
      if (keys[i] != key) continue;
      if ((seen & 1U << i) != 0) json_.FailAt(json_.position(), "the key ", Quoted(key), " occurs twice");
      seen |= 1U << i;
      return i;
    }
    return kCount;
  }

  void ReadEntry() {
    const std::size_t start = json_.position();
    try {
      loader_.CheckCount(loader_.size() + 1);
      if (!loader_.is_scanning_versions() && ReadEntryAsWritten()) return;
      json_.Seek(start);
      ReadEntryMembers();
    } catch (Error& error) {
      if (!field_.empty()) error.AddContext("field ", Quoted(field_));
      error.AddContext("node ", loader_.size(), " at ", json_.LineAndColumn(start));
      throw;
    }
  }

  /// The fast path, for a node of a recent type that is spelt exactly as JsonWriter would. Returns false for anything
  /// else, and may then have consumed some text.
  bool ReadEntryAsWritten() {
    if (!json_.Accept(R"({"id": )") || json_.AcceptDigits() != static_cast<std::int64_t>(loader_.size()) ||
        !json_.Accept(R"(, "type": )")) {
      return false;
    }
    const std::string_view key = json_.ReadString();
    const RecentType& recent = RecentSlot(key);
    if (recent.texts.empty() || !SameText(recent.type->key, key)) return false;
    const std::string* text = recent.texts.data();
    bool as_written = json_.Accept(*text++);
    const auto read = [&](const FieldInfo& field) {
      field_ = field.name;
      Any value = ReadCommonValue();
      field_ = {};
      as_written = json_.Accept(*text++);
      return value;
    };
    return as_written && loader_.AddCurrentNode(*recent.type, read, [&] { return as_written; });
  }

  /// ReadValue, with a shortcut for a reference or a non-negative integer.
  REFLIR_INLINE Any ReadCommonValue() {
    const std::size_t start = json_.position();
    const bool reference = json_.Accept(R"({"ref": )");
    const std::int64_t number = json_.AcceptDigits();
    if (number >= 0 && !reference) return number;
    if (number >= 0 && json_.Accept("}")) return loader_.Entry(number);
    json_.Seek(start);
    return ReadValue();
  }

  REFLIR_NOINLINE void ReadEntryMembers() {
    enum : std::uint8_t { kId, kType, kFields, kVersion, kValue, kDType, kShape, kData, kAncestors };
    static constexpr std::array<std::string_view, 9> kKeys{"id",    "type",  "fields", "version",  "value",
                                                           "dtype", "shape", "data",   "ancestors"};
    std::string_view type;
    std::array<Any, kKeys.size()> values;
    Maybe<std::string_view> base64;
    Map<Any, Any> ancestors;
    unsigned seen = 0;
    json_.ReadObject([&](std::string_view key) {
      const std::size_t index = MarkKeySeen(kKeys, key, seen);
      if (index == kId) {
        const std::int64_t id = json_.ReadInteger();
        if (static_cast<std::size_t>(id) != loader_.size()) throw ValueError("its id is ", id, "; ids count up from 0");
      } else if (index == kType) {
        type = json_.ReadString();
      } else if (index == kFields) {
        json_.ReadObject([&](std::string_view name) {
          field_ = name;
          fields_.push_back({name, ReadValue()});
          field_ = {};
        });
      } else if (index == kAncestors) {
        json_.ReadObject([&](std::string_view name) { Loader<Late>::Insert(ancestors, name, ReadValue()); });
      } else if (index == kData && json_.Peek() == Kind::kString) {
        base64 = json_.ReadString();
      } else if (index < kKeys.size()) {
        values[index] = ReadValue();
      } else {
        throw ValueError("unknown key ", Quoted(key), Suggestion(key, kKeys));
      }
    });
    const auto expect = [&](unsigned needed, unsigned allowed) {
      const unsigned missing = (needed | 1U << kId | 1U << kType) & ~seen;
      const unsigned extra = seen & ~(needed | allowed | 1U << kId | 1U << kType);
      if (missing != 0) throw ValueError("it lacks its ", Quoted(kKeys[std::countr_zero(missing)]));
      if (extra != 0) throw ValueError("a ", Printable(type), " has no ", Quoted(kKeys[std::countr_zero(extra)]));
    };
    if (type == "NDArray") {
      expect(1U << kDType | 1U << kShape | 1U << kData, 0);
      loader_.Add(Tensor(values[kDType].template cast<DataType>(),
                         loader_.template Convert<std::vector<std::int64_t>>(values[kShape]), base64, values[kData]));
    } else if (type == "Array" || type == "Map" || type == "String") {
      expect(1U << kValue, 0);
      if (values[kValue].type_name() != type) ThrowWrongValue(type, values[kValue]);
      loader_.AddValue(values[kValue]);
    } else {
      expect(1U << kFields, 1U << kVersion | 1U << kAncestors);
      const std::uint32_t own = (seen & 1U << kVersion) != 0 ? values[kVersion].template cast<std::uint32_t>() : 0;
      AddNode(TypeOf(type), own, ancestors);
    }
  }

  void AddNode(const TypeInfo& type, std::uint32_t own, const Map<Any, Any>& ancestors) {
    Versions versions = version_ == Any(1) ? loader_.VersionsInFormat1(type, own) : Versions{};
    versions[type.depth] = own;
    for (const MapNode::Entry& entry : ancestors.entries()) {
      SetAncestorVersion(versions, type, entry.key.cast<std::string_view>(), entry.value.cast<std::uint32_t>());
    }
    loader_.AddNode(type, versions, fields_);
  }

  RecentType& RecentSlot(std::string_view key) { return recent_types_[HashBytes(key) % recent_types_.size()]; }

  /// Looks up a type, and enters it in `recent_types_`. If two types hash to one slot, the first keeps it, and nodes of
  /// the second always take the general path.
  const TypeInfo& TypeOf(std::string_view key) {
    const TypeInfo& type = GetTypeInfo(key);
    RecentType& recent = RecentSlot(key);
    if (recent.type == nullptr && type.key == key) recent = {&type, JsonWriter<Late>::TextsAfterKey(type)};
    return type;
  }

  NDArray Tensor(DataType dtype, const std::vector<std::int64_t>& shape, Maybe<std::string_view> base64,
                 const Any& data) {
    if (dtype.is_string() && !base64)
      return NDArray::FromValues(shape, loader_.template Convert<std::vector<String>>(data));
    if (!base64) ThrowWrongValue("base64 data", data);
    return NDArray::FromBytes(shape, dtype, FromBase64(*base64));
  }

  Any ReadValue() {
    switch (json_.Peek()) {
      case Kind::kNull: json_.ReadNull(); return {};
      case Kind::kBool: return json_.ReadBool();
      case Kind::kNumber: return json_.ReadNumber();
      case Kind::kString: return json_.ReadString();
      case Kind::kArray: {
        Array<Any> items;
        json_.ReadArray([&] { items.push_back(ReadValue()); });
        return items;
      }
      case Kind::kObject: break;
    }
    Any value;
    int count = 0;
    json_.ReadObject([&](std::string_view tag) {
      if (++count > 1) throw ValueError("a tagged value has one key, but this also has ", Quoted(tag));
      value = tag == "ref" ? Any(loader_.Entry(json_.ReadInteger())) : ReadTagged(tag);
    });
    if (count == 0) throw ValueError(R"(expected a tagged value such as {"ref": 0} but found {})");
    return value;
  }

  Any ReadTagged(std::string_view tag) {
    Map<Any, Any> map;
    if (tag == "map") {
      json_.ReadArray([&] {
        const std::array<Any, 2> pair = ReadPair();
        Loader<Late>::Insert(map, pair[0], pair[1]);
      });
      return map;
    }
    if (tag == "struct") {
      json_.ReadObject([&](std::string_view name) { Loader<Late>::Insert(map, name, ReadValue()); });
      return map;
    }
    if (tag == "case") {
      const std::array<Any, 2> pair = ReadPair();
      return loader_.Case(pair[0].cast<std::uint32_t>(), pair[1]);
    }
    if (tag == "some") return loader_.Case(CaseNode::kEngaged, ReadValue());
    return ReadTaggedScalar(tag);
  }

  REFLIR_NOINLINE Any ReadTaggedScalar(std::string_view tag) {
    if (tag == "bytes") return FromBase64(json_.ReadString());
    if (tag == "dtype") return DataType::Parse(json_.ReadString());
    if (tag == "int") {
      const std::string_view digits = json_.ReadString();
      const auto parse = [&](auto value) -> Any {
        const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
        if (failure != std::errc{} || end != digits.data() + digits.size())
          throw ValueError(Quoted(digits), " is not a 64-bit integer");
        return value;
      };
      return digits.starts_with('-') ? parse(std::int64_t{}) : parse(std::uint64_t{});
    }
    if (tag != "float")
      throw ValueError("unknown tag ", Quoted(tag),
                       "; the tags are ref, map, struct, case, some, int, float, bytes and dtype");
    if (json_.Peek() != Kind::kString) return json_.ReadNumber().cast<double>();
    const std::string_view name = json_.ReadString();
    for (const std::uint64_t bits :
         {kNanBits, kSignBit | kNanBits, kInfinityBits, kSignBit | kInfinityBits, kSignBit}) {
      if (FormatFloat(std::bit_cast<double>(bits)) == name) return {Adopt{}, Any::Kind::kFloat, bits};
    }
    throw ValueError("expected nan, -nan, inf, -inf or -0.0 but found ", Quoted(name));
  }

  std::array<Any, 2> ReadPair() {
    std::array<Any, 2> pair;
    std::size_t count = 0;
    json_.ReadArray([&] { pair[count++ % 2] = ReadValue(); });
    if (count != 2) throw ValueError("expected a list of 2 values but found ", count);
    return pair;
  }

  JsonReader json_;
  Loader<Late> loader_;
  Any version_;
  Lazily<std::vector<NamedValue>, Late> fields_;
  std::string_view field_;  ///< The name of the field being read, for messages.
  std::array<RecentType, 64> recent_types_{};
};

}  // namespace reflir::detail
