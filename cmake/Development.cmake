# Settings for our own tests, examples and benchmarks. None of them reaches a client.
if(NOT CMAKE_CXX_STANDARD)
  set(CMAKE_CXX_STANDARD 20)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(REFLIR_SHARED_DIR "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH "Client programs and real models, for the tests")

find_program(REFLIR_CCACHE ccache)
if(REFLIR_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let one checkout reuse another's objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${REFLIR_CCACHE})
  # A unity source includes by absolute paths, which would otherwise stand in every __FILE__.
  add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
endif()

add_library(reflir_strict INTERFACE)
target_link_libraries(reflir_strict INTERFACE reflir::reflir)
target_compile_options(reflir_strict INTERFACE -Wall -Wextra -Wpedantic -Werror)

# Our own builds use the compiled mode. What needs nothing of the tensor IR links reflir_engines alone.
# Call it after adding the folders, which would otherwise inherit the engines' flags.
function(reflir_set_up_engines)
  set(kernels ${PROJECT_BINARY_DIR}/reflir_units/reflir_eval.cpp)
  if(REFLIR_SHARE_ENGINES OR NOT SKBUILD)
    target_link_libraries(reflir_engines PRIVATE reflir_strict)
    target_link_libraries(reflir_tensor_engines PRIVATE reflir_strict)
  endif()
  if(REFLIR_SHARE_ENGINES OR REFLIR_BUILD_PYTHON)
    set_target_properties(reflir_engines reflir_tensor_engines PROPERTIES CXX_VISIBILITY_PRESET hidden)
    set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -O2)
  elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS MATCHES "-O[1-3]")
    set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -O1)  # That is enough to run ResNet-50.
  endif()
  if(REFLIR_SHARE_ENGINES OR (SKBUILD AND CMAKE_BUILD_TYPE STREQUAL "Release"))
    # python/CMakeLists.txt explains these levels.
    target_compile_options(reflir_engines PRIVATE -O2)
    target_compile_options(reflir_tensor_engines PRIVATE -O1)
  endif()
  if(REFLIR_SHARE_ENGINES AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" PARENT_SCOPE)
  endif()
endfunction()

# Call it last in each folder that adds tests.
function(reflir_limit_test_time)
  get_directory_property(tests TESTS)
  set_tests_properties(${tests} PROPERTIES TIMEOUT 600)
endfunction()
