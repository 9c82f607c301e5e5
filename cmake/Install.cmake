# Installs the headers and a CMake package that holds no absolute path, so that the result can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/reflir)

install(DIRECTORY include/reflir TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/reflir)
install(DIRECTORY debuggers DESTINATION ${CMAKE_INSTALL_DATADIR}/reflir PATTERN __pycache__ EXCLUDE)
install(TARGETS reflir reflir_pch reflir_formats reflir_eval EXPORT reflir INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT reflir NAMESPACE reflir:: FILE reflirTargets.cmake DESTINATION ${package_dir})

# Boost.PFR goes along where the client may not have it. The wheel has an include folder to itself. Any other prefix
# may be shared, and there our copy must not hide a Boost that is installed later.
set(bundled_dir ${CMAKE_INSTALL_INCLUDEDIR})
if(NOT SKBUILD)
  string(APPEND bundled_dir /reflir/third_party)
endif()
get_target_property(downloaded reflir::pfr REFLIR_DOWNLOADED)
if(SKBUILD OR downloaded)
  get_target_property(pfr_dir reflir::pfr INTERFACE_INCLUDE_DIRECTORIES)
  file(REAL_PATH ${pfr_dir}/boost/pfr.hpp pfr_header)  # Some package managers install links.
  cmake_path(REMOVE_EXTENSION pfr_header OUTPUT_VARIABLE pfr_folder)
  install(FILES ${pfr_header} DESTINATION ${bundled_dir}/boost)
  install(DIRECTORY ${pfr_folder} DESTINATION ${bundled_dir}/boost)
endif()

set(generated ${PROJECT_BINARY_DIR}/package)
configure_package_config_file(cmake/reflirConfig.cmake.in ${generated}/reflirConfig.cmake
                              INSTALL_DESTINATION ${package_dir} PATH_VARS bundled_dir NO_SET_AND_CHECK_MACRO
                              NO_CHECK_REQUIRED_COMPONENTS_MACRO)
# A program that was written for one release works with every later one.
write_basic_package_version_file(${generated}/reflirConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${generated}/reflirConfig.cmake ${generated}/reflirConfigVersion.cmake cmake/Compiled.cmake
              cmake/FindHeaders.cmake cmake/Linked.cmake DESTINATION ${package_dir})
