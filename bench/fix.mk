.PHONY: bench-fix
bench-fix: all
	cmake --build $(BUILD) --target generate
	bench/fix.py $(BUILD)
