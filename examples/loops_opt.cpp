// The `opt` tool of the loop language.
#include "loops_passes.hpp"

int main(int argc, char** argv) {
  using Pass = reflir::BasicPass<loops::Func>;
  const Pass simplify("simplify", loops::Algebra());
  const Pass unroll("unroll", &loops::Unroll);
  return reflir::OptMain<loops::Func>(argc, argv, {simplify, unroll, Pass::FixedPoint("O2", {simplify, unroll})});
}
