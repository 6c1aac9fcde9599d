zonal_layer(simulate USES schedule traffic PRIVATE zonal_input Threads::Threads)
