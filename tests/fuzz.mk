# Runs each fuzz target for FUZZ_SECONDS. The corpus and any crashing input are kept in build-fuzz/.
FUZZ_SECONDS ?= 120
FUZZERS = $(patsubst %_fuzz.cpp,%,$(notdir $(wildcard src/*/*_fuzz.cpp)))

.PHONY: fuzz
fuzz: packages
	@cmake/need-packages $(CLANG_PACKAGES)
	cmake -S . -B build-fuzz $(CLANG_FLAGS) -DZONAL_SANITIZE=address,undefined,fuzzer-no-link
	cmake --build build-fuzz --target $(FUZZERS:=_fuzz)
	set -e; for name in $(FUZZERS); do \
	  mkdir -p build-fuzz/corpus/$$name; \
	  build-fuzz/$${name}_fuzz -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=build-fuzz/ \
	    build-fuzz/corpus/$$name tests/fuzz/$$name; \
	done
