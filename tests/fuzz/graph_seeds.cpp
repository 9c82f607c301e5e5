// Writes the seeds for JSON, binary and text: random graphs with every kind of field, and modules. It also converts a
// sample of the ONNX seeds that model_seeds.py has written to the same folder.
#include <filesystem>
#include <iostream>
#include <reflir/formats/onnx/import.hpp>
#include <set>

#include "../examples/loops.hpp"
#include "fuzz/modules.hpp"
#include "support/everything.hpp"
#include "support/random_terms.hpp"
#include "support/scoped.hpp"
#include "support/tricky.hpp"

int main(int argc, char** argv) try {
  using namespace reflir;
  namespace fs = std::filesystem;
  if (argc != 2) throw ValueError("usage: graph_seeds FOLDER");
  const fs::path folder = argv[1];
  for (const char* target : {"json", "binary", "generic", "loops", "rir", "rules"})
    fs::create_directories(folder / target);
  int count = 0;
  const auto save = [&](const ObjectRef& root) {
    SaveJSONFile(root, folder / "json" / StrCat(count));
    SaveTextFile(root, folder / (root->IsInstance<ModuleNode>() ? "rir" : "generic") / StrCat(count));
    SaveBinaryFile(root, folder / "binary" / StrCat(count++));
  };
  for (std::uint32_t seed = 0; seed < 40; ++seed) save(test::RandomGraph(seed).Build(static_cast<int>(seed % 4)));
  for (std::uint32_t seed = 0; seed < 100; ++seed) {
    using test::RandomTerms;
    WriteFile(folder / "loops" / StrCat(seed), ToText(RandomTerms("loops.", seed).Next<loops::Located>()));
    SaveTextFile(RandomTerms("scoped.", seed).Next<scoped::Term>(), folder / "generic" / StrCat("scoped", seed));
    SaveTextFile(RandomTerms("tricky.", seed).Next<tricky::Any>(), folder / "generic" / StrCat("tricky", seed));
  }
  for (const char* rule :
       {"zero: ?x + 0 => ?x  // A comment.\n?x - ?x => 0", "turn: ?x * (?y + ?z) <=> ?x * ?y + ?x * ?z",
        "a: let t = ?e in t => ?e\nb: min(?x, ?x) =>\n  let u = ?x in u", "?b[?i...] = ?b[?i...]; => { }",
        "for ?i in ?n..?n { ?s... } => if ?n < 1 { ?s... } else { }",
        "#loops.Int(value=?n) * -1 => 0 - #loops.Int(value=?n)", "$1 = ?x + 1; $1 * $1 => ?x",
        "for i in 0..1 { ?s } #{parallel=true} => ?s", "func ?f(?p) { } => func g(?p, q) { }"}) {
    WriteFile(folder / "rules" / StrCat(count++), rule);
  }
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
