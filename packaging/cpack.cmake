# CPack reads this once for each format. The .deb depends on Debian's libraries, and the tarball bundles its own.
list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build)
set(CPACK_INSTALL_CMAKE_PROJECTS ${build} zonal program /)
if(CPACK_GENERATOR STREQUAL TGZ)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build} zonal bundle /)
endif()
