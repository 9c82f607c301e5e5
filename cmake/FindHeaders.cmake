# Finding the header-only libraries that reflir uses. The installed package includes this file too.

# Sets what is known of the library <name>, in the caller's scope.
function(reflir_describe name)
  set(fields title header debian target repository tag subdirectory)
  set(pfr Boost.PFR boost/pfr/core.hpp libboost1.81-dev Boost::pfr
      https://github.com/boostorg/pfr.git boost-1.84.0 include)
  set(protozero protozero protozero/pbf_reader.hpp libprotozero-dev protozero::protozero
      https://github.com/mapbox/protozero.git v1.7.1 include)
  set(eigen Eigen Eigen/Core libeigen3-dev Eigen3::Eigen https://gitlab.com/libeigen/eigen.git 3.4.0 .)
  set(doctest doctest doctest/doctest.h doctest-dev doctest::doctest https://github.com/doctest/doctest.git v2.4.11 .)
  foreach(field value IN ZIP_LISTS fields ${name})
    set(${field} "${value}" PARENT_SCOPE)
  endforeach()
  list(GET ${name} 1 header)
  list(GET ${name} 2 debian)
  string(TOUPPER "REFLIR_${name}_INCLUDE_DIR" variable)
  set(variable ${variable} PARENT_SCOPE)
  set(remedy "Install it (on Debian 12, ${debian}), or set ${variable} to the folder that holds ${header}."
      PARENT_SCOPE)
endfunction()

# Defines the target reflir::<name>. Its arguments go to set_target_properties.
function(reflir_define name)
  add_library(reflir::${name} INTERFACE IMPORTED GLOBAL)
  set_target_properties(reflir::${name} PROPERTIES ${ARGN})
endfunction()

# Defines reflir::<name> if the library is at hand: in the folder that the user names, as a target of the client's
# project, in the optional folder <bundled>, or on the system. It never downloads.
function(reflir_find name)
  if(TARGET reflir::${name})
    return()
  endif()
  reflir_describe(${name})
  set(bundled "${ARGN}")
  if(${variable})
    if(NOT EXISTS "${${variable}}/${header}")
      message(FATAL_ERROR "reflir: ${variable} is '${${variable}}', which does not hold ${header}. "
                          "Correct it, or search again with -U${variable}.")
    endif()
  elseif(TARGET ${target})
    reflir_define(${name} INTERFACE_LINK_LIBRARIES ${target})
    return()
  elseif(bundled)
    set(${variable} "${bundled}")
  else()
    find_path(${variable} ${header} HINTS ${Boost_INCLUDE_DIRS} PATH_SUFFIXES eigen3
              DOC "The folder that holds ${header}")
  endif()
  if(${variable})
    reflir_define(${name} INTERFACE_INCLUDE_DIRECTORIES "${${variable}}")
  endif()
endfunction()
