# An object library, so that the linker keeps each command's self-registration.
zonal_layer(cli OBJECT USES report live)

add_executable(zonal main.cpp)
if(NOT ZONAL_SANITIZE)
  target_compile_options(zonal PRIVATE $<$<CONFIG:Release>:-O1>)  # It holds only the argument parser.
endif()
target_link_libraries(zonal PRIVATE zonal_cli)
add_dependencies(zonal zonal_monitor)
