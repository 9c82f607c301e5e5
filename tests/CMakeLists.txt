reflir_need(doctest)

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC reflir_strict reflir::doctest Threads::Threads)
target_include_directories(test_main PUBLIC .)
target_compile_definitions(test_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

# The operators are compiled once, here. Test files find them by name.
add_library(test_ops OBJECT support/ops.cpp)
target_link_libraries(test_ops PUBLIC reflir_strict)

# So are the kernels and the target "cpu", optimised enough to run ResNet-50.
add_library(test_kernels OBJECT support/kernels.cpp)
target_link_libraries(test_kernels PRIVATE reflir_strict reflir::eval)
target_compile_options(test_kernels PRIVATE -O1)

set(test_environment REFLIR_SOURCE_DIR=${PROJECT_SOURCE_DIR} REFLIR_SHARED_DIR=${REFLIR_SHARED_DIR})

# Builds <folder>/*_test.cpp into one program. The suite "shared" runs as a test of its own, which is reported
# as skipped when the shared folder is absent.
function(reflir_add_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE test_main ${ARGN})
  add_test(NAME ${folder} COMMAND ${folder}_test --test-suite-exclude=shared WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT "${test_environment}")
  foreach(source IN LISTS sources)
    file(STRINGS ${source} uses_shared REGEX "SHARED_TEST_CASE")
    if(uses_shared)
      add_test(NAME ${folder}_shared COMMAND ${folder}_test --test-suite=shared WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
      set_tests_properties(${folder}_shared PROPERTIES ENVIRONMENT "${test_environment}" SKIP_RETURN_CODE 77)
      break()
    endif()
  endforeach()
endfunction()

reflir_add_tests(core)
reflir_add_tests(reflect)
reflir_add_tests(algo)
reflir_add_tests(serial)
reflir_add_tests(analysis)
reflir_add_tests(rewrite)
reflir_add_tests(text)
reflir_add_tests(egraph)
reflir_add_tests(pass)
reflir_add_tests(ir test_ops)
reflir_add_tests(ops test_ops)
reflir_add_tests(eval test_ops test_kernels)
reflir_add_tests(formats reflir::formats test_ops test_kernels)
reflir_add_tests(graph reflir::formats test_ops)
reflir_add_tests(transform test_ops test_kernels)
reflir_add_tests(backend test_ops test_kernels)
reflir_add_tests(compat)

if(NOT EMSCRIPTEN)
  add_subdirectory(abi)
endif()

add_executable(operator_table ops/operator_table.cpp)
target_link_libraries(operator_table PRIVATE reflir_strict test_ops test_kernels)
add_test(NAME operator_table COMMAND operator_table --check ${PROJECT_SOURCE_DIR}/docs/reference/operators.md)

reflir_limit_test_time()
