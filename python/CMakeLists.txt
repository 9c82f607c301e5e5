find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
if(SKBUILD AND REFLIR_CCACHE AND nanobind_ROOT)
  # pip installs nanobind in a new folder for each build, and a changed include path misses the cache.
  cmake_path(GET nanobind_ROOT PARENT_PATH nanobind_package)
  file(COPY ${nanobind_package}/ DESTINATION nanobind)
  set(nanobind_ROOT ${CMAKE_CURRENT_BINARY_DIR}/nanobind/cmake)
endif()
find_package(nanobind CONFIG REQUIRED)

# Calls from Python, the generic engines and the kernels need -O2. The rest is most of the code, and runs nearly as fast at
# -O1, which takes half as long to compile. The linker keeps the first copy of a function that both have.
file(GLOB hot_sources src/convert.cpp src/handle.cpp src/kernels.cpp src/module.cpp src/types.cpp)
file(GLOB other_sources CONFIGURE_DEPENDS src/*.cpp)
list(REMOVE_ITEM other_sources ${hot_sources})

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${hot_sources})
add_library(bindings OBJECT ${other_sources})
set_target_properties(bindings PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_link_libraries(bindings PRIVATE nanobind-static reflir::compiled reflir::formats)
target_link_libraries(_core PRIVATE bindings reflir::compiled reflir::eval)
set(libraries _core)

# pip runs a compiler on every core, and each may take 3 GB.
cmake_host_system_information(RESULT megabytes QUERY TOTAL_PHYSICAL_MEMORY)
if(megabytes GREATER 0)
  math(EXPR compilers "(${megabytes} + 3071) / 3072")
  set_property(GLOBAL APPEND PROPERTY JOB_POOLS reflir_memory=${compilers})
  set_target_properties(_core bindings reflir_engines reflir_tensor_engines PROPERTIES JOB_POOL_COMPILE reflir_memory)
endif()

# A library of its own; the first lines of its source say why.
if(LINUX AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/src/avx2/exports.map)
  add_library(reflir_avx2 SHARED src/avx2/product.cpp)
  target_link_libraries(reflir_avx2 PRIVATE reflir::eval)
  target_compile_options(reflir_avx2 PRIVATE -O2 -mavx2 -mfma)
  target_link_options(reflir_avx2 PRIVATE LINKER:--version-script=${exports})
  set_target_properties(reflir_avx2 PROPERTIES LINK_DEPENDS ${exports})
  target_link_libraries(_core PRIVATE reflir_avx2)
  set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN)
  target_compile_definitions(_core PRIVATE REFLIR_HAS_AVX2_PRODUCT)
  list(APPEND libraries reflir_avx2)
endif()

if(SKBUILD)
  # -O3 takes much longer to compile, and gains nothing here.
  target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
  target_compile_options(bindings PRIVATE $<$<CONFIG:Release>:-O1>)
  # Each target is one unit, so that the headers are parsed and optimised only twice.
  set_target_properties(_core bindings PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  install(TARGETS ${libraries} DESTINATION .)
else()
  # For work on the package: build the target _core, and set PYTHONPATH=python.
  target_link_libraries(_core PRIVATE reflir_strict)
  target_link_libraries(bindings PRIVATE reflir_strict)
  set_target_properties(${libraries} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/reflir)
endif()
