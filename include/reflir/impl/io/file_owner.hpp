// Giving a new file the owner of the one that it replaces. <sys/stat.h> would bring some sixty macros.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <reflir/impl/node/config.hpp>

#if defined(__linux__) || defined(__APPLE__)
#include <unistd.h>
#endif

namespace reflir::detail {

#ifdef __linux__
// Where the C library is known to have it, the reference is strong, so that a static link takes it in.
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 28
#define REFLIR_HAS_STATX
extern "C" REFLIR_EXPORT int ReflirFileStatus(int, const char*, int, unsigned, void*) REFLIR_SYMBOL("statx");
#else
REFLIR_WEAK int ReflirFileStatus(int, const char*, int, unsigned, void*) REFLIR_SYMBOL("statx");
#endif
#endif

/// Gives the open file `to` the owner and the group of `from`, as far as the process may. Only root can change the
/// owner, and a user may choose any group that they are in. Failure is ignored.
REFLIR_LAZY
void CopyOwner([[maybe_unused]] const std::filesystem::path& from, [[maybe_unused]] std::FILE* to) {
#if defined(__linux__)
  // Unlike `struct stat`, `struct statx` has one layout on every processor.
  struct alignas(8) {
    std::uint32_t before[5], user, group, after[57];
  } status{};
  constexpr int kWorkingFolder = -100;
  constexpr unsigned kUserAndGroup = 0x8 | 0x10;
#ifndef REFLIR_HAS_STATX
  if (&ReflirFileStatus == nullptr) return;
#endif
  if (ReflirFileStatus(kWorkingFolder, from.c_str(), 0, kUserAndGroup, &status) != 0) return;
#elif defined(__APPLE__)
  struct {
    std::uint32_t length, user, group;
  } status{};
  struct {
    std::uint16_t bitmaps = 5, reserved = 0;
    std::uint32_t user_and_group = 0x8000 | 0x10000, others[4] = {};
  } wanted;
  if (getattrlist(from.c_str(), &wanted, &status, sizeof status, 0) != 0) return;
#endif
#if defined(__linux__) || defined(__APPLE__)
  if (fchown(fileno(to), status.user, status.group) == 0) return;
  [[maybe_unused]] const int refused = fchown(fileno(to), static_cast<uid_t>(-1), status.group);
#endif
}

}  // namespace reflir::detail
