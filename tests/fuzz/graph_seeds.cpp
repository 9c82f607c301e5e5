// Writes the seeds for JSON and binary: random graphs with every kind of field, and modules. It also converts a
// sample of the ONNX seeds that model_seeds.py has written to the same folder.
#include <filesystem>
#include <iostream>
#include <reflir/formats/onnx/import.hpp>
#include <set>

#include "fuzz/modules.hpp"
#include "support/everything.hpp"

int main(int argc, char** argv) try {
  using namespace reflir;
  namespace fs = std::filesystem;
  if (argc != 2) throw ValueError("usage: graph_seeds FOLDER");
  const fs::path folder = argv[1];
  fs::create_directories(folder / "json");
  fs::create_directories(folder / "binary");
  int count = 0;
  const auto save = [&](const ObjectRef& root) {
    SaveJSONFile(root, folder / "json" / StrCat(count));
    SaveBinaryFile(root, folder / "binary" / StrCat(count++));
  };
  for (std::uint32_t seed = 0; seed < 40; ++seed) save(test::RandomGraph(seed).Build(static_cast<int>(seed % 4)));
  for (const Module& module : fuzz::SampleModules()) save(module);
  int position = 0;
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder / "onnx"), {})) {
    try {
      if (position++ % 16 == 0) save(ImportOnnx(path));
    } catch (const Error&) {
      continue;  // Some seeds are meant to be refused.
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
