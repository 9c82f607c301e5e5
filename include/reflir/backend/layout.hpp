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

/// The order of a tensor's axes in memory. A capital letter is a logical axis. A number with a small letter splits that
/// axis into blocks of that length, and the capital then counts the blocks: "NCHW16c" has the shape [N, ceil(C / 16),
/// H, W, 16]. If an axis has two blocks, as in "OIHW4i16o4i", the later one holds consecutive positions.
class Layout {
 public:
  /// One axis of the stored tensor: a logical one, or a block of one.
  struct Axis {
    char letter;
    /// The length of the block, or 0 for a capital.
    std::int64_t block;
    /// How many logical positions one step along this axis covers. In "NCHW16c" it is 16 for `C` and 1 for `16c`.
    std::int64_t step = 1;
  };

  /// Parses a layout. Throws a ValueError that names the first wrong character.
  REFLIR_TENSOR_API explicit Layout(std::string_view text);

  /// The layout as it was written.
  [[nodiscard]] const std::string& str() const { return text_; }
  /// The capitals, in their order.
  [[nodiscard]] const std::string& logical() const { return logical_; }
  /// The axes of the stored tensor. The `letter` of each is a capital, even for a block.
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }

  /// Returns the stored shape, given one dimension for each letter of logical().
  [[nodiscard]] REFLIR_TENSOR_API std::vector<std::int64_t> PackedShape(const std::vector<std::int64_t>& sizes) const;

 private:
  static constexpr std::int64_t kLargestBlock = std::int64_t{1} << 30;

  [[noreturn]] REFLIR_TENSOR_API void Fail(std::size_t at, std::string_view problem) const;

  REFLIR_TENSOR_API void AddBlock(std::size_t at, std::int64_t block);

  std::string text_;
  std::string logical_;
  std::vector<Axis> axes_;
};

/// The dimensions of logical axes, by their capitals.
using LayoutSizes = Map<String, std::int64_t>;

/// The keys under which a packed constant's `kvs` hold its layout, and its dimensions without the padding, as in "O=64
/// I=3 H=7 W=7".
inline constexpr std::string_view kLayoutKey = "layout";
inline constexpr std::string_view kLayoutSizesKey = "layout_sizes";

/// Converts a tensor to another layout of the same logical axes. An incomplete block is padded with zeros.
///
///     const NDArray packed = Relayout(image, Layout("NCHW"), Layout("NCHW16c"));  // [1, 3, 8, 8] to [1, 1, 8, 8, 16]
///     const NDArray back = Relayout(packed, Layout("NCHW16c"), Layout("NCHW"), {{"C", 3}});
///
/// `sizes` gives the true dimensions of the blocked axes of `from`, so that their padding is removed. Throws a
/// ValueError if the tensor does not fit `from`.
[[nodiscard]] REFLIR_TENSOR_API NDArray Relayout(const NDArray& tensor, const Layout& from, const Layout& to,
                                                 const LayoutSizes& sizes = {});

/// Converts a constant, and records the new layout and the dimensions in its `kvs`. `from` may be empty if the constant
/// already has such a record.
[[nodiscard]] REFLIR_TENSOR_API Constant Relayout(const Constant& constant, std::string_view from, std::string_view to);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/backend/layout.ipp>
#endif
