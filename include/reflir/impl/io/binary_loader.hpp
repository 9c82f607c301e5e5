// Reading the binary format. binary_writer.hpp shows the layout, and loader.hpp explains how nodes are built.
//
// Anyone can write a file with a correct checksum, so every length is checked as well.
#pragma once

#include <cstdint>
#include <memory>
#include <reflir/impl/io/binary_writer.hpp>
#include <reflir/impl/io/loader.hpp>
#include <reflir/impl/io/text_source.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail {

REFLIR_LAZY
class BinaryLoader {
 public:
  /// With an `owner`, tensors point into `file` and keep it alive. Without one they are copied.
  BinaryLoader(std::string_view file, std::shared_ptr<const void> owner, const LoadOptions& options)
      : file_(file), owner_(std::move(owner)), loader_(options, file.size()) {}

  ObjectRef Run() {
    const ObjectRef root = ReadFile();
    return loader_.BeginSecondPass() ? ReadFile() : root;
  }

 private:
  REFLIR_NOINLINE ObjectRef ReadFile() {
    types_.clear();
    current_.clear();
    names_.clear();
    ReadHeader();
    const std::size_t count = Count();
    loader_.CheckCount(count);
    loader_.Expect(count);
    while (loader_.size() < count) {
      const std::size_t start = table_.data() - file_.data();
      try {
        ReadEntry();
      } catch (Error& error) {
        if (field_ != nullptr) error.AddContext("field ", Quoted(*field_));
        error.AddContext("node ", loader_.size(), " at byte ", start);
        throw;
      }
    }
    if (!table_.empty() || next_tensor_ != file_.size())
      throw ValueError("the file holds bytes that belong to no node");
    return count == 0 ? nullptr : loader_.Entry(static_cast<std::int64_t>(count - 1));
  }

  /// A type as the file declares it, with the names of its fields in the file's order.
  struct SavedType {
    const TypeInfo* type;
    Versions versions;
    Lazily<LeanVector<std::string_view>, Late> names;
    bool current = false;  ///< Its versions and fields are those that the type has now.
  };

  /// Reads the next field's value. This is not a lambda, since the compiler would not inline one.
  struct FieldReader {
    REFLIR_INLINE Any operator()(const FieldInfo& field) const {
      loader->field_ = &field.name;
      Any value = loader->ReadValue(0);
      loader->field_ = nullptr;
      return value;
    }

    BinaryLoader* loader;
  };

  void ReadHeader() {
    if (file_.empty()) throw ValueError("the file is empty");
    TextSource::RefuseLfsPointer(file_);
    if (!kBinaryMagic.starts_with(file_.substr(0, kBinaryMagic.size()))) {
      if (file_.starts_with(kBinaryMagic.substr(0, 4)))
        throw ValueError("the file is corrupt at its start; was it copied as text?");
      throw ValueError("this is not a binary reflir file", file_[0] == '{' ? "; read JSON with LoadJSON" : "");
    }
    if (file_.size() < sizeof(BinaryHeader))
      throw ValueError("the file is truncated: it has only ", file_.size(), " bytes");
    const auto header = ReadAs<BinaryHeader>(file_.data());
    if (header.version == 0 || header.version > kBinaryVersion) {
      throw ValueError("the file has format version ", header.version,
                       ", but this release of reflir reads versions 1 to ", kBinaryVersion);
    }
    if (header.file_size != file_.size()) {
      throw ValueError("the file is ", header.file_size > file_.size() ? "truncated" : "corrupt", ": it has ",
                       file_.size(), " bytes, but its header says ", header.file_size);
    }
    if (header.table_end < sizeof header || header.table_end > file_.size() ||
        Crc32(file_.substr(kChecksumStart, header.table_end - kChecksumStart)) != header.checksum) {
      throw ValueError("the file is corrupt: the checksum of its node table is wrong");
    }
    table_ = file_.substr(sizeof header, header.table_end - sizeof header);
    next_tensor_ = header.table_end;
    version_ = header.version;
  }

  /// Takes the fast path for a node of a type that is declared already and is current.
  REFLIR_INLINE void ReadEntry() {
    const std::uint64_t tag = Number();
    const TypeInfo* type = tag - kFirstTypeEntry < current_.size() ? current_[tag - kFirstTypeEntry] : nullptr;
    if (type == nullptr) return ReadOtherEntry(tag);
    loader_.AddCurrentNode(*type, FieldReader{this}, [] { return true; });
  }

