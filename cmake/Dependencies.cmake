# Each dependency comes from the system if it is there, and otherwise from a pinned release.
include_guard(GLOBAL)
include(FetchContent)

# Defines the target reflir::<name> for the header-only library that holds <header>.
function(reflir_need_headers name header repository tag subdirectory)
  if(TARGET reflir::${name})
    return()
  endif()
  string(TOUPPER "REFLIR_${name}_INCLUDE_DIR" variable)
  find_path(${variable} ${header} PATH_SUFFIXES eigen3)
  set(directory "${${variable}}")
  if(NOT directory)
    # The absent SOURCE_SUBDIR keeps the library's own CMake project out of ours.
    FetchContent_Declare(reflir_${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON SOURCE_SUBDIR none)
    FetchContent_MakeAvailable(reflir_${name})
    set(directory "${reflir_${name}_SOURCE_DIR}/${subdirectory}")
  endif()
  add_library(reflir::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(reflir::${name} INTERFACE "${directory}")
endfunction()

function(reflir_need_pfr)
  reflir_need_headers(pfr boost/pfr/core.hpp https://github.com/boostorg/pfr.git boost-1.84.0 include)
endfunction()

function(reflir_need_protozero)
  reflir_need_headers(protozero protozero/pbf_reader.hpp https://github.com/mapbox/protozero.git v1.7.1 include)
endfunction()

function(reflir_need_eigen)
  reflir_need_headers(eigen Eigen/Core https://gitlab.com/libeigen/eigen.git 3.4.0 .)
endfunction()

function(reflir_need_doctest)
  reflir_need_headers(doctest doctest/doctest.h https://github.com/doctest/doctest.git v2.4.11 .)
endfunction()

function(reflir_need_benchmark)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(BENCHMARK_ENABLE_INSTALL OFF)
  FetchContent_Declare(benchmark GIT_REPOSITORY https://github.com/google/benchmark.git GIT_TAG v1.8.3 GIT_SHALLOW ON
                       FIND_PACKAGE_ARGS GLOBAL)
  FetchContent_MakeAvailable(benchmark)
endfunction()
