# Long-running tests of zonal fix: generated clusters, brute force and the lab. docs/fix.md describes them.
TEST_PACKAGES += python3-yaml

.PHONY: test-long test-long-fix
test-long: test-long-fix
test-long-fix: all
	@cmake/need-packages python3-yaml
	export ZONAL=$(BUILD)/zonal ZONAL_FIX_CLUSTERS=200 ZONAL_FIX_CASES=100; \
	  /usr/bin/python3 tests/fix_search_test.py && /usr/bin/python3 tests/fix_lab.py
