# The fuzz targets. An ordinary build replays the inputs in findings/ and tests other hostile input; scripts/fuzz
# builds them with libFuzzer.
option(REFLIR_BUILD_FUZZERS "Link the fuzz targets with libFuzzer, which needs Clang" OFF)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(fuzz_test targets.cpp ${sources})
target_link_libraries(fuzz_test PRIVATE test_main reflir::formats test_ops test_kernels)
add_test(NAME fuzz COMMAND fuzz_test)
set_tests_properties(fuzz PROPERTIES ENVIRONMENT REFLIR_SOURCE_DIR=${PROJECT_SOURCE_DIR})

if(REFLIR_BUILD_FUZZERS)
  # One program holds all the targets, and its name picks one.
  add_executable(fuzzer fuzzer.cpp targets.cpp)
  target_include_directories(fuzzer PRIVATE ..)
  target_link_libraries(fuzzer PRIVATE reflir_strict reflir::formats test_ops test_kernels)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  foreach(target json binary text_proto caffe2 onnx generic loops bril lox rir rules)
    add_custom_command(TARGET fuzzer POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink fuzzer fuzz_${target})
  endforeach()

  add_executable(graph_seeds graph_seeds.cpp)
  target_compile_options(graph_seeds PRIVATE -O0)
  target_include_directories(graph_seeds PRIVATE ..)
  target_link_libraries(graph_seeds PRIVATE reflir_strict reflir::formats test_ops)
endif()

reflir_limit_test_time()
