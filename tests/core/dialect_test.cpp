#include <cstdint>
#include <reflir/core/text.hpp>
#include <reflir/impl/node/arithmetic.hpp>
#include <reflir/impl/node/floats.hpp>
#include <reflir/impl/node/function_text.hpp>
#include <reflir/impl/node/spelling.hpp>

#include "support/check.hpp"

namespace reflir::dialect_test {

using namespace detail;

std::string EnumeratorsIn(std::string_view text) {
  std::string found;
  ScanEnumerators(text, [&](std::int64_t position, std::string_view name) { found += StrCat(position, name, ' '); });
  return found;
}

// These texts are written by hand in the form of __FUNCSIG__. No MSVC has produced them.
TEST_CASE("names are read from MSVC's spelling") {
  CHECK(LastTypeName("auto __cdecl reflir::detail::IdentifierOf<bool>(void)") == "bool");
  CHECK(LastTypeName("auto __cdecl IdentifierOf<struct `anonymous-namespace'::Add>(void)") == "Add");
  CHECK(LastTypeName("auto __cdecl IdentifierOf<enum Op>(void)") == "Op");
  CHECK(LastTypeName("auto __cdecl IdentifierOf<class std::vector<int,class std::allocator<int> > >(void)") ==
        "vector");
  CHECK(LastMemberName("auto __cdecl SpellAddress<struct MemberAddress<int>{const int*:&kUnbuilt<struct Add>"
                       "->reflir_value->lhs_2}>(void)") == "lhs_2");
  CHECK(EnumeratorsIn("auto __cdecl SpellValues<(enum a::Op)0xffffffff,a::Op::kAdd,(enum a::Op)0x1,kBare,"
                      "a::Of<int,2>::kMul,(enum a::Op)0x4>(void)") == "1kAdd 3kBare 4kMul ");
}

TEST_CASE("enumerators are read from GCC's and Clang's spelling") {
  CHECK(EnumeratorsIn("consteval auto Spell() [with auto ...kValues = {(Op)-1, Op::kAdd, (Op)1, kLast}]") ==
        "1kAdd 3kLast ");
  CHECK(EnumeratorsIn("auto Spell() [kValues = <Op::kAdd, (Op)1, (Op)2>]") == "0kAdd ");
}

TEST_CASE("overflow is found at its very edges") {
  CHECK(!SumOverflows(INT64_MAX - 1, 1));
  CHECK(SumOverflows(INT64_MAX, 1));
  CHECK(SumOverflows(-1, INT64_MIN));
  CHECK(!DifferenceOverflows(-1, INT64_MIN));
  CHECK(DifferenceOverflows(0, INT64_MIN));
  CHECK(DifferenceOverflows(INT64_MIN, 1));
  CHECK(!ProductOverflows(INT64_MIN / 2, 2));
  CHECK(ProductOverflows(INT64_MIN / 2, -2));
  CHECK(ProductOverflows(INT64_MIN, -1));
  CHECK(!ProductOverflows(INT64_MIN, 0));
  CHECK(!ProductOverflows(3037000499, 3037000499));
  CHECK(ProductOverflows(3037000500, 3037000500));
  CHECK(ProductOverflows(std::int64_t{1} << 32, std::int64_t{1} << 32));
  CHECK(MultiplyWide(UINT64_MAX, UINT64_MAX).high == UINT64_MAX - 1);
  CHECK(MultiplyWide(0x123456789ABCDEF0, 0xFEDCBA9876543210).high == 0x121FA00AD77D7422);
}

TEST_CASE("whole numbers are told from their bits") {
  for (const double whole : {0.0, -0.0, 1.0, -3.0, 0x1p52 - 1, 0x1p52, 1e300}) CHECK(IsWhole(whole));
  for (const double other : {0.5, -1.5, 0x1p52 - 0.5, 1e-300, 0x1p-1074}) CHECK(!IsWhole(other));
}

TEST_CASE("StrCat spells every kind of piece") {
  CHECK(StrCat(0, ' ', INT64_MIN, " ", UINT64_MAX, std::string(" "), std::int8_t{-7}, '\xE9') ==
        "0 -9223372036854775808 18446744073709551615 -7\xE9");
  CHECK(StrCat(std::string_view(), '\0', std::string_view("a\0b", 3)) == std::string("\0a\0b", 4));
}

}  // namespace reflir::dialect_test
