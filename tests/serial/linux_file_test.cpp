#ifdef __linux__

#include <sys/resource.h>

#include <csignal>
#include <reflir/algo/equal.hpp>
#include <reflir/impl/io/open_file.hpp>
#include <reflir/serial/json.hpp>

#include "support/check.hpp"
#include "support/nodes.hpp"
#include "support/paths.hpp"

namespace reflir::linux_file_test {

namespace fs = std::filesystem;

TEST_CASE("a save that runs out of room leaves the old file whole, and no other") {
  const test::Scratch scratch;
  const fs::path path = scratch.path() / "graph.json";
  SaveJSONFile(test::N(1), path);
  rlimit old_limit{};
  getrlimit(RLIMIT_FSIZE, &old_limit);
  const rlimit small{1000, old_limit.rlim_max};
  const auto old_handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string problem =
      test::ErrorProblem<IOError>([&] { SaveJSONFile(test::Chain(1000, 0), path); }, {"graph.json", "too large"});
  setrlimit(RLIMIT_FSIZE, &old_limit);
  std::signal(SIGXFSZ, old_handler);
  CHECK(problem.empty());
  CHECK(StructuralEqual(LoadJSONFile(path), test::N(1)));
  CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 1);
}

TEST_CASE("a save goes through a link, and keeps the permissions") {
  const test::Scratch scratch;
  const fs::path real = scratch.Write("real.json", "old");
  fs::permissions(real, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real.json", scratch.path() / "link.json");
  SaveJSONFile(test::N(1), scratch.path() / "link.json");
  CHECK(ReadFile(real).bytes == SaveJSON(test::N(1)));
  CHECK(fs::status(real).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("a link to an open file is written to, and what was appended before stays") {
  const test::Scratch scratch;
  const auto link_to = [](const detail::File<>& file) { return StrCat("/dev/fd/", fileno(file.get())); };
  const detail::File<> log = detail::OpenFile(scratch.Write("log", "before "), "a");
  WriteFile(link_to(log), "saved");
  std::fputs(" after", log.get());
  std::fflush(log.get());
  CHECK(ReadFile(scratch.path() / "log").bytes == "before saved after");

  const detail::File<> nameless = detail::OpenFile(scratch.Write("gone", "something longer"), "r+");
  fs::remove(scratch.path() / "gone");
  WriteFile(link_to(nameless), "new");
  CHECK(ReadFile(link_to(nameless)).bytes == "new");
  CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 1);

  const FileBytes mapped = MapFile(link_to(nameless));
  CHECK_ERROR(IOError, WriteFile(link_to(nameless), "x"), "a loaded model reads");
  CHECK(mapped.bytes == "new");
}

}  // namespace reflir::linux_file_test

#endif
