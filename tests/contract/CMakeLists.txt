# Programs as clients write them, in the compiled mode. tests/project/test_modes.py builds some of them header-only.
find_program(REFLIR_PRLIMIT prlimit)

function(reflir_add_client name engines)
  add_executable(contract_${name} ${name}.cpp ${ARGN})
  target_link_libraries(contract_${name} PRIVATE reflir_strict ${engines})
  set_target_properties(contract_${name} PROPERTIES UNITY_BUILD OFF)
  if(REFLIR_PRLIMIT AND NOT CMAKE_CROSSCOMPILING)
    # A small stack shows any recursion over a graph.
    set(command ${REFLIR_PRLIMIT} --stack=262144 $<TARGET_FILE:contract_${name}>)
  else()
    set(command contract_${name})
  endif()
  add_test(NAME contract_${name} COMMAND ${command} ${arguments_of_${name}})
endfunction()

set(arguments_of_resnet ${REFLIR_SHARED_DIR}/data/caffe2/resnet50)

reflir_add_client(nodes reflir_engines nodes_second_unit.cpp)
reflir_add_client(structure reflir_engines nodes_second_unit.cpp)
reflir_add_client(text reflir_engines nodes_second_unit.cpp)
reflir_add_client(scopes reflir_engines)
reflir_add_client(rules reflir_engines)
reflir_add_client(shapes reflir::compiled)
reflir_add_client(relay_style reflir::compiled)
reflir_add_client(resnet "reflir::compiled;reflir::formats")
if(EMSCRIPTEN) # It has no second stack for a deep Mutate.
  set_tests_properties(contract_scopes PROPERTIES DISABLED TRUE)
endif()
if(NOT EXISTS ${REFLIR_SHARED_DIR})
  set_tests_properties(contract_resnet PROPERTIES DISABLED TRUE)
endif()

reflir_limit_test_time()