  REFLIR_NOINLINE void ReadOtherEntry(std::uint64_t tag) {
    if (tag == kValueEntry) return loader_.AddValue(ReadValue(0));
    if (tag == kTensorEntry) return loader_.Add(ReadTensor());
    if (tag == kNewTypeEntry) {
      tag = kFirstTypeEntry + types_.size();
      const SavedType& added = types_.push_back(ReadType());
      current_.push_back(added.current ? added.type : nullptr);
      if (loader_.is_scanning_versions()) current_.clear();
    }
    if (tag - kFirstTypeEntry >= types_.size()) throw ValueError("its type number ", tag, " was never declared");
    const SavedType& saved = types_[tag - kFirstTypeEntry];
    for (const std::string_view& name : saved.names) {
      field_ = &name;
      fields_.push_back({name, ReadValue(0)});
    }
    field_ = nullptr;
    loader_.AddNode(*saved.type, saved.versions, fields_);
  }

  SavedType ReadType() {
    const TypeInfo& type = GetTypeInfo(Bytes());
    const auto own = Any(Number()).cast<std::uint32_t>();
    SavedType saved{&type, version_ == 1 ? loader_.VersionsInFormat1(type, own) : Versions{}, {}};
    saved.versions[type.depth] = own;
    for (std::size_t count = version_ == 1 ? 0 : Count(); count > 0; --count) {
      const std::string_view key = Bytes();
      SetAncestorVersion(saved.versions, type, key, Any(Number()).cast<std::uint32_t>());
    }
    for (std::size_t count = Count(); count > 0; --count) saved.names.push_back(Bytes());
    const std::span<const FieldInfo> fields = FieldsOf(*saved.type).stored();
    saved.current = saved.versions == CurrentVersions(type) && fields.size() == saved.names.size();
    for (std::size_t i = 0; saved.current && i < fields.size(); ++i) saved.current = fields[i].name == saved.names[i];
    return saved;
  }

  NDArray ReadTensor() {
    const DataType dtype = DataType::Parse(Bytes());
    std::vector<std::int64_t> shape(Count());
    for (std::int64_t& size : shape) size = static_cast<std::int64_t>(Number());
    const std::size_t count = NDArrayNode::CountElements(shape, dtype);
    if (dtype.is_string()) {
      Lazily<std::vector<String>, Late> strings;
      while (strings.size() < count) strings.emplace_back(Bytes());
      return NDArray::FromValues(std::move(shape), strings);
    }
    const auto checksum = Raw<std::uint32_t>();
    const std::size_t start = next_tensor_ + PaddingAfter(next_tensor_);
    const std::size_t size = count * dtype.bytes();
    if (start > file_.size() || size > file_.size() - start)
      throw ValueError("its ", size, " bytes of data lie beyond the end of the file");
    const std::string_view bytes = file_.substr(start, size);
    const bool padding_is_zero =
        file_.substr(next_tensor_, start - next_tensor_).find_first_not_of('\0') == std::string_view::npos;
    if (!padding_is_zero || (loader_.options().verify_tensors && Crc32(bytes) != checksum)) {
      throw ValueError("the file is corrupt: the checksum of the tensor at byte ", start, " is wrong");
    }
    next_tensor_ = start + size;
    return owner_ ? NDArray::Borrow(std::move(shape), dtype, bytes, owner_)
                  : NDArray::FromBytes(std::move(shape), dtype, bytes);
  }

  /// Reads references and integers, which are the commonest values, inline.
  REFLIR_INLINE Any ReadValue(std::size_t depth) {
    const auto tag = Raw<ValueTag>();
    if (tag == ValueTag::kReference) return loader_.Entry(static_cast<std::int64_t>(loader_.size() - Number()));
    if (tag != ValueTag::kInt) return ReadOtherValue(tag, depth);
    const std::uint64_t folded = Number();
    return static_cast<std::int64_t>(folded >> 1 ^ (0 - (folded & 1)));
  }

