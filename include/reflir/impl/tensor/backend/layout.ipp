// Defines what <reflir/backend/layout.hpp> declares.
//
// A conversion goes through the plain tensor, which has one axis for each capital. Unpacked gathers that from the
// source. Packed pads it, splits each blocked axis and transposes. From "NC" to "NC4c", with the shape [2, 6]:
//
//     pad to [2, 8], reshape to [2, 2, 4], and transpose to the order of the layout, which here changes nothing
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/backend/layout.hpp>
#include <reflir/impl/tensor/eval/movement.hpp>
#include <reflir/impl/tensor/ir/op_kinds.hpp>
#include <reflir/impl/tensor/ir/polynomial.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

REFLIR_TENSOR_API Layout::Layout(std::string_view text) : text_(text) {
  std::int64_t block = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c >= '0' && c <= '9') {
      block = 10 * block + (c - '0');
      if (block == 0 || block > kLargestBlock)
        Fail(at, block == 0 ? "cannot begin a block's size" : "makes the block too large");
      if (at + 1 == text.size()) Fail(at, "needs a small letter after it");
    } else if (c >= 'A' && c <= 'Z') {
      if (block != 0) Fail(at, "follows a number, so it must be a small letter");
      if (logical_.find(c) != std::string::npos) Fail(at, "occurs twice");
      logical_ += c;
      axes_.push_back({c, 0});
    } else {
      AddBlock(at, std::exchange(block, 0));
    }
  }
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    for (std::size_t j = axes_[i].block == 0 ? 0 : i + 1; j < axes_.size(); ++j) {
      if (axes_[j].letter != axes_[i].letter || axes_[j].block == 0) continue;
      axes_[i].step *= axes_[j].block;
      if (axes_[i].step > kLargestBlock)
        throw ValueError("the blocks of the layout ", detail::Quoted(text_), " are too large");
    }
  }
}

REFLIR_TENSOR_API std::vector<std::int64_t> Layout::PackedShape(const std::vector<std::int64_t>& sizes) const {
  if (sizes.size() != logical_.size() || std::ranges::any_of(sizes, [](std::int64_t size) { return size < 0; })) {
    throw ValueError("the layout ", detail::Quoted(text_), " needs ", logical_.size(), " sizes, not [", StrJoin(sizes),
                     ']');
  }
  std::vector<std::int64_t> shape;
  for (const Axis& axis : axes_) {
    const std::int64_t size = sizes[logical_.find(axis.letter)];
    shape.push_back(axis.block != 0 ? axis.block : size / axis.step + (size % axis.step != 0 ? 1 : 0));
  }
  return shape;
}

REFLIR_TENSOR_API void Layout::Fail(std::size_t at, std::string_view problem) const {
  std::size_t length = 1;
  while (at + length < text_.size() && (text_[at + length] & 0xC0) == 0x80) ++length;
  throw ValueError("in the layout ", detail::Quoted(text_), ", ", detail::Quoted(text_.substr(at, length)),
                   " at position ", at + 1, ' ', problem);
}

REFLIR_TENSOR_API void Layout::AddBlock(std::size_t at, std::int64_t block) {
  if (text_[at] < 'a' || text_[at] > 'z') Fail(at, "is no letter or digit");
  const auto capital = static_cast<char>(text_[at] - 'a' + 'A');
  if (block == 0) Fail(at, "needs the size of its block before it");
  if (text_.find(capital) == std::string::npos) Fail(at, StrCat("is a block of ", capital, ", which the layout lacks"));
  axes_.push_back({capital, block});
}

