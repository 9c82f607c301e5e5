// Passes and pipelines for any IR, a whole `opt` tool, and tests that follow from the declarations.
#pragma once

#include <reflir/pass/basic_pass.hpp>
#include <reflir/pass/check_rules.hpp>
#include <reflir/pass/generate.hpp>
#include <reflir/pass/opt_main.hpp>
#include <reflir/pass/reduce.hpp>
#include <reflir/reflir.hpp>
#include <reflir/rewrite.hpp>
#include <reflir/text.hpp>
