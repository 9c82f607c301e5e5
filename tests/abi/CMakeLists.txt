enable_language(C)

add_library(c_api_library SHARED c_api_library.cpp)
target_link_libraries(c_api_library PRIVATE reflir_strict reflir_engines)
set_target_properties(c_api_library PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_executable(c_api_test c_api_test.c)
target_link_libraries(c_api_test PRIVATE c_api_library reflir_strict Threads::Threads)
set_target_properties(c_api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
add_test(NAME c_api COMMAND c_api_test)

# These are header-only. test_plugins.py has the modules with ELF notes, in both modes.
add_executable(libraries_test libraries/libraries_test.cpp)
target_link_libraries(libraries_test PRIVATE test_main)
add_test(NAME libraries COMMAND libraries_test)
foreach(name First Second)
  add_library(${name} SHARED libraries/library.cpp)
  target_link_libraries(${name} PRIVATE reflir_strict)
  target_compile_definitions(${name} PRIVATE LIBRARY=${name} PUBLIC REFLIR_NO_ELF_NOTE)
  target_link_libraries(libraries_test PRIVATE ${name})
endforeach()
set_target_properties(libraries_test First Second PROPERTIES CXX_VISIBILITY_PRESET hidden)

reflir_limit_test_time()
