// An `opt` tool for Bril. It reads a program and prints it.
#include <reflir/pass.hpp>

#include "bril.hpp"

int main(int argc, char** argv) { return reflir::OptMain<bril::Program>(argc, argv, {}); }
