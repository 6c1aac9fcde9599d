zonal_layer(schedule HOT USES cluster)
# The loops over nodes are written plainly and left to the vectoriser, which must be free to evaluate both arms of a choice.
set_source_files_properties(scoring/kernels.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math;-ffinite-math-only;-fno-signed-zeros"
                                                   SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
