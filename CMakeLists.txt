cmake_minimum_required(VERSION 3.25)
file(STRINGS include/reflir/version.hpp version REGEX "^#define REFLIR_VERSION_")
list(TRANSFORM version REPLACE "^.* " "")
list(JOIN version . version)
project(reflir VERSION ${version} DESCRIPTION "A header-only library for writing compiler IRs" LANGUAGES CXX)

option(REFLIR_INSTALL "Install reflir's headers and CMake package" ${PROJECT_IS_TOP_LEVEL})
include(cmake/Dependencies.cmake)

add_library(reflir INTERFACE)
add_library(reflir::reflir ALIAS reflir)
target_include_directories(reflir INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(reflir INTERFACE cxx_std_20)
reflir_need(pfr)
find_package(Threads REQUIRED)
target_link_libraries(reflir INTERFACE reflir::pfr Threads::Threads ${CMAKE_DL_LIBS})

# The same, and each target that links it compiles <reflir/reflir.hpp> once for all its C++ sources.
add_library(reflir_pch INTERFACE)
add_library(reflir::pch ALIAS reflir_pch)
set_target_properties(reflir_pch PROPERTIES EXPORT_NAME pch)
target_link_libraries(reflir_pch INTERFACE reflir)
target_precompile_headers(reflir_pch INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:<reflir/reflir.hpp$<ANGLE-R>>")

# For <reflir/caffe2.hpp> and <reflir/onnx.hpp>.
reflir_add_component(formats protozero)
# For <reflir/eval.hpp>.
reflir_add_component(eval eigen)

if(REFLIR_INSTALL)
  include(cmake/Install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests and examples" ON)
  option(REFLIR_BUILD_BENCHMARKS "Build the benchmarks" OFF)
  option(REFLIR_BUILD_PYTHON "Build the Python extension" OFF)
  option(REFLIR_SHARE_ENGINES "Compile the engines alike for the tests and for pip, so that ccache does it once" OFF)
  include(cmake/Development.cmake)
endif()

include(cmake/Compiled.cmake)

if(PROJECT_IS_TOP_LEVEL)
  if(REFLIR_BUILD_PYTHON)
    add_subdirectory(python)
  endif()
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(examples)
    add_subdirectory(tests)
    add_subdirectory(tests/fuzz)  # From here, so that the target tests/all leaves it out.
  endif()
  if(REFLIR_BUILD_BENCHMARKS)
    add_subdirectory(benchmarks)
  endif()
  reflir_set_up_engines()
endif()
