// Pickling and deep copies. Python hands over one node at a time, and what those share must stay shared.
#include <cstdint>
#include <reflir/algo/rewrite.hpp>
#include <reflir/algo/walk.hpp>
#include <reflir/impl/structure/bottom_up.hpp>
#include <reflir/impl/structure/copy_policy.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <unordered_map>
#include <vector>

#include "bindings.hpp"

namespace reflir::python {
namespace {

/// Copies nodes for one call of copy.deepcopy, and remembers them so that shared nodes stay shared.
class Copier {
 public:
  Copier() { fold_.RememberAll(); }

  ObjectRef Copy(const ObjectRef& root) {
    detail::Registry::Get().Sync();
    detail::CopyPolicy<> policy;
    return fold_.Run(roots_.emplace_back(root).get(), policy).Or(root.get());
  }

 private:
  std::vector<ObjectRef> roots_;
  detail::BottomUp<detail::Outcome> fold_;
};

/// Numbers the nodes that one pickler saves, in the order in which it first meets them.
class Numbering {
 public:
  /// Returns an array of the root, all its nodes, and their numbers.
  ObjectRef Numbered(const ObjectRef& root) {
    Array<ObjectRef> nodes;
    Array<std::int64_t> numbers;
    PostOrderVisit(root, [&](const ObjectRef& node) {
      if (detail::IsSingleton(node.get())) return;
      std::int64_t& number = numbers_[node.get()];
      if (number == 0) {
        held_.push_back(node);
        number = std::ssize(held_);
      }
      nodes.push_back(node);
      numbers.push_back(number);
    });
    return Array<Any>{root, nodes, numbers};
  }

 private:
  std::vector<ObjectRef> held_;  ///< Keeps the numbered nodes alive, so that no address is reused.
  detail::PointerMap<std::int64_t> numbers_;
};

/// The nodes that one unpickler has loaded, by their numbers.
class Unpickled {
 public:
  /// Takes the array that Numbered made. Returns its root, in which nodes that were loaded earlier replace their
  /// copies.
  Any Join(const Array<Any>& loaded) {
    const auto nodes = loaded[1].cast<Array<ObjectRef>>();
    const auto numbers = loaded[2].cast<Array<std::int64_t>>();
    detail::PointerMap<ObjectRef> earlier;
    bool overlaps = false;
    for (std::size_t i = 0; i < nodes.size() && !nodes_.empty(); ++i) {
      const auto known = nodes_.find(numbers[i]);
      if (known != nodes_.end() && nodes[i].defined()) {
        earlier[nodes[i].get()] = known->second;
        overlaps = true;
      }
    }
    const auto find = [&](const ObjectRef& node) -> ObjectRef {
      const ObjectRef* known = earlier.Find(node.get());
      return known != nullptr ? *known : nullptr;
    };
    const auto joined = overlaps ? Downcast<Array<Any>>(detail::RewriteGraph(loaded, find, {})) : loaded;
    const auto own = joined[1].cast<Array<ObjectRef>>();
    for (std::size_t i = 0; i < own.size(); ++i) nodes_.try_emplace(numbers[i], own[i]);
    return joined[0];
  }

 private:
  std::unordered_map<std::int64_t, ObjectRef> nodes_;
};

const Binder kCopyingBinder([](nb::module_& m) {
  nb::class_<Copier>(m, "Copier").def(nb::init<>()).def("copy", &Copier::Copy, ReleaseGil());
  nb::class_<Numbering>(m, "Numbering").def(nb::init<>()).def("numbered", &Numbering::Numbered, ReleaseGil());
  nb::class_<Unpickled>(m, "Unpickled").def(nb::init<>()).def("join", &Unpickled::Join, ReleaseGil());
});

}  // namespace
}  // namespace reflir::python
