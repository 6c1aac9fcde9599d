# Istio keeps its mesh settings as YAML inside a ConfigMap, which is all that input/ is needed for.
zonal_layer(traffic USES cluster PRIVATE zonal_input)
