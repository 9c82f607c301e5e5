// The layout of the binary format, and how it spells values.
//
// A file is a BinaryHeader, the node table, and then the elements of each tensor, aligned to 64 bytes.
// docs/reference/file-formats.md specifies it, and encoder.hpp drives the writing. Numbers are LEB128. For `Add(x, x)`
// with `x = Num(1)`, the table is as follows, where a quoted string stands for its length and its bytes:
//
//     2                          There are two entries.
//     2 "Num" 0 0 1 "value"      kNewTypeEntry: the key, version 0, no versioned ancestors, and one field.
//     3 2                        kInt, and 1 in zigzag form.
//     2 "Add" 0 0 2 "lhs" "rhs"  kNewTypeEntry again.
//     9 1 9 1                    Two times kReference, to the entry one back.
//
// A further Num would start with just 3, which is kFirstTypeEntry.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <reflir/impl/io/crc32.hpp>
#include <reflir/impl/io/encoder.hpp>
#include <reflir/impl/io/output.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

/// As with PNG's signature, any tool that treats the file as text damages these bytes, so the damage is noticed.
inline constexpr std::string_view kBinaryMagic = "\x89RFL\r\n\x1A\n";
inline constexpr std::uint32_t kBinaryVersion = 2;

struct BinaryHeader {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t checksum;  ///< The CRC-32 of everything after this member, up to the end of the table.
  std::uint64_t table_end;
  std::uint64_t file_size;
};
static_assert(sizeof(BinaryHeader) == 32);
inline constexpr std::size_t kChecksumStart = offsetof(BinaryHeader, table_end);

/// The number that starts an entry. kFirstTypeEntry + n starts a node of the n-th type that the file has declared.
enum EntryTag : std::uint8_t { kValueEntry, kTensorEntry, kNewTypeEntry, kFirstTypeEntry };

enum class ValueTag : std::uint8_t {
  kNull,
  kFalse,
  kTrue,
  kInt,
  kUInt,
  kFloat64,
  kFloat32,
  kDataType,
  kText,
  kReference,
  kList,
  kMap,
  kCase,
  kSome,
  kNewName,
  kName,
};

/// The number of zero bytes that go between `offset` and the next tensor.
inline std::size_t PaddingAfter(std::size_t offset) { return -offset % NDArrayNode::kAlignment; }

/// The Encoder's sink for the binary format. The constructor encodes the whole graph.
REFLIR_LAZY
class BinaryWriter {
 public:
  BinaryWriter(const Object* root, SaveChecks checks) : table_(root, {&enum_names_}) {
    BinaryHeader header{{}, kBinaryVersion, 0, 0, 0};
    kBinaryMagic.copy(header.magic.data(), header.magic.size());
    constexpr std::size_t kUsualEntry = 16;
    out_.Expect(kUsualEntry * table_.size());
    Raw(header);
    Number(table_.size());
    Encoder(table_, *this, checks).Run();
    head_ = out_.Take();
    chunks_.push_back(head_);
    header.file_size = header.table_end = head_.size();
    for (const std::string_view tensor : tensors_) {
      static constexpr std::array<char, NDArrayNode::kAlignment> kZeros{};
      header.file_size += chunks_.push_back({kZeros.data(), PaddingAfter(header.file_size)}).size();
      header.file_size += chunks_.push_back(tensor).size();
    }
    std::memcpy(head_.data(), &header, sizeof header);
    header.checksum = Crc32(std::string_view(head_).substr(kChecksumStart));
    std::memcpy(head_.data(), &header, sizeof header);
    size_ = header.file_size;
  }
  BinaryWriter(const BinaryWriter&) = delete;
  BinaryWriter& operator=(const BinaryWriter&) = delete;
  ~BinaryWriter() = default;

  /// The file in pieces, with the tensors where they already are in memory.
  [[nodiscard]] const LeanVector<std::string_view>& chunks() const { return chunks_; }

  /// The file as one string. Call it at most once, and do not use `chunks` afterwards.
  std::string Take() {
    head_.reserve(size_);
    for (std::size_t i = 1; i < chunks_.size(); ++i) head_ += chunks_[i];
    return std::move(head_);
  }

  template <class WriteField>
  void NodeEntry(std::uint32_t id, const TypeInfo& type, WriteField write) {
    id_ = id;
    const std::uint32_t index = RecordOf(type).index;  // Not the TypeInfo, of which each module has its own.
    if (index < type_tags_.size() && type_tags_[index] != 0) {
      Number(type_tags_[index]);
    } else {
      DeclareType(type, index);
    }
    for (const FieldInfo& field : FieldsOf(type).stored()) write(field);
  }

  template <class WriteValue>
  void ValueEntry(std::uint32_t id, std::string_view /*key*/, WriteValue write) {
    id_ = id;
    Number(kValueEntry);
    write();
  }

  void TensorEntry(std::uint32_t /*id*/, const NDArrayNode& array) {
    Number(kTensorEntry);
    Bytes(array.dtype().name());
    Number(array.ndim());
    for (const std::int64_t size : array.shape()) Number(size);
    if (array.dtype().is_string()) {
      for (const String& text : array.values<String>()) Bytes(text);
    } else {
      Raw(Crc32(tensors_.push_back(array.bytes())));
    }
  }

