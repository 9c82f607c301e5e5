# vcpkg keys its binary cache by the files of the port. The checkout that the port installs has to count as well.
get_filename_component(checkout "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
file(GLOB_RECURSE sources RELATIVE "${checkout}" "${checkout}/include/*" "${checkout}/cmake/*" "${checkout}/debuggers/*.py")
set(digests "")
foreach(source IN LISTS sources ITEMS CMakeLists.txt LICENSE)
  file(SHA256 "${checkout}/${source}" digest)
  string(APPEND digests "${source} ${digest}\n")
endforeach()
string(SHA256 VCPKG_PUBLIC_ABI_OVERRIDE "${digests}")
