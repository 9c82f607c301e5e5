// What the functions of the C API do, apart from their signatures.
//
// REFLIR_DEFINE_C_API in abi/define_c_api.hpp emits the `extern "C"` functions. Each one that can fail passes its body
// to CallAndStore, which turns an exception into a status. A ReflirObject* is an Object* under another name.
#pragma once

#include <reflir/c_api.h>

#include <new>
#include <reflir/abi/plugin.hpp>
#include <reflir/algo/repr.hpp>
#include <reflir/impl/io/loader.hpp>
#include <reflir/reflect/global_func.hpp>
#include <reflir/serial/binary.hpp>
#include <reflir/serial/json.hpp>
#include <span>
#include <string>
#include <vector>

namespace reflir::detail::c_api {

inline std::string& LastError() {
  static thread_local std::string message;
  return message;
}

inline int Fail(ReflirStatus status, const char* message) noexcept {
  try {
    LastError() = message;
  } catch (const std::bad_alloc&) {
    LastError() = "out of memory";  // Short enough to need no allocation.
  }
  return status;
}

/// Returns the status for the exception that is being handled, and stores its message. Call it from a catch block.
inline int StatusOfException() noexcept {
  try {
    throw;
  } catch (const TypeError& error) {
    return Fail(kReflirTypeError, error.what());
  } catch (const ValueError& error) {
    return Fail(kReflirValueError, error.what());
  } catch (const KeyError& error) {
    return Fail(kReflirKeyError, error.what());
  } catch (const IndexError& error) {
    return Fail(kReflirIndexError, error.what());
  } catch (const AttributeError& error) {
    return Fail(kReflirAttributeError, error.what());
  } catch (const IOError& error) {
    return Fail(kReflirIOError, error.what());
  } catch (const std::bad_alloc&) {
    return Fail(kReflirOutOfMemory, "out of memory");
  } catch (const std::exception& error) {
    return Fail(kReflirError, error.what());
  } catch (...) {
    return Fail(kReflirError, "an exception that is not a std::exception");
  }
}

template <class T>
T* NotNull(T* pointer, const char* what) {
  if (pointer == nullptr) throw ValueError(what, " is NULL");
  return pointer;
}

template <class T>
std::span<const T> Span(const T* items, std::size_t count, const char* what) {
  return {count == 0 ? items : NotNull(items, what), count};
}

inline std::string_view Text(const char* text, std::size_t size) { return {Span(text, size, "the text").data(), size}; }

/// Returns a new handle to an object. The C caller keeps its own reference.
inline ObjectRef Borrow(const ReflirObject* object) { return Share(reinterpret_cast<const Object*>(object)); }

inline Any FromC(const ReflirValue& value) {
  switch (value.kind) {
    case kReflirNull: return {};
    case kReflirBool: return value.integer != 0;
    case kReflirInt: return value.integer;
    case kReflirUInt: return static_cast<std::uint64_t>(value.integer);
    case kReflirFloat: return value.real;
    case kReflirDataType: return DataType::Parse(Text(value.text, value.size));
    case kReflirObject: return Borrow(value.object);
    case kReflirString: return Text(value.text, value.size);
    default: throw ValueError(value.kind, " is not a ReflirKind");
  }
}

inline std::vector<Any> FromC(const ReflirValue* values, std::size_t count) {
  std::vector<Any> converted;
  for (const ReflirValue& value : Span(values, count, "the list of values")) converted.push_back(FromC(value));
  return converted;
}

/// Converts a result. The C caller gets a reference in `object`, which also keeps `text` alive.
inline ReflirValue ToC(const Any& any) {
  static_assert(static_cast<int>(Any::Kind::kObject) == kReflirObject &&
                static_cast<int>(Any::Kind::kFloat) == kReflirFloat);
  ReflirValue value{
      any.is<String>() ? kReflirString : static_cast<std::int32_t>(any.kind()), 0, 0, nullptr, 0, nullptr};
  if (any.kind() < Any::Kind::kFloat) value.integer = static_cast<std::int64_t>(any.bits());
  if (any.kind() == Any::Kind::kFloat) value.real = any.cast<double>();
  ObjectRef held = any.is<DataType>() ? String(Brief(any)) : Share(any.object());
  if (const StringNode* text = held.as<StringNode>()) {
    value.text = text->view().data();
    value.size = text->view().size();
  }
  value.object = reinterpret_cast<ReflirObject*>(const_cast<Object*>(held.Detach()));
  return value;
}

/// Runs `compute`, stores its result in `*result`, and returns kReflirOk. If it throws, this returns the error's
/// status.
template <class Result, class Compute>
int CallAndStore(Result* result, Compute compute) noexcept {
  try {
    NotNull(result, "the pointer for the result");
    if constexpr (std::same_as<Result, ReflirValue>) {
      *result = ToC(compute());
    } else {
      *result = compute();
    }
    return kReflirOk;
  } catch (...) {
    return StatusOfException();
  }
}

inline ObjectRef BorrowNotNull(const ReflirObject* object) { return Borrow(NotNull(object, "the object")); }

inline Any MakeNodeFromC(const char* key, const char* const* names, const ReflirValue* values, std::size_t count) {
  std::vector<NamedValue> fields;
  for (Any& value : FromC(values, count)) {
    fields.push_back({NotNull(NotNull(names, "the list of names")[fields.size()], "a name"), std::move(value)});
  }
  return MakeNode(NotNull(key, "the key"), fields);
}

inline Any MakeMapFromC(const ReflirValue* keys, const ReflirValue* values, std::size_t count) {
  const std::vector<Any> converted = FromC(values, count);
  Map<Any, Any> map;
  for (const Any& key : FromC(keys, count)) Loader<>::Insert(map, key, converted[map.size()]);
  return map;
}

inline std::size_t SizeOf(const ObjectRef& container) {
  return container.as<MapNode>() != nullptr ? EntriesOf(container.get()).size() : ItemsOf(Any(container)).size();
}

inline const MapNode::Entry& EntryOf(const Any& map, std::size_t index) {
  CheckIndex(index, EntriesOf(map).size(), "a Map");
  return EntriesOf(map)[index];
}

inline Any ItemOf(const ObjectRef& container, std::size_t index) {
  CheckIndex(index, SizeOf(container), "a container");
  return container.as<MapNode>() != nullptr ? EntryOf(container, index).value : ItemsOf(container.get())[index];
}

inline std::string Save(const ObjectRef& root, int format) {
  if (format != kReflirJSON && format != kReflirBinary) throw ValueError(format, " is not a ReflirFormat");
  return format == kReflirJSON ? SaveJSON(root) : SaveBinary(root);
}

inline ObjectRef Load(std::string_view bytes) {
  return bytes.starts_with('\x89') ? LoadBinary(bytes) : LoadJSON(bytes);
}

}  // namespace reflir::detail::c_api
