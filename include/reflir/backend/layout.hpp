// Blocked layouts such as NCHW16c, and moving a tensor from one to another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/eval/kernel.hpp>
#include <reflir/ir/expr.hpp>
#include <reflir/reflect/attrs.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir {

/// The order of a tensor's axes in memory. A capital is a logical axis. A number and a small letter are a block of that
/// many of its positions, and the capital then counts the blocks: "NCHW16c" has the shape [N, ceil(C / 16), H, W, 16].
/// Of two blocks of one axis, as in "OIHW4i16o4i", the later one holds neighbours.
class Layout {
 public:
  /// One axis of the stored tensor: a logical one, or a block of one.
  struct Axis {
    char letter;
    /// 0 for a capital.
    std::int64_t block;
    /// The logical positions from one of its own to the next.
    std::int64_t step = 1;
  };

  /// Throws a ValueError that names the wrong character.
  REFLIR_TENSOR_API explicit Layout(std::string_view text);

  /// As it was written.
  [[nodiscard]] const std::string& str() const { return text_; }
  /// The capitals, in their order.
  [[nodiscard]] const std::string& logical() const { return logical_; }
  /// Each has its letter as a capital.
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }

  /// The shape in this layout, from a size for each of logical().
  [[nodiscard]] REFLIR_TENSOR_API std::vector<std::int64_t> PackedShape(const std::vector<std::int64_t>& sizes) const;

 private:
  static constexpr std::int64_t kLargestBlock = std::int64_t{1} << 30;

  [[noreturn]] REFLIR_TENSOR_API void Fail(std::size_t at, std::string_view problem) const;

  REFLIR_TENSOR_API void AddBlock(std::size_t at, std::int64_t block);

  std::string text_;
  std::string logical_;
  std::vector<Axis> axes_;
};

/// Logical sizes by their capitals.
using LayoutSizes = Map<String, std::int64_t>;

/// The keys under which a packed constant's `kvs` hold its layout, and its sizes without the padding, as in
/// "O=64 I=3 H=7 W=7".
inline constexpr std::string_view kLayoutKey = "layout";
inline constexpr std::string_view kLayoutSizesKey = "layout_sizes";

/// The tensor in another layout of the same logical axes. A block is filled up with zeros. `sizes` tells how much of
/// the blocks of `from` is such padding, which goes. Throws a ValueError if the tensor does not fit `from`.
[[nodiscard]] REFLIR_TENSOR_API NDArray Relayout(const NDArray& tensor, const Layout& from, const Layout& to,
                                                 const LayoutSizes& sizes = {});

/// The same for a constant, whose `kvs` then note the layout and the sizes. Those notes stand in for an empty `from`.
[[nodiscard]] REFLIR_TENSOR_API Constant Relayout(const Constant& constant, std::string_view from, std::string_view to);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/backend/layout.ipp>
#endif
