zonal_layer(app USES advise kube)
