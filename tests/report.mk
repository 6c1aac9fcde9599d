# Independent parsers of zonal's output. The browser is large, so only CI, where no test may skip, installs it.
TEST_PACKAGES += cmark-gfm python3-jsonschema $(if $(ZONAL_REQUIRE_KUBE),chromium)
