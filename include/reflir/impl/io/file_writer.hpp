// Replacing a file atomically. Every file that reflir writes goes through here.
//
// The content goes to a temporary file in the target's folder, which is synced to disk and then renamed over the
// target. A file may also have side files that it refers to by name, such as the weights of an ONNX model. Those are
// written first, under names that are free, so the one rename commits them all. To save "model" over an older one:
//
//     Call                Effect
//     AddBeside(".data")  "model.data" exists with other bytes, so "model.1.data" is written, and that name returned.
//     Commit              ".reflir-<process>-0.tmp" is written, and renamed to "model".
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <reflir/impl/io/file_owner.hpp>
#include <reflir/impl/io/open_file.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/interrupt.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/windows.hpp>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

namespace reflir::detail {

using Chunks = std::span<const std::string_view>;

/// Replaces one file. If it is destroyed before Commit has succeeded, as after an exception, it removes the files that
/// it has made, and no existing file has changed.
REFLIR_LAZY
class FileWriter {
  using Path = std::filesystem::path;

 public:
  explicit FileWriter(const Path& path) : path_(path), target_(path) {
    namespace fs = std::filesystem;
    if (path.native().find(Path::value_type{0}) != std::string::npos) Fail(EINVAL);
    std::error_code failure;
    status_ = IsWindowsDevice(path) ? fs::file_status(fs::file_type::character) : fs::status(path, failure);
    for (int hops = 0; !(is_descriptor_ = IsDescriptor(target_)) && fs::is_symlink(target_, failure); ++hops) {
      if (hops == 40) Fail(ELOOP);
      target_ = target_.parent_path() / fs::read_symlink(target_, failure);
    }
    // A rename would replace a read-only file, so check that the target may be written.
    if (fs::exists(status_) && !is_stream() && !OpenFile<Late>(target_, "ab")) Fail(errno);
  }
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  ~FileWriter() {
    std::error_code failure;
    for (const Path& made : uncommitted_) std::filesystem::remove(made, failure);
  }

  /// Whether the target is a pipe, a device or a link to an open file. Such a target is written directly, and has no
  /// folder for side files.
  [[nodiscard]] bool is_stream() const {
    return is_descriptor_ || (std::filesystem::exists(status_) && !std::filesystem::is_regular_file(status_));
  }

  /// Writes a side file called "<file name><suffix>", and returns its name. An existing file of that name is never
  /// overwritten, since some other file may refer to it. It is reused if it has exactly these bytes, and otherwise a
  /// number goes before the suffix.
  std::string AddBeside(std::string_view suffix, Chunks chunks) {
    namespace fs = std::filesystem;
    for (int number = 0;; ++number) {
      std::string name = StrCat(target_.filename().string(), number == 0 ? "" : StrCat('.', number), suffix);
      const Path place = target_.parent_path() / name;
      // If the path is a symbolic link, a reader may also look in the link's folder, so the name must be free there
      // too.
      const Path rival = path_.parent_path() / name;
      std::error_code failure;
      if (fs::exists(rival, failure) && !fs::equivalent(rival, place, failure)) continue;
      if (Create(place, chunks) || Holds(place, chunks)) return name;
    }
  }

  void Commit(Chunks chunks) {
    if (is_stream()) return Stream(chunks);
    for (int attempt = 0; !Create(TemporaryPath(attempt), chunks);) ++attempt;
    CheckInterrupt(InterruptCheck::kLastChance);
    std::error_code failure;
    std::filesystem::rename(uncommitted_.back(), target_, failure);
    if (failure && !ReplaceMapped()) Fail(failure.default_error_condition().value());
    uncommitted_.clear();
  }

 private:
  /// The number of bytes between checks for an interrupt.
  static constexpr std::size_t kStep = std::size_t{4} << 20;

  [[noreturn]] void Fail(int code) const { ThrowFileError(code, "write", path_); }

  [[nodiscard]] Path TemporaryPath(int attempt) const {
#ifdef _WIN32
    const auto process = windows::GetCurrentProcessId();
#else
    const auto process = getpid();
#endif
    return target_.parent_path() / StrCat(".reflir-", process, '-', attempt, ".tmp");
  }

  /// The fallback if the rename fails. Windows cannot rename over a mapped file, but can rename the mapped file itself.
  /// So the target is moved aside first, and is deleted once its last user closes it.
  bool ReplaceMapped() {
#ifdef _WIN32
    namespace fs = std::filesystem;
    std::error_code failure;
    int attempt = 0;
    while (fs::exists(TemporaryPath(attempt), failure)) ++attempt;
    const Path aside = TemporaryPath(attempt);
    if (fs::rename(target_, aside, failure); failure) return false;
    if (fs::rename(uncommitted_.back(), target_, failure); failure) {
      fs::rename(aside, target_, failure);
      return false;
    }
    constexpr windows::Word kToDelete = 0x10000;
    constexpr windows::Word kDeleteOnceClosed = 0x4000000;
    void* old = windows::OpenShared(aside.c_str(), kToDelete, kDeleteOnceClosed);
    if (old != windows::NoFile()) windows::CloseHandle(old);
    return true;
#else
    return false;
#endif
  }

  static Path FolderOf(const Path& path) {
    std::error_code failure;
    return std::filesystem::canonical(path.has_parent_path() ? path.parent_path() : ".", failure);
  }

