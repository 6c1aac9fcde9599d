# Long-running tests of the live scheduler: memory use over 200,000 pods, and 10,000 decisions in shadow mode.
.PHONY: test-long test-long-scheduler
test-long: test-long-scheduler
test-long-scheduler: configure
	cmake --build $(BUILD) --target scheduler_faults_test
	ZONAL_REQUIRE_KUBE=1 ZONAL_CHURN_PODS=200000 ZONAL_SHADOW_DECISIONS=10000 \
	  $(BUILD)/scheduler_faults_test --gtest_filter='*.MemoryStaysFlat:*.AShadowOf*'
