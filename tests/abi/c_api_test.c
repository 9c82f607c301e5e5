/* The C API, used from C99. */
#include <pthread.h>
#include <reflir/c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) Check(condition, __LINE__)
#define OK(call) CHECK((call) == kReflirOk)
#define FAILS(call, status, word) CHECK((call) == (status) && strstr(ReflirGetLastError(), word) != NULL)

static void Check(int condition, int line) {
  if (condition) return;
  fprintf(stderr, "line %d failed; the last error is: %s\n", line, ReflirGetLastError());
  exit(1);
}

static void* FailOnAnotherThread(void* unused) {
  uint32_t index = 0;
  CHECK(*ReflirGetLastError() == '\0');
  FAILS(ReflirTypeKey2Index("elsewhere", &index), kReflirKeyError, "elsewhere");
  return unused;
}

/* Callers in other languages spell these out, so they can never change. */
static void TestLayout(void) {
  const int statuses[] = {kReflirOk,         kReflirError,      kReflirTypeError,      kReflirValueError,
                          kReflirKeyError,   kReflirIndexError, kReflirAttributeError, kReflirIOError,
                          kReflirOutOfMemory};
  const int kinds[] = {kReflirNull,  kReflirBool,     kReflirInt,    kReflirUInt,
                       kReflirFloat, kReflirDataType, kReflirObject, kReflirString};
  for (int i = 0; i < 9; ++i) CHECK(statuses[i] == i);
  for (int i = 0; i < 8; ++i) CHECK(kinds[i] == i);
  CHECK(kReflirJSON == 0 && kReflirBinary == 1);
  CHECK(ReflirGetApiVersion() == 1);
  if (sizeof(void*) != 8) return;
  CHECK(offsetof(ReflirValue, integer) == 8 && offsetof(ReflirValue, real) == 16 && offsetof(ReflirValue, text) == 24);
  CHECK(offsetof(ReflirValue, size) == 32 && offsetof(ReflirValue, object) == 40 && sizeof(ReflirValue) == 48);
}

static void TestTypes(void) {
  uint32_t index = 0;
  const char* key = NULL;
  pthread_t thread;
  OK(ReflirTypeKey2Index("common.Group", &index));
  OK(ReflirTypeIndex2Key(index, &key));
  CHECK(strcmp(key, "common.Group") == 0);
  FAILS(ReflirTypeIndex2Key(999999, &key), kReflirIndexError, "999999");
  FAILS(ReflirTypeKey2Index(NULL, &index), kReflirValueError, "NULL");
  FAILS(ReflirTypeKey2Index("common.Group", NULL), kReflirValueError, "NULL");
  FAILS(ReflirTypeKey2Index("common.Grup", &index), kReflirKeyError, "common.Group");
  CHECK(pthread_create(&thread, NULL, FailOnAnotherThread, NULL) == 0 && pthread_join(thread, NULL) == 0);
  CHECK(strstr(ReflirGetLastError(), "common.Grup") != NULL);
}

static void TestNodes(void) {
  const char* names[] = {"members", "title"};
  ReflirValue values[] = {{.kind = kReflirNull}, {.kind = kReflirString, .text = "a\0b", .size = 3}};
  ReflirValue shape, group, got, item;
  size_t size = 0;
  OK(ReflirMakeNode("common.Shape", NULL, NULL, 0, &shape));
  FAILS(ReflirMakeNode("common.Group", names, values, 2, &group), kReflirTypeError, "members");
  OK(ReflirMakeArray(&shape, 1, &values[0]));
  OK(ReflirMakeNode("common.Group", names, values, 2, &group));
  OK(ReflirRelease(values[0].object));
  OK(ReflirRetain(group.object));
  OK(ReflirRelease(group.object));

  OK(ReflirGetAttr(group.object, "title", &got));
  CHECK(got.kind == kReflirString && got.size == 3 && memcmp(got.text, "a\0b", 4) == 0);
  OK(ReflirRelease(got.object));
  FAILS(ReflirGetAttr(group.object, "titel", &got), kReflirAttributeError, "title");
  FAILS(ReflirGetAttr(NULL, "title", &got), kReflirValueError, "NULL");

  OK(ReflirListAttrNames(group.object, &got));
  OK(ReflirGetSize(got.object, &size));
  OK(ReflirGetItem(got.object, 1, &item));
  CHECK(size == 3 && strcmp(item.text, "members") == 0);
  FAILS(ReflirGetItem(got.object, 3, &item), kReflirIndexError, "3");
  FAILS(ReflirGetSize(group.object, &size), kReflirTypeError, "common.Group");
  OK(ReflirRelease(item.object));
  OK(ReflirRelease(got.object));

  for (int format = kReflirJSON; format <= kReflirBinary; ++format) {
    ReflirValue bytes, loaded;
    OK(ReflirSave(group.object, format, &bytes));
    FAILS(ReflirLoad(bytes.text, bytes.size / 2, &loaded), kReflirValueError, "the file");
    OK(ReflirLoad(bytes.text, bytes.size, &loaded));
    OK(ReflirCallGlobalFunc("common.count", &loaded, 1, &got));
    CHECK(got.kind == kReflirInt && got.integer == 1 && got.object == NULL);
    OK(ReflirRelease(bytes.object));
    OK(ReflirRelease(loaded.object));
  }
  OK(ReflirRepr(shape.object, &got));
  CHECK(strcmp(got.text, "common.Shape(scale=1.0)") == 0);
  OK(ReflirRelease(got.object));
  OK(ReflirRelease(shape.object));
  OK(ReflirRelease(group.object));
}

static void TestValues(void) {
  const ReflirValue values[] = {{.kind = kReflirUInt, .integer = -1},
                                {.kind = kReflirFloat, .real = 0.5},
                                {.kind = kReflirBool, .integer = 1},
                                {.kind = kReflirDataType, .text = "int8", .size = 4},
                                {.kind = 99}};
  ReflirValue got, map;
  for (int i = 0; i < 4; ++i) {
    OK(ReflirCallGlobalFunc("c.echo", &values[i], 1, &got));
    CHECK(got.kind == values[i].kind && got.integer == values[i].integer && got.real == values[i].real &&
          got.size == values[i].size);
    OK(ReflirRelease(got.object));
  }
  OK(ReflirMakeMap(values, values + 1, 2, &map));
  OK(ReflirGetKey(map.object, 1, &got));
  CHECK(got.real == 0.5);
  OK(ReflirGetItem(map.object, 1, &got));
  CHECK(got.kind == kReflirBool);
  OK(ReflirRelease(map.object));
  FAILS(ReflirCallGlobalFunc("c.echo", &values[4], 1, &got), kReflirValueError, "99");
  FAILS(ReflirCallGlobalFunc("c.throw_int", NULL, 0, &got), kReflirError, "exception");
  FAILS(ReflirLoadPlugin("./absent.so"), kReflirIOError, "absent.so");
}

int main(void) {
  TestLayout();
  TestTypes();
  TestNodes();
  TestValues();
  return 0;
}
