add_subdirectory(generate)
add_subdirectory(side_by_side)

# Each bench/NAME.cpp is the program bench_NAME, built on request.
file(GLOB programs CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(bench_${name} PRIVATE zonal_generate zonal_report zonal_live PkgConfig::yaml)
  zonal_use_profile(bench_${name} default)
endforeach()
