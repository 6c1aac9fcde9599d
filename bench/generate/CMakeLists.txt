zonal_layer(generate USES api TEST_USES zonal_input)

add_executable(generate main.cpp)
target_link_libraries(generate PRIVATE zonal_generate)
