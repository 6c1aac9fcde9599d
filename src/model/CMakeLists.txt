zonal_layer(model USES base)
