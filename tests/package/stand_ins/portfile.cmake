# Stands in for a dependency's vcpkg port, with this system's headers.
if(PORT STREQUAL "boost-pfr")
  file(COPY /usr/include/boost/pfr /usr/include/boost/pfr.hpp DESTINATION "${CURRENT_PACKAGES_DIR}/include/boost")
else()
  file(COPY /usr/include/${PORT} DESTINATION "${CURRENT_PACKAGES_DIR}/include")
endif()
file(WRITE "${CURRENT_PACKAGES_DIR}/share/${PORT}/copyright" "See the system's package.\n")
