zonal_layer(api USES model TEST_USES zonal_input)
