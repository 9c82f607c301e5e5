/* The C API. It is valid C99. One C++ source file of a program or library supplies the definitions, with
 * REFLIR_DEFINE_C_API() from <reflir/plugin.hpp>; the Python package's library has them too.
 *
 * Each function but the first two returns 0 on success. Otherwise it returns a ReflirStatus, leaves its results
 * unwritten, and sets the calling thread's message. No exception escapes.
 *
 * Arguments are borrowed. A ReflirValue that comes back is owned: pass its `object` to ReflirRelease.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*): this is C. */

/// A later version only adds functions and constants.
#define REFLIR_C_API_VERSION 1

/// What a function returns. Each but the first and the last stands for the C++ error of that name.
typedef enum ReflirStatus {
  kReflirOk = 0,
  kReflirError = 1,
  kReflirTypeError = 2,
  kReflirValueError = 3,
  kReflirKeyError = 4,
  kReflirIndexError = 5,
  kReflirAttributeError = 6,
  kReflirIOError = 7,
  kReflirOutOfMemory = 8
} ReflirStatus;

/// What a ReflirValue holds, and in which members.
typedef enum ReflirKind {
  kReflirNull = 0,
  kReflirBool = 1,      ///< integer, 0 or 1
  kReflirInt = 2,       ///< integer
  kReflirUInt = 3,      ///< integer, to be read as a uint64_t; it comes back only above INT64_MAX
  kReflirFloat = 4,     ///< real
  kReflirDataType = 5,  ///< text and size: its name
  kReflirObject = 6,    ///< object: a node, a tensor, a function, an array or a map
  kReflirString = 7     ///< text and size: any bytes
} ReflirKind;

/// For ReflirSave.
typedef enum ReflirFormat { kReflirJSON = 0, kReflirBinary = 1 } ReflirFormat;

/// A reference-counted node, tensor, function, array, map or string.
typedef struct ReflirObject ReflirObject;

/// A value of any kind. In one that comes back, `text` is followed by a NUL and lives until `object` is released, and
/// the members that its kind does not use are zero.
typedef struct ReflirValue {
  int32_t kind;
  int64_t integer;
  double real;
  const char* text;
  size_t size;
  ReflirObject* object;
} ReflirValue;

/// The REFLIR_C_API_VERSION that the library was built with.
int ReflirGetApiVersion(void);
/// Why this thread's last failed call failed. It lives until the next one does.
const char* ReflirGetLastError(void);

/// Gives the index of the type with this key. Indices are dense, and differ between runs.
int ReflirTypeKey2Index(const char* key, uint32_t* index);
/// Gives the key of the type with this index. The key is never freed.
int ReflirTypeIndex2Key(uint32_t index, const char** key);
/// Gives the index of the object's dynamic type.
int ReflirGetTypeIndex(ReflirObject* object, uint32_t* index);

/// These raise and lower the object's reference count. Both accept NULL.
int ReflirRetain(ReflirObject* object);
int ReflirRelease(ReflirObject* object);

/// Gives the names of the node's fields, as an array of strings.
int ReflirListAttrNames(ReflirObject* node, ReflirValue* names);
/// Reads a field.
int ReflirGetAttr(ReflirObject* node, const char* name, ReflirValue* value);
/// Makes a node of a registered type from `count` fields. The others take their defaults.
int ReflirMakeNode(const char* key, const char* const* names, const ReflirValue* values, size_t count,
                   ReflirValue* node);

/// These make an array of `count` items, and a map of `count` entries.
int ReflirMakeArray(const ReflirValue* items, size_t count, ReflirValue* array);
int ReflirMakeMap(const ReflirValue* keys, const ReflirValue* values, size_t count, ReflirValue* map);
/// Gives the number of items in an array, or of entries in a map.
int ReflirGetSize(ReflirObject* container, size_t* size);
/// An array's item, or the value of a map's entry.
int ReflirGetItem(ReflirObject* container, size_t index, ReflirValue* item);
/// The key of a map's entry. Entries are in the order of insertion.
int ReflirGetKey(ReflirObject* map, size_t index, ReflirValue* key);

/// Calls a function of the table that C++ and Python share.
int ReflirCallGlobalFunc(const char* name, const ReflirValue* args, size_t count, ReflirValue* result);

/// These give a string: the object's Repr, and the saved form of the graph under `root`. `format` is a ReflirFormat.
int ReflirRepr(ReflirObject* object, ReflirValue* text);
int ReflirSave(ReflirObject* root, int format, ReflirValue* bytes);
/// Loads a graph that was saved in either format.
int ReflirLoad(const char* bytes, size_t size, ReflirValue* root);

/// Adds a plugin's types and functions to the process.
int ReflirLoadPlugin(const char* path);

/* NOLINTEND(modernize-*) */

#ifdef __cplusplus
}
#endif
