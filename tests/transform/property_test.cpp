// Each standard pass keeps the values, types and names of seeded random graphs.
#include <cmath>
#include <random>
#include <reflir/eval/evaluate.hpp>
#include <reflir/serial/json.hpp>
#include <set>

#include "transform/graphs.hpp"

namespace reflir::property_test {

using Sizes = std::vector<std::int64_t>;

/// Grows a graph over an input with a symbolic batch size. A step that fails for a batch of 5 is dropped. No other size
/// is a multiple of that, so what is kept suits every batch.
class RandomGraph {
 public:
  explicit RandomGraph(unsigned seed) : random_(seed) {}

  Module Build() {
    const Var x = test::Input({"n", 2, 3, 2});
    values_ = {x, MakeConstant(Tensor({2, 2, 1, 2}))};
    while (values_.size() < 24) {
      try {
        const Expr value = Step(Below(3) == 0 ? Pick() : values_.back());
        InferType(value);
        static_cast<void>(Evaluate(ModuleFromExpr(MakeFunction({x}, value)), {{"x", Tensor({5, 2, 3, 2})}}));
        const std::size_t rank = value->type_as<TensorTypeNode>()->shape.size();
        if (rank > 0 && rank < 6) values_.push_back(value);
      } catch (const TypeError&) {
        continue;
      }
    }
    const Expr results = MakeTuple({values_.back(), Pick(), Pick()});
    return InferType(ModuleFromExpr(MakeFunction({x}, results, {.unused = {Apply("Tanh", {Pick()})}})));
  }

  /// Positive, so that it can be a variance or a divisor.
  NDArray Tensor(const Sizes& shape) {
    NDArray tensor = NDArray::Empty(shape, DataType::Float(32));
    for (float& value : tensor.mutable_values<float>()) value = 0.25F + static_cast<float>(Below(64)) / 64;
    return tensor;
  }

 private:
  std::int64_t Below(std::size_t limit) { return static_cast<std::int64_t>(random_() % limit); }
  Expr Pick() { return values_[Below(values_.size())]; }
  Expr Weights(const Sizes& shape) { return MakeConstant(Tensor(shape)); }
  Expr MaybeBias(std::int64_t size) { return Below(2) == 0 ? Weights({size}) : nullptr; }
  const char* OneOf(std::initializer_list<const char*> names) { return names.begin()[Below(names.size())]; }
  Expr Apply(const char* op, const Array<Expr>& args, std::initializer_list<NamedValue> attrs = {}) {
    return WithAttrs(CallOp(op, args, attrs), {{"name", StrCat('v', count_++)}});
  }

  Expr Step(const Expr& x) {
    InferType(x);
    const Array<Dim> shape = x->type_as<TensorTypeNode>()->shape;
    const auto rank = std::ssize(shape);
    const auto size = [&](std::int64_t axis) {
      return axis < rank && as_const_int(shape[axis]) != nullptr ? *as_const_int(shape[axis]) : 1;
    };
    const auto along = [&](std::int64_t axis) {
      Sizes sizes(rank - std::min<std::int64_t>(axis, rank - 1), 1);
      sizes[0] = size(axis);
      return Weights(sizes);
    };
    const auto channels = [&] { return Weights({size(1)}); };
    Sizes order(rank);
    for (std::int64_t i = 0; i < rank; ++i) std::swap(order[i] = i, order[Below(i + 1)]);

    switch (Below(20)) {
      case 0: return Apply(OneOf({"Identity", "Dropout", "Sum", "Tanh", "Neg"}), {x});
      case 1: return Apply("Cast", {Apply("Cast", {x}, {{"to", Below(2) == 0 ? 1 : 11}})}, {{"to", 1}});
      case 2: return Apply(OneOf({"Add", "Sub"}), {x, Pick()});
      case 3:
        return Apply("Add",
                     {Apply("LeakyRelu", {x}), Apply("LeakyRelu", {x}, {{"alpha", Below(2) == 0 ? 0.01 : 0.5}})});
      case 4: return Apply("Transpose", {Apply("Transpose", {x})}, {{"perm", order}});
      case 5: return Apply("Transpose", {x}, {{"perm", order}});
      case 6: return Apply("Flatten", {x}, {{"axis", Below(rank + 1)}});
      case 7: return Apply("Unsqueeze", {x, test::Ints({Below(rank + 1)})});
      case 8: return Apply("Reshape", {Apply("Tanh", {Apply("Flatten", {x})}), Apply("Shape", {x})});
      case 9: {
        const Expr sizes = Apply("Gather", {Apply("Shape", {x}), test::Ints(order)});
        return Apply("Reshape", {x, sizes});
      }
      case 10: return Apply("Conv", {x, Weights({4, size(1) / 2, 1, 1}), MaybeBias(4)}, {{"group", 2}});
      case 11: return Apply("ConvTranspose", {x, Weights({size(1), 3, 1, 2}), MaybeBias(3)});
      case 12: return Apply("Dense", {x, Weights({3, size(rank - 1)}), MaybeBias(3)});
      case 13: {
        const bool transposed = Below(2) == 0;
        const Expr weight = Weights(transposed ? Sizes{3, size(1)} : Sizes{size(1), 3});
        return Apply("Gemm", {x, weight, MaybeBias(3)},
                     {{"transB", transposed}, {"alpha", 0.5}, {"beta", 1 + Below(4) / 3}});
      }
      case 14:
      case 15:
        return Apply("BatchNormalization", {x, channels(), channels(), channels(), channels()}, {{"epsilon", 0.1}});
      case 16: return Apply(OneOf({"Mul", "Add", "Sub", "Div"}), {x, along(1)});
      case 17: return Apply(OneOf({"Mul", "Add", "Sub", "Div"}), {x, along(Below(rank))});
      case 18: return Apply(OneOf({"Mul", "Add", "Sub"}), {along(Below(rank)), x});
      default: {
        const Expr split = MakeCall(GetOp("Split"), {x, test::Ints({1, size(rank - 1) - 1})},
                                    MakeNode("SplitAttrs", {{"axis", -1}}), {.num_outputs = 2});
        return MakeTupleGetItem(split, size(rank - 1) > 1 ? static_cast<std::int32_t>(Below(2)) : 0);
      }
    }
  }

