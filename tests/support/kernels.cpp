#include <reflir/eval/cpu.hpp>
