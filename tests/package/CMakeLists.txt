# A client of reflir, which tests/project/test_packaging.py copies out of the checkout and builds in each way.
cmake_minimum_required(VERSION 3.25)
project(client LANGUAGES CXX)

if(ROUTE STREQUAL "find_package")
  find_package(reflir ${VERSION} REQUIRED COMPONENTS ${COMPONENTS})
  message(STATUS "reflir ${reflir_VERSION}: formats ${reflir_formats_FOUND}, eval ${reflir_eval_FOUND}")
elseif(ROUTE STREQUAL "add_subdirectory")
  add_subdirectory("${LOCATION}" reflir)
elseif(ROUTE STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(reflir GIT_REPOSITORY "${LOCATION}" GIT_TAG main)
  FetchContent_MakeAvailable(reflir)
endif()

add_executable(client client.cpp)
target_link_libraries(client PRIVATE reflir::reflir)

if(TARGET reflir::pch)  # Conan writes a package of its own, which lacks it.
  add_executable(precompiled EXCLUDE_FROM_ALL precompiled.cpp)
  target_link_libraries(precompiled PRIVATE reflir::pch)
  target_compile_options(precompiled PRIVATE -Werror=invalid-pch)
endif()

add_executable(compiled EXCLUDE_FROM_ALL compiled.cpp)
target_link_libraries(compiled PRIVATE reflir::compiled)

add_library(plugin MODULE EXCLUDE_FROM_ALL plugin.cpp)
target_link_libraries(plugin PRIVATE reflir::reflir)

add_subdirectory(components)
