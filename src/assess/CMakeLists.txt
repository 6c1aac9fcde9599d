zonal_layer(assess USES simulate TEST_USES zonal_input)