namespace detail {

/// Returns the dimension of each logical axis of a tensor in this layout. A dimension that is not `given` includes the
/// padding.
inline std::vector<std::int64_t> LogicalSizes(const NDArray& tensor, const Layout& layout, const LayoutSizes& given) {
  std::vector<std::int64_t> sizes;
  for (std::size_t i = 0; i < std::min(layout.axes().size(), tensor->ndim()); ++i) {
    const Layout::Axis& axis = layout.axes()[i];
    if (axis.block == 0)
      sizes.push_back(
          given.Get(std::string(1, axis.letter)).value_or(FoldDims(DimOp::kMul, tensor->shape()[i], axis.step)));
  }
  for (const auto& [name, size] : given) {
    if (name.size() == 1 && layout.logical().find(name.view()) != std::string::npos) continue;
    throw KeyError("the layout ", Quoted(layout.str()), " has no axis ", Quoted(name));
  }
  if (tensor->ndim() != layout.axes().size() || layout.PackedShape(sizes) != tensor->shape()) {
    throw ValueError("a tensor of the shape [", StrJoin(tensor->shape()), "] is not in the layout ",
                     Quoted(layout.str()), given.empty() ? "" : " with the sizes " + Repr(given));
  }
  return sizes;
}

/// Returns the tensor without blocks or padding, with its logical axes in the order of the letters in `order`.
inline NDArray Unpacked(const NDArray& tensor, const Layout& layout, const LayoutSizes& given,
                        const std::string& order) {
  if (!std::ranges::is_permutation(order, layout.logical())) {
    throw ValueError("the layout ", Quoted(layout.str()), " has the axes ", layout.logical(), ", not ", order);
  }
  const std::vector<std::int64_t> sizes = LogicalSizes(tensor, layout, given);
  kernels::Ints shape;
  for (const char letter : order) shape.push_back(sizes[layout.logical().find(letter)]);
  NDArray plain = NDArray::Empty(shape, tensor->dtype());
  if (plain->size() == 0) return plain;
  const kernels::Ints strides = kernels::Strides(tensor->shape());
  std::vector<kernels::Ints> offsets;
  for (const std::int64_t size : shape) offsets.emplace_back(size);
  for (std::size_t i = 0; i < strides.size(); ++i) {
    std::int64_t position = 0;
    for (std::int64_t& offset : offsets[order.find(layout.axes()[i].letter)]) {
      offset += position++ / layout.axes()[i].step % tensor->shape()[i] * strides[i];
    }
  }
  kernels::MoveByOffsets(tensor, offsets, nullptr, plain);
  return plain;
}

/// Returns `plain` in the layout. Its axes must be the layout's logical axes, in their order.
inline NDArray Packed(const NDArray& plain, const Layout& layout) {
  const kernels::Ints shape = layout.PackedShape(plain->shape());
  if (plain->size() == 0) return NDArray::Empty(shape, plain->dtype());
  kernels::Ints padded;
  kernels::Ints split;
  kernels::Ints order(shape.size());
  for (const char letter : layout.logical()) {
    padded.push_back(1);
    for (const bool is_block : {false, true}) {
      for (std::size_t i = 0; i < shape.size(); ++i) {
        if (layout.axes()[i].letter != letter || (layout.axes()[i].block != 0) != is_block) continue;
        order[i] = std::ssize(split);
        split.push_back(shape[i]);
        padded.back() *= shape[i];
      }
    }
  }
  const auto source = [&](std::size_t axis, std::int64_t i) { return i < plain->shape()[axis] ? i : kernels::kFill; };
  return kernels::Transpose(kernels::Pick(plain, padded, source, NDArray::Zeros({}, plain->dtype())).Reshaped(split),
                            order);
}

}  // namespace detail

REFLIR_TENSOR_API NDArray Relayout(const NDArray& tensor, const Layout& from, const Layout& to,
                                   const LayoutSizes& sizes) {
  return detail::Packed(detail::Unpacked(tensor, from, sizes, to.logical()), to);
}

REFLIR_TENSOR_API Constant Relayout(const Constant& constant, std::string_view from, std::string_view to) {
  const std::optional<String> noted = constant->kvs.Get(kLayoutKey);
  if (noted ? !from.empty() && *noted != from : from.empty() && constant->data->ndim() != 0) {
    throw ValueError("the constant ", detail::Quoted(constant->name),
                     noted ? StrCat(" has the layout ", detail::Quoted(*noted), ", not ", detail::Quoted(from))
                           : " has no layout yet; say which it is in");
  }
  LayoutSizes sizes;
  const String noted_sizes = constant->kvs.Get(kLayoutSizesKey).value_or("");
  for (const std::string_view entry : detail::NamesIn(noted_sizes)) {
    std::int64_t size = -1;
    const char* end = entry.data() + entry.size();
    if (entry.size() < 3 || entry[1] != '=' || std::from_chars(entry.data() + 2, end, size).ptr != end) {
      throw ValueError("the constant ", detail::Quoted(constant->name), " has the malformed sizes ",
                       detail::Quoted(noted_sizes));
    }
    sizes.Set(entry.substr(0, 1), size);
  }
  const Layout target(to);
  const NDArray plain = detail::Unpacked(constant->data, Layout(noted ? noted->view() : from), sizes, target.logical());
  std::string text;
  for (std::size_t i = 0; i < plain->ndim(); ++i)
    text += StrCat(i == 0 ? "" : " ", target.logical()[i], '=', plain->shape()[i]);
  Map<String, String> kvs = constant->kvs;
  kvs.Set(kLayoutKey, to);
  kvs.Set(kLayoutSizesKey, text);
  return MakeConstant(detail::Packed(plain, target), {.name = constant->name, .kvs = kvs, .span = constant->span});
}

}  // namespace reflir
