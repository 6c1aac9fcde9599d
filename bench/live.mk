# The live scheduler against kube-scheduler, on a real API server. About a quarter of an hour at full size.
LIVE_NODES ?= 5000

.PHONY: bench-live
bench-live: packages kube configure
	cmake --build $(BUILD) --target zonal bench_live
	$(BUILD)/bench_live $(BUILD)/zonal $(LIVE_NODES)
