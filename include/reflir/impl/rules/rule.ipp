// Defines what <reflir/rewrite/rule.hpp> declares.
#pragma once

#include <reflir/impl/rules/blame.hpp>
#include <reflir/impl/rules/program.hpp>
#include <reflir/impl/rules/right_side.hpp>
#include <reflir/rewrite/pattern.hpp>
#include <reflir/rewrite/rule.hpp>
#include <string>

namespace reflir {

REFLIR_ENGINE Rule MakeRule(const std::string& name, const pattern::Pattern<Any>& left,
                            const pattern::Pattern<Any>& right) {
  return {name, left, detail::Blaming("rule", name, [&] {
            detail::CheckMembers(*left.search());
            detail::CheckMembers(*right.search());
            return detail::RightSide(*left.search(), right.search());
          })};
}

}  // namespace reflir
