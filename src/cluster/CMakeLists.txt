zonal_layer(cluster HOT USES api TEST_USES zonal_input)
