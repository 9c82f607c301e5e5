// Importing a Caffe2 net. The operators must be registered, which including <reflir/caffe2.hpp> does.
#pragma once

#include <filesystem>
#include <reflir/formats/format.hpp>
#include <reflir/ir/parts.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string_view>

namespace reflir {

/// The options of ImportCaffe2. An input that `inputs` does not list gets an unknown type. A blob that it lists is an
/// input even if the net does not say so, or the init net writes it.
using Caffe2Options = ModelOptions;

namespace detail::caffe2 {

REFLIR_TENSOR_API Likeness LikeNet(std::string_view content);

REFLIR_TENSOR_API Module LoadNets(const ModelSource& source, const ModelOptions& options);

}  // namespace detail::caffe2

/// Reads a predict net, and an init net if the options name one, into a module with one function, "main".
///
///     const InputTypes inputs = LoadInputTypes("inputs.json");
///     const Module module = ImportCaffe2("predict_net.pb", {.init = "init_net.pb", .inputs = inputs});
///
/// Each net may be text or binary. Each write to a blob becomes its own value, with the blob as its storage.
[[nodiscard]] REFLIR_TENSOR_API Module ImportCaffe2(const std::filesystem::path& path,
                                                    const Caffe2Options& options = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(caffe2);
#else
#include <reflir/impl/tensor/caffe2/import.ipp>
#endif