  REFLIR_NOINLINE Any ReadOtherValue(ValueTag tag, std::size_t depth) {
    switch (tag) {
      case ValueTag::kNull: return {};
      case ValueTag::kFalse:
      case ValueTag::kTrue: return tag == ValueTag::kTrue;
      case ValueTag::kUInt: return Number();
      case ValueTag::kFloat64: return {Adopt{}, Any::Kind::kFloat, Raw<std::uint64_t>()};
      case ValueTag::kFloat32: return Raw<float>();
      case ValueTag::kText: return Bytes();
      case ValueTag::kNewName: return names_.push_back(Bytes());
      case ValueTag::kName: return EarlierName(Number());
      default: return ReadCompound(tag, depth + 1);
    }
  }

  [[nodiscard]] const Any& EarlierName(std::uint64_t number) const {
    if (number >= names_.size()) throw ValueError("its enumerator number ", number, " was never declared");
    return names_[number];
  }

  REFLIR_NOINLINE Any ReadCompound(ValueTag tag, std::size_t depth) {
    if (depth > loader_.options().max_nesting) ThrowTooDeep(loader_.options().max_nesting);
    if (tag == ValueTag::kDataType) return DataType::Parse(Bytes());
    if (tag == ValueTag::kSome) return loader_.Case(CaseNode::kEngaged, ReadValue(depth));
    if (tag == ValueTag::kCase) {
      const auto index = Any(Number()).cast<std::uint32_t>();
      return loader_.Case(index, ReadValue(depth));
    }
    if (tag == ValueTag::kList) {
      const std::size_t count = Count();
      Ref<ArrayNode> list = Make<ArrayNode>();
      ArrayItems& items = list.CopyOnWrite()->items;
      items.MakeRoom(Min<std::size_t>(count, 1024));  // Capped, since each nested list could claim a huge count.
      while (items.size() < count) items.push_back(ReadValue(depth));
      return list;
    }
    if (tag != ValueTag::kMap) throw ValueError("unknown value tag ", static_cast<int>(tag));
    Map<Any, Any> map;
    for (std::size_t count = Count(); count > 0; --count) {
      const Any key = ReadValue(depth);
      Loader<Late>::Insert(map, key, ReadValue(depth));
    }
    return map;
  }

  [[noreturn]] REFLIR_COLD static void ThrowShort() { throw ValueError("it runs past the end of the node table"); }

  REFLIR_INLINE std::string_view Take(std::size_t size) {
    if (size > table_.size()) ThrowShort();
    const std::string_view bytes(table_.data(), size);
    table_.remove_prefix(size);
    return bytes;
  }

  template <class T>
  T Raw() {
    return ReadAs<T>(Take(sizeof(T)).data());
  }

  /// Reads an unsigned LEB128 number.
  REFLIR_INLINE std::uint64_t Number() {
    return !table_.empty() && static_cast<unsigned char>(table_[0]) < 0x80 ? Raw<std::uint8_t>() : LongNumber();
  }

  std::uint64_t LongNumber() {
    std::uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      const std::uint64_t byte = Raw<std::uint8_t>();
      if (shift == 63 && byte > 1) throw ValueError("a number has more than 64 bits");
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
  }

  /// Reads a count of things that each take at least a byte, so it cannot exceed what is left of the table.
  std::size_t Count() {
    const std::uint64_t count = Number();
    if (count > table_.size()) throw ValueError("a count of ", count, " runs past the end of the node table");
    return count;
  }

  std::string_view Bytes() { return Take(Count()); }

  std::string_view file_;
  std::shared_ptr<const void> owner_;

  Loader<Late> loader_;
  std::string_view table_;       ///< The part of the node table that has not been read yet.
  std::size_t next_tensor_ = 0;  ///< The offset in the file at which the next tensor's padding starts.
  std::uint32_t version_ = 0;
  LeanVector<SavedType> types_;
  /// For each item of `types_`, its TypeInfo if it is current, and otherwise null. The whole vector is empty while the
  /// loader only scans for versions, which turns off the fast path.
  LeanVector<const TypeInfo*> current_;
  LeanVector<Any> names_;  ///< The names of enumerators, in the order in which the file introduced them.
  Lazily<std::vector<NamedValue>, Late> fields_;
  const std::string_view* field_ = nullptr;  ///< The one being read, for messages.
};

}  // namespace reflir::detail
