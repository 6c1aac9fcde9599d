zonal_layer(advise USES assess PRIVATE $<BUILD_LOCAL_INTERFACE:nlohmann_json::nlohmann_json> TEST_USES zonal_input)
