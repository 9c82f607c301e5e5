cmake_minimum_required(VERSION 3.24)
project(reflir VERSION 0.1.0 DESCRIPTION "A header-only library for writing compiler IRs" LANGUAGES CXX)

include(cmake/Dependencies.cmake)

add_library(reflir INTERFACE)
add_library(reflir::reflir ALIAS reflir)
target_include_directories(reflir INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(reflir INTERFACE cxx_std_20)
reflir_need_pfr()
target_link_libraries(reflir INTERFACE reflir::pfr ${CMAKE_DL_LIBS})

# For <reflir/caffe2.hpp> and <reflir/onnx.hpp>.
add_library(reflir_formats INTERFACE)
add_library(reflir::formats ALIAS reflir_formats)
reflir_need_protozero()
target_link_libraries(reflir_formats INTERFACE reflir reflir::protozero)

# For <reflir/eval.hpp>.
add_library(reflir_eval INTERFACE)
add_library(reflir::eval ALIAS reflir_eval)
reflir_need_eigen()
target_link_libraries(reflir_eval INTERFACE reflir reflir::eigen)

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests and examples" ON)
  option(REFLIR_BUILD_BENCHMARKS "Build the benchmarks" OFF)
  include(cmake/Development.cmake)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(examples)
    add_subdirectory(tests)
  endif()
  if(REFLIR_BUILD_BENCHMARKS)
    add_subdirectory(benchmarks)
  endif()
endif()
