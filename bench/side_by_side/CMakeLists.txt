add_executable(side_by_side EXCLUDE_FROM_ALL main.cpp measure_zonal.cpp measure_kube_scheduler.cpp)
target_link_libraries(side_by_side PRIVATE zonal_generate zonal_schedule zonal_live)
target_compile_definitions(side_by_side PRIVATE ZONAL_PROGRAM="${PROJECT_BINARY_DIR}/zonal")
