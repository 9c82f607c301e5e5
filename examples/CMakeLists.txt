# Each example checks what it shows, and runs as a test.
function(reflir_add_example name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE reflir_strict ${ARGN} reflir_engines)
  add_test(NAME example_${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

reflir_add_example(calc)
set_tests_properties(example_calc PROPERTIES PASS_REGULAR_EXPRESSION "^2 \\* 3\n$")
reflir_add_example(demo reflir::formats reflir::compiled)
set_tests_properties(example_demo PROPERTIES PASS_REGULAR_EXPRESSION "probabilities +float32 +\\[1, 10\\]")
reflir_add_example(evaluate reflir::formats test_ops test_kernels)
reflir_add_example(from_tvm reflir::compiled)
reflir_add_example(nodes)
reflir_add_example(scopes)
reflir_add_example(tensor_ir reflir::compiled)
reflir_add_example(reflector reflir::formats reflir::eval reflir::compiled)

reflir_add_example(loops_check)

add_executable(loops_opt loops_opt.cpp)
target_link_libraries(loops_opt PRIVATE reflir_strict reflir_engines)
add_test(NAME example_loops_opt COMMAND loops_opt errors.loops --split-input-file --verify-diagnostics
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

foreach(language bril lox)
  add_executable(${language}_opt ${language}/main.cpp)
  target_link_libraries(${language}_opt PRIVATE reflir_strict reflir_engines)
  add_test(NAME example_${language} COMMAND ${language}_opt ${CMAKE_CURRENT_SOURCE_DIR}/${language}/sample.${language})
endforeach()
foreach(check bril-text bril-optimize bril-native lox-text lox-recover lox-format)
  string(REGEX REPLACE "-.*" "_opt" tool ${check})
  add_test(NAME example_${check}_shared
           COMMAND sh -c "[ -d \"$0\" ] || exit 77; exec python3 \"$0/tools/check_languages.py\" \"$@\""
                   ${PROJECT_SOURCE_DIR}/../shared ${check} $<TARGET_FILE:${tool}>)
  set_tests_properties(example_${check}_shared PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

add_library(lox_plugin MODULE lox/plugin.cpp)
target_link_libraries(lox_plugin PRIVATE reflir_strict reflir::compiled)

add_library(calc_plugin MODULE calc_plugin.cpp)
target_link_libraries(calc_plugin PRIVATE reflir_strict reflir_engines)

add_library(silu_plugin MODULE silu_plugin.cpp)
add_executable(silu_host silu_host.cpp)
target_link_libraries(silu_plugin PRIVATE reflir_strict reflir::compiled)
target_link_libraries(silu_host PRIVATE reflir_strict reflir::compiled)
add_test(NAME example_silu COMMAND silu_host $<TARGET_FILE:silu_plugin>)

reflir_limit_test_time()
