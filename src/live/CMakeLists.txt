zonal_layer(live USES kube assess PRIVATE $<BUILD_LOCAL_INTERFACE:nlohmann_json::nlohmann_json>)

# The scheduler's HTTP server is a module, because its libraries would slow the start of every other command.
find_package(prometheus-cpp REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
add_library(zonal_monitor MODULE scheduler/metrics/server/main.cpp)
set_target_properties(zonal_monitor PROPERTIES PREFIX "" OUTPUT_NAME zonal-monitor
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(zonal_monitor PRIVATE ${PROJECT_BINARY_DIR}/include/live)
target_link_libraries(zonal_monitor PRIVATE prometheus-cpp::core PkgConfig::httplib)
