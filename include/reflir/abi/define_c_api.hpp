// The macro that emits the definitions of the functions in c_api.h.
#pragma once

#include <reflir/impl/plugin/c_functions.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): `signature` is a declarator.
#define REFLIR_DETAIL_C_FUNCTION(signature, result, ...)      \
  extern "C" REFLIR_EXPORT int signature {                    \
    using namespace ::reflir::detail::c_api;                  \
    return CallAndStore(result, [&] { return __VA_ARGS__; }); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
/// Defines and exports the functions that c_api.h declares. Write `REFLIR_DEFINE_C_API();` at global scope in one
/// source file of the library that is to export them.
#define REFLIR_DEFINE_C_API()                                                                                          \
  extern "C" REFLIR_EXPORT const char* ReflirGetLastError() { return ::reflir::detail::c_api::LastError().c_str(); }   \
  extern "C" REFLIR_EXPORT int ReflirGetApiVersion() { return REFLIR_C_API_VERSION; }                                  \
  extern "C" REFLIR_EXPORT int ReflirRetain(ReflirObject* object) {                                                    \
    static_cast<void>(::reflir::detail::c_api::Borrow(object).Detach());                                               \
    return kReflirOk;                                                                                                  \
  }                                                                                                                    \
  extern "C" REFLIR_EXPORT int ReflirRelease(ReflirObject* object) {                                                   \
    const ::reflir::ObjectRef dropped(::reflir::detail::Adopt{}, reinterpret_cast<::reflir::Object*>(object));         \
    return kReflirOk;                                                                                                  \
  }                                                                                                                    \
  extern "C" REFLIR_EXPORT int ReflirLoadPlugin(const char* path) {                                                    \
    using namespace ::reflir::detail::c_api;                                                                           \
    bool loaded = false;                                                                                               \
    return CallAndStore(&loaded, [&] {                                                                                 \
      ::reflir::LoadPlugin(NotNull(path, "the path"));                                                                 \
      return true;                                                                                                     \
    });                                                                                                                \
  }                                                                                                                    \
  REFLIR_DETAIL_C_FUNCTION(ReflirTypeKey2Index(const char* key, uint32_t* index),                                      \
      index, ::reflir::TypeKey2Index(NotNull(key, "the key")))                                                         \
  REFLIR_DETAIL_C_FUNCTION(ReflirTypeIndex2Key(uint32_t index, const char** key),                                      \
      key, ::reflir::TypeIndex2Key(index).data())                                                                      \
  REFLIR_DETAIL_C_FUNCTION(ReflirGetTypeIndex(ReflirObject* object, uint32_t* index),                                  \
      index, BorrowNotNull(object)->type_index())                                                                      \
  REFLIR_DETAIL_C_FUNCTION(ReflirListAttrNames(ReflirObject* node, ReflirValue* names),                                \
      names, ::reflir::ListAttrNames(BorrowNotNull(node)))                                                             \
  REFLIR_DETAIL_C_FUNCTION(ReflirGetAttr(ReflirObject* node, const char* name, ReflirValue* value),                    \
      value, ::reflir::GetAttr(BorrowNotNull(node), NotNull(name, "the name")))                                        \
  REFLIR_DETAIL_C_FUNCTION(ReflirMakeNode(const char* key, const char* const* names, const ReflirValue* values,        \
                                          size_t count, ReflirValue* node),                                            \
      node, MakeNodeFromC(key, names, values, count))                                                                  \
  REFLIR_DETAIL_C_FUNCTION(ReflirMakeArray(const ReflirValue* items, size_t count, ReflirValue* array),                \
      array, ::reflir::Make<::reflir::ArrayNode>(FromC(items, count)))                                                 \
  REFLIR_DETAIL_C_FUNCTION(ReflirMakeMap(const ReflirValue* keys, const ReflirValue* values, size_t count,             \
                                         ReflirValue* map),                                                            \
      map, MakeMapFromC(keys, values, count))                                                                          \
  REFLIR_DETAIL_C_FUNCTION(ReflirGetSize(ReflirObject* container, size_t* size),                                       \
      size, SizeOf(BorrowNotNull(container)))                                                                          \
  REFLIR_DETAIL_C_FUNCTION(ReflirGetItem(ReflirObject* container, size_t index, ReflirValue* item),                    \
      item, ItemOf(BorrowNotNull(container), index))                                                                   \
  REFLIR_DETAIL_C_FUNCTION(ReflirGetKey(ReflirObject* map, size_t index, ReflirValue* key),                            \
      key, EntryOf(BorrowNotNull(map), index).key)                                                                     \
  REFLIR_DETAIL_C_FUNCTION(ReflirCallGlobalFunc(const char* name, const ReflirValue* args, size_t count,               \
                                                ReflirValue* result),                                                  \
      result, ::reflir::GetGlobalFunc(NotNull(name, "the name")).CallPacked(FromC(args, count)))                       \
  REFLIR_DETAIL_C_FUNCTION(ReflirRepr(ReflirObject* object, ReflirValue* text),                                        \
      text, ::reflir::Repr(Borrow(object)))                                                                            \
  REFLIR_DETAIL_C_FUNCTION(ReflirSave(ReflirObject* root, int format, ReflirValue* bytes),                             \
      bytes, Save(Borrow(root), format))                                                                               \
  REFLIR_DETAIL_C_FUNCTION(ReflirLoad(const char* bytes, size_t size, ReflirValue* root),                              \
      root, Load(Text(bytes, size)))                                                                                   \
  static_assert(true, "takes the semicolon")
// clang-format on
