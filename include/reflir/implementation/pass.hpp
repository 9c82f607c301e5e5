// The part of <reflir/implementation.hpp> for passes, OptMain and generated terms.
#pragma once

#include <reflir/impl/node/implementing.hpp>  // It must come first.

#include <reflir/impl/pass/any_pass.ipp>
#include <reflir/impl/pass/check_rules.ipp>
#include <reflir/impl/pass/generate.ipp>
#include <reflir/impl/pass/opt_main.ipp>
#include <reflir/impl/pass/reduce.ipp>
#include <reflir/impl/pass/runner.ipp>

#include <reflir/impl/node/implemented.hpp>
