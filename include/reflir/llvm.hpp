// LLVM IR as a declared language: the part that a front end emits. ToText prints a Module as text that Clang compiles,
// and ParseText reads that back. Nothing of LLVM is linked. See docs/guides/llvm.md.
#pragma once

#include <reflir/llvm/instructions.hpp>
#include <reflir/llvm/module.hpp>
#include <reflir/llvm/values.hpp>