  /// Whether the path is a device such as NUL, CON or a named pipe, whose full name starts with `\\.\` and has no
  /// drive. std::filesystem cannot give the status of those.
  static bool IsWindowsDevice([[maybe_unused]] const Path& path) {
#ifdef _WIN32
    std::error_code failure;
    const std::wstring full = std::filesystem::absolute(path, failure).native();
    return full.starts_with(LR"(\\.\)") && full.find(L':') == std::wstring::npos;
#else
    return false;
#endif
  }

  /// Whether the path names an open file descriptor, as /dev/fd/1 and /proc/self/fd/1 do.
  static bool IsDescriptor(const Path& path) {
    const std::string folder = FolderOf(path).generic_string();
    return folder == "/dev/fd" || (folder.starts_with("/proc/") && folder.ends_with("/fd"));
  }

  /// Returns a file's content, or "" if it cannot be opened.
  static std::string TextOf(const Path& path) {
    const auto file = OpenFile<Late>(path, "rb");
    return file ? ReadRest(file.get(), path) : "";
  }

  void Write(std::FILE* file, Chunks chunks) const {
    for (std::string_view chunk : chunks) {
      for (std::size_t size = 0; !chunk.empty(); chunk.remove_prefix(size)) {
        CheckInterrupt();
        size = Min(chunk.size(), kStep);
        if (std::fwrite(chunk.data(), 1, size, file) != size) FailToWrite();
      }
    }
    if (std::fflush(file) != 0) FailToWrite();
  }

  [[noreturn]] void FailToWrite() const {
    const int code = errno;
    if (code == EINTR) CheckInterrupt(InterruptCheck::kLastChance);
    Fail(code);
  }

  /// Writes a new file and syncs it to disk, or returns false if the name is taken. The new file gets the owner and the
  /// permissions of the one that is being replaced.
  bool Create(const Path& place, Chunks chunks) {
    // The entry is allocated first, so that nothing can throw between creating the file and recording it.
    Path entry = place;
    uncommitted_.MakeRoom(1);
    auto file = OpenFile<Late>(place, "wbx");
    if (!file && errno == EEXIST) return false;
    if (!file) Fail(errno);
    uncommitted_.push_back(std::move(entry));
    std::error_code failure;
    if (std::filesystem::exists(status_)) {
      CopyOwner(target_, file.get());
      std::filesystem::permissions(place, status_.permissions(), failure);
    }
    Write(file.get(), chunks);
#ifdef _WIN32
    const int synced = _commit(_fileno(file.get()));
#else
    const int synced = fsync(fileno(file.get()));
#endif
    if (synced != 0 || std::fclose(file.release()) != 0) Fail(errno);
    return true;
  }

  /// Whether `place` is a regular file with exactly these bytes.
  static bool Holds(const Path& place, Chunks chunks) {
    namespace fs = std::filesystem;
    std::size_t total = 0;
    for (const std::string_view chunk : chunks) total += chunk.size();
    std::error_code failure;
    if (!fs::is_regular_file(fs::symlink_status(place, failure)) || fs::file_size(place, failure) != total)
      return false;
    const auto file = OpenFile<Late>(place, "rb");
    if (!file) return false;
    std::string found;
    for (std::string_view chunk : chunks) {
      for (; !chunk.empty(); chunk.remove_prefix(found.size())) {
        CheckInterrupt();
        found.resize(Min(chunk.size(), kStep));
        if (std::fread(found.data(), 1, found.size(), file.get()) != found.size() || !chunk.starts_with(found)) {
          return false;
        }
      }
    }
    return true;
  }

  /// Writes directly to a target for which `is_stream` holds. For a descriptor it keeps the append mode, and refuses a
  /// file that this process has mapped.
  void Stream(Chunks chunks) const {
    bool appends = false;
    if (is_descriptor_) {
      std::error_code failure;
      const std::string behind = std::filesystem::read_symlink(target_, failure).string();
      if (behind.starts_with('/') && TextOf("/proc/self/maps").find(' ' + behind + '\n') != std::string::npos) {
        throw IOError(EBUSY, "cannot write ", Quoted(path_.string()), " in place, because a loaded model reads ",
                      Quoted(behind), "; save by that name instead");
      }
      // Going through stdout or stderr keeps these bytes in order with whatever else the process prints.
      const bool own = FolderOf(target_) == FolderOf("/dev/fd/1");
      if (own && target_.filename() == "1") return Write(stdout, chunks);
      if (own && target_.filename() == "2") return Write(stderr, chunks);
      const std::string facts = TextOf(FolderOf(target_).parent_path() / "fdinfo" / target_.filename());
      constexpr std::string_view kFlags = "flags:";
      constexpr long kAppend = 02000;
      const std::size_t flags = facts.find(kFlags);
      appends = flags != std::string::npos && (std::strtol(&facts[flags + kFlags.size()], nullptr, 8) & kAppend) != 0;
    }
    const auto file = OpenFile<Late>(path_, appends ? "ab" : "wb");
    if (!file) FailToWrite();
    Write(file.get(), chunks);
  }

  Path path_;
  Path target_;  ///< `path_` after following symbolic links.
  std::filesystem::file_status status_;
  bool is_descriptor_ = false;
  Lazily<LeanVector<Path>, Late> uncommitted_;  ///< The files that the destructor removes.
};

}  // namespace reflir::detail
