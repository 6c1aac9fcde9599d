# Long-running differential tests, on clusters generated from a new seed. docs/lab.md describes them.
TEST_PACKAGES += openssl tinyproxy-bin microsocks socat

.PHONY: test-long
test-long: configure
	cmake --build $(BUILD) --target decisions_test outages_test changes_test
	export ZONAL_REQUIRE_KUBE=1 ZONAL_SEED=$${ZONAL_SEED:-fresh}; status=0; \
	  ZONAL_DECISIONS=10000 $(BUILD)/decisions_test || status=1; \
	  ZONAL_OUTAGES=30 $(BUILD)/outages_test || status=1; \
	  ZONAL_CHANGES=6 $(BUILD)/changes_test || status=1; \
	  exit $$status