  /// Uses zigzag encoding, so that small negative numbers are short too.
  void Int(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    Tagged(ValueTag::kInt, bits << 1 ^ (0 - (bits >> 63)));
  }

  void Scalar(const Any& value, Typing typing) {
    const std::uint64_t bits = value.bits();
    switch (value.kind()) {
      case Any::Kind::kBool: return Tag(bits != 0 ? ValueTag::kTrue : ValueTag::kFalse);
      case Any::Kind::kInt: return Int(static_cast<std::int64_t>(bits));
      case Any::Kind::kUInt: return Tagged(ValueTag::kUInt, bits);
      case Any::Kind::kFloat:
        Tag(typing == Typing::kFloat32 ? ValueTag::kFloat32 : ValueTag::kFloat64);
        return typing == Typing::kFloat32 ? Raw(value.cast<float>()) : Raw(bits);
      case Any::Kind::kDataType: Tag(ValueTag::kDataType); return Bytes(Brief(value));
      default: return Tag(ValueTag::kNull);
    }
  }

  /// Writes an enumerator's name in full the first time, and as an index after that.
  void Name(std::string_view name, const Any& /*number*/) {
    const std::size_t count = names_.size();
    std::size_t& index = names_[std::string(name)];
    if (names_.size() == count) return Tagged(ValueTag::kName, index);
    index = count;
    Tag(ValueTag::kNewName);
    Bytes(name);
  }

  void Text(std::string_view text) {
    Tag(ValueTag::kText);
    Bytes(text);
  }

  void Reference(std::uint32_t id) { Tagged(ValueTag::kReference, id_ - id); }

  template <class WriteItem>
  void List(std::size_t count, WriteItem write) {
    Tagged(ValueTag::kList, count);
    for (std::size_t i = 0; i < count; ++i) write(i);
  }

  template <class WriteKey, class WriteValue>
  void Pairs(std::size_t count, WriteKey write_key, WriteValue write_value) {
    Tagged(ValueTag::kMap, count);
    for (std::size_t i = 0; i < count; ++i) {
      write_key(i);
      write_value(i);
    }
  }

  template <class WriteMember>
  void Struct(const FieldTable& table, WriteMember write) {
    Pairs(
        table.size(), [&](std::size_t i) { Text(table[i].name); }, [&](std::size_t i) { write(table[i]); });
  }

  template <class WriteValue>
  void Case(std::int64_t index, WriteValue write) {
    if (index == CaseNode::kEngaged) {
      Tag(ValueTag::kSome);
    } else {
      Tagged(ValueTag::kCase, index);
    }
    write();
  }

 private:
  static constexpr std::size_t kLongestNumber = 10;

  REFLIR_NOINLINE void DeclareType(const TypeInfo& type, std::uint32_t index) {
    if (index >= type_tags_.size()) type_tags_.resize(index + 1);
    type_tags_[index] = kFirstTypeEntry + type_count_++;
    Number(kNewTypeEntry);
    Bytes(type.key);
    CheckWritable(type);
    Number(VersionOf(type));
    std::size_t ancestors = 0;
    ForEachVersionedAncestor(type, [&](const TypeInfo& /*ancestor*/, std::uint32_t /*version*/) { ++ancestors; });
    Number(ancestors);
    ForEachVersionedAncestor(type, [&](const TypeInfo& ancestor, std::uint32_t version) {
      Bytes(ancestor.key);
      Number(version);
    });
    Number(FieldsOf(type).stored().size());
    for (const FieldInfo& field : FieldsOf(type).stored()) Bytes(field.name);
  }

  void Tag(ValueTag tag) { out_.Put(static_cast<char>(tag)); }

  REFLIR_INLINE void Tagged(ValueTag tag, std::uint64_t value) {
    char* next = out_.Reserve(1 + kLongestNumber);
    *next = static_cast<char>(tag);
    FinishNumber(next + 1, value);
  }

  REFLIR_INLINE void Number(std::uint64_t value) { FinishNumber(out_.Reserve(kLongestNumber), value); }

  REFLIR_INLINE void FinishNumber(char* next, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) *next++ = static_cast<char>(value | 0x80);
    *next++ = static_cast<char>(value);
    out_.AdvanceTo(next);
  }

  void Bytes(std::string_view bytes) {
    Number(bytes.size());
    out_.Put(bytes);
  }

  template <class T>
  void Raw(const T& value) {
    out_.Put({reinterpret_cast<const char*>(&value), sizeof value});
  }

  EnumNames<Late> enum_names_;
  NodeTable<SavedChildren<Late>> table_;
  LeanMap<Lazily<std::string, Late>, std::size_t> names_;
  Output out_;
  std::uint32_t id_ = 0;
  Lazily<LeanVector<std::size_t>, Late> type_tags_;  ///< By type index: its entry tag, or 0 if undeclared.
  std::size_t type_count_ = 0;
  Lazily<LeanVector<std::string_view>, Late> tensors_;
  std::string head_;  ///< The header and the node table.
  Lazily<LeanVector<std::string_view>, Late> chunks_;
  std::size_t size_ = 0;
};

}  // namespace reflir::detail
