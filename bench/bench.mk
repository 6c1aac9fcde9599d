# All benchmarks in docs/performance.md. They need an idle machine.
.PHONY: bench bench-decisions bench-commands
bench: bench-decisions bench-commands bench-fix bench-live

bench-decisions: packages kube configure
	cmake --build $(BUILD) --target zonal side_by_side
	$(BUILD)/side_by_side $(WORKLOADS)

bench-commands: packages kube configure
	cmake --build $(BUILD) --target zonal generate bench_live_read
	bench/commands.py $(BUILD) $(SECTIONS)
	$(BUILD)/bench_live_read $(BUILD)/zonal
