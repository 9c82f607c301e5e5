enable_language(C)

add_library(c_api_library SHARED c_api_library.cpp)
target_link_libraries(c_api_library PRIVATE reflir_strict)
set_target_properties(c_api_library PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_executable(c_api_test c_api_test.c)
target_link_libraries(c_api_test PRIVATE c_api_library reflir_strict Threads::Threads)
set_target_properties(c_api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
add_test(NAME c_api COMMAND c_api_test)

reflir_limit_test_time()
