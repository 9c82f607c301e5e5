#include <map>
#include <reflir/algo/repr.hpp>
#include <reflir/reflect/attrs.hpp>

#include "support/check.hpp"

namespace enum_test {

using namespace reflir;

enum class Op { kBack = -128, kAdd = 0, kPlus = 0, kMul, kLast = 1023, kFlag = 1 << 20, kFar = 5000 };
enum Bare { kZero, kOne };
enum class Wide : std::uint64_t { kTop = std::uint64_t{1} << 63 };
namespace {
template <class, int>
struct Holder {
  enum class Letter : char { kX = 'x', kComma = ',' };
};
}  // namespace

struct Binary {
  Op op = Op::kAdd;
  std::vector<Bare> list{};
  std::optional<Op> maybe{};
  Map<Op, Array<Bare>> table{};
  Wide wide = Wide::kTop;
  static constexpr FieldNote kFieldNotes[] = {{"op", {.min = 0}}};
  REFLIR_DECLARE_NODE(Binary, "enum_test.Binary", Object);
};
REFLIR_REGISTER_NODE(Binary);

TEST_CASE("enumerators have names") {
  enum class Local : bool { kNo, kYes };
  static_assert(EnumName(Op::kPlus) == "kAdd");
  CHECK(StrJoin(EnumeratorsOf<Op>(), [](const Enumerator& one) { return StrCat(one.name, '=', one.value); }) ==
        "kBack=-128, kAdd=0, kMul=1, kLast=1023, kFlag=1048576");
  CHECK(StrCat(kOne, ' ', Local::kYes, ' ', Holder<int, 2>::Letter::kComma, ' ', Op::kFar) == "kOne kYes kComma 5000");
  CHECK(EnumeratorsOf<std::byte>().empty());
}

TEST_CASE("they are printed by name, wherever they stand") {
  CHECK(Repr(Make(Binary{Op{7}, {kOne}, Op::kMul, {{Op::kFlag, {kZero}}}})) ==
        "enum_test.Binary(op=7, list=[kOne], maybe=kMul, table={kFlag: [kZero]}, wide=kTop)");
}

TEST_CASE("a field takes a name or a number, and gives the number") {
  const ObjectRef node = MakeNode("enum_test.Binary", {{"op", "kMul"}, {"list", Array<Any>{"kOne", 0}}});
  CHECK(GetAttr(node, "op") == Any(1));
  CHECK(node.as<Binary>()->list == std::vector<Bare>{kOne, kZero});
  CHECK_ERROR(TypeError, WithAttrs(node, {{"op", "kSub"}}), "Binary.op", "Op (kBack, kAdd, kMul", "'kSub'");
  CHECK_ERROR(ValueError, WithAttrs(node, {{"op", Op::kBack}}), "at least 0 but found kBack (-128)");
}

}  // namespace enum_test
