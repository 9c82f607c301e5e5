// Nodes that a CUDA source and an ordinary one both declare.
#pragma once

#include <reflir/declare.hpp>
#include <string>
#include <vector>

namespace gpu {

enum class Op { kAdd, kMul };
enum Space { kGlobal, kShared };

struct Term {
  REFLIR_DECLARE_NODE(Term, "gpu.Term", reflir::Object);
};
struct Num {
  double value = 0;
  static constexpr reflir::Syntax kSyntax{"$value"};
  REFLIR_DECLARE_NODE(Num, "gpu.Num", Term);
};
struct Launch {
  int blocks = 1;
  bool is_async = false;
};
struct Apply {
  Op op = Op::kAdd;
  std::vector<reflir::Ref<Term>> operands;
  Space space = kGlobal;
  Launch launch;
  std::string note;
  static constexpr reflir::FieldNote kFieldNotes[] = {{"note", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Apply, "gpu.Apply", Term);
};
class Kernel : public reflir::Object {
 public:
  reflir::Ref<Term> body;
  void VisitAttrs(reflir::AttrVisitor* v) { v->Visit("body", &body); }
  REFLIR_DECLARE_NODE(Kernel, "gpu.Kernel", reflir::Object);
};
template <class T>
struct Literal {
  T value{};
  REFLIR_DECLARE_TEMPLATE_NODE(Literal, "gpu.Literal", Term);
};
REFLIR_REGISTER_NODES(Term, Num, Apply, Kernel, Literal<bool>);

/// Defined in the CUDA source.
reflir::Ref<Kernel> MakeKernel();
std::string Describe(const reflir::Ref<Kernel>& kernel);

}  // namespace gpu
