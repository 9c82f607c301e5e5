#include <reflir/formats/format.hpp>
#include <reflir/ir/infer_type.hpp>

#include "support/check.hpp"
#include "support/paths.hpp"

namespace reflir::format_test {

Module Rectifier() {
  return ModuleFromExpr(MakeCall(GetOp("Relu"), {MakeVar("image", MakeTensorType({2}, DataType::Float(32)))}));
}

Module LoadText(std::string_view content, const ModelOptions& options = {}) {
  return LoadModel(ModelSource{{content, nullptr}}, options);
}

REFLIR_REGISTER_FORMAT("word", {.detect =
                                    [](std::string_view content) {
                                      return content.starts_with("rectify!") ? Likeness::kCertain : Likeness::kNone;
                                    },
                                .load = [](const ModelSource&, const ModelOptions&) { return Rectifier(); },
                                .extension = ".word",
                                .save = [](const Module&, const std::filesystem::path& path,
                                           const SaveOptions&) { WriteFile(path, "rectify!"); }});

TEST_CASE("a model is saved by its extension and loaded by its content") {
  const test::Scratch scratch;
  for (const auto& [name, format] : {std::pair{"m.json", "json"}, {"m.RFL", "binary"}, {"m.word", "word"}}) {
    SaveModel(Rectifier(), scratch.path() / name);
    std::filesystem::rename(scratch.path() / name, scratch.path() / "model");
    CHECK(DetectFormat(ReadFile(scratch.path() / "model").bytes) == format);
    CHECK(StructuralEqual(LoadModel(scratch.path() / "model"), Rectifier()));
  }
  CHECK(StructuralEqual(LoadText("\xEF\xBB\xBF\r\n" + SaveJSON(Rectifier()->Lookup("main")->body)), Rectifier()));
  CHECK_ERROR(ValueError, SaveModel(Rectifier(), scratch.path() / "m.txt"), "m.txt", ".json", ".rfl");
  CHECK_ERROR(ValueError, SaveModel(Rectifier(), scratch.path() / "m.rfl", {.opset = 17}), "opset");
}

TEST_CASE("input types replace those in one of our files") {
  const std::string saved = SaveBinary(Rectifier());
  const Type wide = MakeTensorType({7}, DataType::Float(32));
  CHECK(GetShape(LoadText(saved, {.inputs = {{"image", wide}}})->Lookup("main")->body) == std::vector<std::int64_t>{7});
  CHECK_ERROR(KeyError, LoadText(saved, {.inputs = {{"imag", wide}}}), "'imag'", "did you mean 'image'");
  CHECK_ERROR(ValueError, LoadText(saved, {.init = "init.pb"}), "init net");
}

TEST_CASE("what is no model is named") {
  const test::Scratch scratch;
  CHECK_ERROR(ValueError, LoadModel(scratch.Write("none.pb", "")), "none.pb", "empty");
  CHECK_ERROR(ValueError, LoadText("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull");
  CHECK_ERROR(ValueError, LoadText("PK\x03\x04 and so on"), "zip");
  CHECK_ERROR(ValueError, LoadText("\x89PNG\r\n"), "known format", "json", "PNG");
  CHECK_ERROR(TypeError, LoadText(SaveJSON(MakeSpan("file", 1))), "Module", "Span");
  CHECK_ERROR(IOError, LoadModel(scratch.path()), "directory");
}

}  // namespace reflir::format_test