  std::mt19937 random_;
  std::vector<Expr> values_;
  std::size_t count_ = 0;
};

bool AreClose(const NDArray& expected, const NDArray& found) {
  double largest = 1;
  for (const float value : expected->values<float>()) largest = std::max<double>(largest, std::abs(value));
  return expected->shape() == found->shape() &&
         std::ranges::equal(expected->values<float>(), found->values<float>(),
                            [&](float a, float b) { return std::abs(a - b) <= 1e-4 * largest; });
}

TEST_CASE("each pass, and all of them in order, keep the values, types and names of random graphs") {
  std::vector<std::vector<Pass>> pipelines{StandardPasses()};
  for (const std::string& name : ListPasses()) pipelines.push_back({GetPass(name)});
  std::set<std::string> effective;
  for (unsigned seed = 0; seed < 120; ++seed) {
    RandomGraph graph(seed);
    const Module module = graph.Build();
    const Map<String, NDArray> feeds{{"x", graph.Tensor({1 + seed % 3, 2, 3, 2})}};
    const Map<String, NDArray> expected = Evaluate(module, feeds);
    for (const std::vector<Pass>& passes : pipelines) {
      INFO("seed ", seed, ", ", passes.size() == 1 ? passes[0].name() : std::string("all passes"));
      const PassResult result = RunPasses(module, passes, {.verify = true});
      for (const PassReport& report : result.reports) {
        CHECK(report.converged);
        if (report.changed) effective.insert(report.name);
        for (const auto& fired : report.fired) effective.insert(report.name + '.' + fired.first);
      }
      CHECK(StructuralEqual(result.module->Lookup("main")->checked_type(), module->Lookup("main")->checked_type()));
      const Map<String, NDArray> found = Evaluate(result.module, feeds);
      for (const auto& [name, value] : expected) CHECK(AreClose(value, found[name]));
    }
  }
  // The graphs give every pass something to do. The other rules of `simplify` have a case each in test_simplify.py.
  // Whether these two come up depends on the order in which a compiler evaluates arguments.
  effective.erase("simplify.times_one");
  effective.erase("simplify.two_factors");
  CHECK(StrJoin(effective) ==
        "fold_constants, fold_constants.evaluate, fold_constants.tuple_item, "
        "fold_scales, fold_scales.batch_norm, fold_scales.bias, fold_scales.scale, "
        "fold_shapes, fold_shapes.known_target, fold_shapes.known_value, merge_duplicates, "
        "merge_reshapes, merge_reshapes.same_order, merge_reshapes.same_shape, merge_reshapes.two_reshapes, "
        "merge_reshapes.two_transposes, move_transposes, move_transposes.same_order, move_transposes.same_shape, "
        "move_transposes.sink_transpose, move_transposes.two_reshapes, move_transposes.two_transposes, "
        "remove_dead_code, remove_identities, remove_identities.dropout, "
        "remove_identities.identity, remove_identities.one_input, remove_identities.same_dtype, "
        "simplify, simplify.dropout, simplify.evaluate, simplify.identity, simplify.known_target, simplify.one_input, "
        "simplify.same_dtype, simplify.same_order, simplify.same_shape, simplify.sink_transpose, "
        "simplify.tuple_item, simplify.two_casts, simplify.two_reshapes, simplify.two_transposes");
}

TEST_CASE("the standard passes give the same whether they are watched, put in a pipeline, or tidied after each") {
  const std::vector<Pass> standard = StandardPasses();
  std::vector<Pass> wrapped;
  wrapped.reserve(standard.size());
  for (const Pass& pass : standard) {
    wrapped.emplace_back(pass.name(), [pass](const Module& module) {
      Diagnostics none;
      return Downcast<Module>(pass.step()(module, none).root);
    });
  }
  const Pass pipeline = Pass::Pipeline("all", {standard.begin(), standard.end()});
  for (unsigned seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    const Module module = RandomGraph(seed).Build();
    const Module quick = Optimize(module);
    Verify(quick);
    CHECK(SaveJSON(Optimize(module, {.verify = true})) == SaveJSON(quick));
    CHECK(SaveJSON(RunPasses(module, {pipeline}).module) == SaveJSON(quick));
    const Function tidied = RunPasses(module, wrapped).module->Lookup("main");
    CHECK(StructuralEqual(WithAttrs(tidied, {{"attrs", quick->Lookup("main")->attrs}}), quick->Lookup("main")));
    CHECK(detail::ResultNames(tidied) == detail::ResultNames(quick->Lookup("main")));
  }
}

}  // namespace reflir::property_test
