# The tests under sanitizers.
.PHONY: sanitize sanitize-address sanitize-thread
sanitize: sanitize-address sanitize-thread

# limits_test is excluded: it limits the address space, and a sanitizer reserves terabytes. Case counts are reduced
# to save time.
sanitize-address: packages
	@cmake/need-packages $(CLANG_PACKAGES) $(TEST_PACKAGES)
	cmake -S . -B build-address $(CLANG_FLAGS) -DZONAL_SANITIZE=address,undefined
	cmake --build build-address
	ZONAL_FIX_CLUSTERS=1 ZONAL_FIX_CASES=2 ZONAL_DECISIONS=100 \
	  ctest --test-dir build-address --output-on-failure --parallel $$(nproc) --exclude-regex '^limits_test$$'

# All multithreaded code: the readers, the API client, the drill, the lab and the live scheduler. A race must abort
# the program immediately, since tests kill some programs before they could report it by their exit status.
sanitize-thread: packages
	@cmake/need-packages $(CLANG_PACKAGES) $(TEST_PACKAGES)
	cmake -S . -B build-thread $(CLANG_FLAGS) -DZONAL_SANITIZE=thread
	cmake --build build-thread --target input_test kube_test client_test lab_test scheduler_test scheduler_faults_test
	TSAN_OPTIONS=halt_on_error=1 ctest --test-dir build-thread --output-on-failure --parallel $$(nproc) \
	  --tests-regex '^(input|kube|drill_test|client|lab|scheduler|scheduler_faults)$$'
