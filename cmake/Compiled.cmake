# Defines reflir::compiled: the headers only declare, and the client's own build compiles the engines once.
# Every route includes this file: add_subdirectory, the installed package and Conan's.
get_property(reflir_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(TARGET reflir::compiled OR NOT "CXX" IN_LIST reflir_languages)
  return()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/Linked.cmake)

# Adds a source file for each <reflir/implementation/part.hpp>.
function(reflir_add_units target)
  get_target_property(folder ${target} BINARY_DIR)
  foreach(part IN LISTS ARGN)
    set(source ${folder}/reflir_units/reflir_${part}.cpp)
    file(CONFIGURE OUTPUT ${source} CONTENT "#include <reflir/implementation/${part}.hpp>\n" @ONLY)
    target_sources(${target} PRIVATE ${source})
  endforeach()
endfunction()

# The tensor IR takes minutes to compile, so only a project that links one of its components gets its units.
function(reflir_complete_compiled)
  set(units_of_formats caffe2 onnx)
  set(units_of_eval eval)
  set(has_tensor_ir FALSE)
  foreach(component IN ITEMS formats eval)
    reflir_is_linked(${component} "${CMAKE_SOURCE_DIR}" is_linked)
    if(is_linked)
      set(has_tensor_ir TRUE)
      reflir_add_units(reflir_tensor_engines ${units_of_${component}})
      # Unlike target_link_libraries, this finds a target that only the library's own directory has imported.
      set_property(TARGET reflir_tensor_engines APPEND PROPERTY LINK_LIBRARIES reflir::${component})
    endif()
  endforeach()
  if(has_tensor_ir)
    set_property(TARGET reflir::compiled PROPERTY INTERFACE_LINK_LIBRARIES reflir_tensor_engines)
  else()
    set_property(TARGET reflir::compiled PROPERTY INTERFACE_COMPILE_DEFINITIONS REFLIR_INLINE_TENSOR_IR)
  endif()
endfunction()

add_library(reflir_engines STATIC EXCLUDE_FROM_ALL)
reflir_add_units(reflir_engines text flow rules pass egraph io structure node)
target_link_libraries(reflir_engines PUBLIC reflir::reflir)
target_compile_definitions(reflir_engines PUBLIC REFLIR_COMPILED)

add_library(reflir_tensor_engines STATIC EXCLUDE_FROM_ALL)
reflir_add_units(reflir_tensor_engines transform graph ops ir microsoft)
target_link_libraries(reflir_tensor_engines PUBLIC reflir_engines)

# They may go into a plugin. Each unit is an object of its own, so that a program takes only those that it uses.
set_target_properties(reflir_engines reflir_tensor_engines PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)

# As an imported target, it may stand in the interface of a library that the client installs.
add_library(reflir::compiled INTERFACE IMPORTED GLOBAL)
set_property(TARGET reflir::compiled PROPERTY INTERFACE_LINK_LIBRARIES reflir_engines)
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL reflir_complete_compiled)
