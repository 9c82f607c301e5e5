# Each dependency comes from the system if it is there, and otherwise from a pinned release.
include_guard(GLOBAL)
include(FetchContent)
include(${CMAKE_CURRENT_LIST_DIR}/FindHeaders.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Linked.cmake)

# Defines the target reflir::<name>, and downloads the library if it must.
function(reflir_need name)
  reflir_find(${name})
  if(TARGET reflir::${name})
    return()
  endif()
  reflir_describe(${name})
  string(TOUPPER "FETCHCONTENT_SOURCE_DIR_REFLIR_${name}" local_copy)
  if(NOT ${local_copy} AND NOT FETCHCONTENT_FULLY_DISCONNECTED)
    find_package(Git QUIET)
    if(NOT Git_FOUND)
      message(FATAL_ERROR "reflir: ${title} was not found, and there is no git to download it with. ${remedy}")
    endif()
    message(STATUS "reflir: ${title} was not found, so ${tag} is taken from ${repository}")
    message(STATUS "reflir: To avoid that: ${remedy}")
  endif()
  # The absent SOURCE_SUBDIR keeps the library's own CMake project out of ours.
  FetchContent_Declare(reflir_${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON GIT_SUBMODULES ""
                       SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(reflir_${name})
  cmake_path(SET directory NORMALIZE "${reflir_${name}_SOURCE_DIR}/${subdirectory}")
  if(NOT EXISTS "${directory}/${header}")
    message(FATAL_ERROR "reflir: ${title} was not found, and was not downloaded. ${remedy}")
  endif()
  reflir_define(${name} INTERFACE_INCLUDE_DIRECTORIES "${directory}" REFLIR_DOWNLOADED ON)
endfunction()

function(reflir_need_if_linked component library)
  reflir_is_linked(${component} "${CMAKE_SOURCE_DIR}" is_linked)
  if(is_linked)
    reflir_need(${library})
  endif()
endfunction()

# Defines reflir::<component>, which is reflir and one more library. That library is looked for only once the whole
# project has been read, and only if something links the component, so a client of the core never needs it.
function(reflir_add_component component library)
  add_library(reflir_${component} INTERFACE)
  add_library(reflir::${component} ALIAS reflir_${component})
  set_target_properties(reflir_${component} PROPERTIES EXPORT_NAME ${component})
  target_link_libraries(reflir_${component} INTERFACE reflir reflir::${library})
  # A deferred call reads its variables when it runs, so EVAL fills them in now.
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]]
                            CALL reflir_need_if_linked ${component} ${library})")
endfunction()

function(reflir_need_benchmark)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(BENCHMARK_ENABLE_INSTALL OFF)
  FetchContent_Declare(benchmark GIT_REPOSITORY https://github.com/google/benchmark.git GIT_TAG v1.8.3 GIT_SHALLOW ON
                       FIND_PACKAGE_ARGS GLOBAL)
  FetchContent_MakeAvailable(benchmark)
endfunction()
