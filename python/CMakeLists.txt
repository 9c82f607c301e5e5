find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE reflir::eval reflir::formats)

# It must stay the last source; its first lines say why.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64)$" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  target_sources(_core PRIVATE src/avx2/product.cpp)
  set_source_files_properties(src/avx2/product.cpp PROPERTIES COMPILE_OPTIONS "-O2;-mavx2;-mfma"
                              SKIP_UNITY_BUILD_INCLUSION ON)
  set_source_files_properties(src/kernels.cpp PROPERTIES COMPILE_DEFINITIONS REFLIR_HAS_AVX2_PRODUCT)
endif()

if(SKBUILD)
  # -O3 takes much longer to compile, and gains nothing here.
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  install(TARGETS _core DESTINATION reflir)
else()
  # For work on the package: build this target, and set PYTHONPATH=python.
  target_link_libraries(_core PRIVATE reflir_strict)
  set_source_files_properties(src/kernels.cpp PROPERTIES COMPILE_OPTIONS -O2)
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/reflir)
endif()
