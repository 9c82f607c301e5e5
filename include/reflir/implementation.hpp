// The generic engines, for a program that is built with -DREFLIR_COMPILED. Include it in one source file of each
// executable or shared library, or include each part below in a file of its own. docs/guides/installing.md has more.
#pragma once

#include <reflir/implementation/egraph.hpp>
#include <reflir/implementation/flow.hpp>
#include <reflir/implementation/io.hpp>
#include <reflir/implementation/node.hpp>
#include <reflir/implementation/pass.hpp>
#include <reflir/implementation/rules.hpp>
#include <reflir/implementation/structure.hpp>
#include <reflir/implementation/text.hpp>
