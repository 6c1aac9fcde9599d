# find_package(zonal) defines a target for each layer of the engine, such as zonal::simulate.
include(CMakeFindDependencyMacro)
foreach(package IN ITEMS absl fmt simdjson PkgConfig Threads ZLIB)
  find_dependency(${package})
endforeach()
pkg_check_modules(yaml REQUIRED QUIET IMPORTED_TARGET yaml-0.1)
include(${CMAKE_CURRENT_LIST_DIR}/zonal-targets.cmake)
