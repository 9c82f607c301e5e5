// The Windows functions that reflir calls, declared here because <windows.h> would bring thousands of macros.
//
// The types are exactly those of <windows.h>, so a program may include that too.
#pragma once

#ifdef _WIN32

// NOLINTBEGIN(readability-identifier-naming): the system's names.
struct _SECURITY_ATTRIBUTES;
struct HINSTANCE__;

namespace reflir::detail::windows {

using Word = unsigned long;
#ifdef _WIN64
using Size = unsigned long long;
using Procedure = long long(__stdcall*)();
#else
using Size = unsigned long;
using Procedure = int(__stdcall*)();
#endif
using Callback = void(__stdcall*)(void* data);

inline constexpr Word kReadOnlyPages = 2;
inline constexpr Word kWritablePages = 4;

#define REFLIR_IMPORT(Result) extern "C" __declspec(dllimport) Result __stdcall
REFLIR_IMPORT(Word) GetLastError();
REFLIR_IMPORT(Word) GetCurrentProcessId();
REFLIR_IMPORT(void*) GetProcessHeap();
REFLIR_IMPORT(int) CloseHandle(void* handle);

REFLIR_IMPORT(void*) VirtualAlloc(void* at, Size size, Word action, Word protection);
REFLIR_IMPORT(int) VirtualFree(void* at, Size size, Word action);

REFLIR_IMPORT(void*)
CreateFileW(const wchar_t* path, Word access, Word sharing, _SECURITY_ATTRIBUTES*, Word, Word, void*);
REFLIR_IMPORT(Word) GetFileSize(void* file, Word* high);
REFLIR_IMPORT(void*)
CreateFileMappingA(void* file, _SECURITY_ATTRIBUTES*, Word protection, Word, Word, const char* name);
REFLIR_IMPORT(void*) MapViewOfFile(void* mapping, Word access, Word offset_high, Word offset_low, Size size);
REFLIR_IMPORT(int) UnmapViewOfFile(const void* view);

REFLIR_IMPORT(HINSTANCE__*) LoadLibraryExW(const wchar_t* path, void* unused, Word flags);
REFLIR_IMPORT(int) GetModuleHandleExW(Word flags, const wchar_t* name, HINSTANCE__** module);
REFLIR_IMPORT(Procedure) GetProcAddress(HINSTANCE__* module, const char* name);
REFLIR_IMPORT(int) FreeLibrary(HINSTANCE__* module);

REFLIR_IMPORT(Word) FlsAlloc(Callback at_end);
REFLIR_IMPORT(void*) FlsGetValue(Word key);
REFLIR_IMPORT(int) FlsSetValue(Word key, void* value);

REFLIR_IMPORT(int) IsThreadAFiber();
REFLIR_IMPORT(void*) ConvertThreadToFiberEx(void* data, Word flags);
REFLIR_IMPORT(int) ConvertFiberToThread();
REFLIR_IMPORT(void*) CreateFiberEx(Size committed, Size reserved, Word flags, Callback start, void* data);
REFLIR_IMPORT(void) SwitchToFiber(void* fiber);
REFLIR_IMPORT(void) DeleteFiber(void* fiber);
#undef REFLIR_IMPORT

/// INVALID_HANDLE_VALUE.
inline void* NoFile() { return reinterpret_cast<void*>(~Size{0}); }

/// Opens an existing file so that others can still read, write, rename and delete it, as they can on other systems.
inline void* OpenShared(const wchar_t* path, Word access, Word flags) {
  constexpr Word kShareAll = 7;
  constexpr Word kOnlyIfItExists = 3;
  return CreateFileW(path, access, kShareAll, nullptr, kOnlyIfItExists, flags, nullptr);
}

}  // namespace reflir::detail::windows
// NOLINTEND(readability-identifier-naming)

#endif
