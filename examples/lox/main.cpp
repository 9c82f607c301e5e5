// An `opt` tool for Lox. It reads a program and prints it.
#include <reflir/pass.hpp>

#include "lox.hpp"

int main(int argc, char** argv) { return reflir::OptMain<lox::Program>(argc, argv, {}, {.text = {.width = 100}}); }
