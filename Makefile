# A thin wrapper around CMake. docs/development.md describes each target.
BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
KUBE_PREFIX ?= $(CURDIR)/.kube-bin
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)
export ZONAL_KUBE_BIN ?= $(KUBE_PREFIX)/bin

BUILD_PACKAGES = libc6-dev ninja-build ccache mold pkg-config libsimdjson-dev libyaml-dev zlib1g-dev libcli11-dev \
  libfmt-dev libabsl-dev libcurl4-openssl-dev libssl-dev libcpp-httplib-dev prometheus-cpp-dev \
  nlohmann-json3-dev libutf8proc-dev libpugixml-dev libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev
DEB_PACKAGES = dpkg-dev file
TEST_PACKAGES = $(DEB_PACKAGES) git python3 tzdata
LINT_PACKAGES = git python3 clang-22 clang-format-19 clang-tidy-22
CLANG_PACKAGES = clang-22 libclang-rt-22-dev llvm-22
CLANG_FLAGS = -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-22

.PHONY: all toolchain configure packages demo test install package kube test-packages lint-packages lint lint-page clean
all: configure
	cmake --build $(BUILD) --target zonal

toolchain:
	@cmake/check-toolchain

configure: toolchain
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)

packages: toolchain
	@cmake/need-packages $(BUILD_PACKAGES)

# Exit status 1 means findings, which the example is designed to have.
demo: packages
	@$(MAKE) --no-print-directory all
	$(BUILD)/zonal drill -f examples/shop.yaml || test $$? -eq 1

# Without micromamba, the tests that need a real control plane are skipped.
test: packages $(if $(shell command -v micromamba),kube)
	@cmake/need-packages $(TEST_PACKAGES)
	@$(MAKE) --no-print-directory configure
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --output-on-failure --parallel $$(nproc)

install: packages
	@$(MAKE) --no-print-directory configure
	cmake --build $(BUILD) --target installable
	cmake --install $(BUILD) --prefix $(PREFIX) --strip

package: packages
	@cmake/need-packages $(DEB_PACKAGES)
	@$(MAKE) --no-print-directory configure
	cmake --build $(BUILD) --target installable
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/packages

# A real control plane, kubectl and helm, for the tests that need them and for `zonal lab`.
kube: $(ZONAL_KUBE_BIN)/kube-apiserver
$(KUBE_PREFIX)/bin/kube-apiserver:
	@command -v micromamba >/dev/null || { echo "make kube needs micromamba on PATH" >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(KUBE_PREFIX) --channel conda-forge \
	  kubernetes-server=1.34.3 kubernetes-client=1.34.3 kubernetes-helm etcd

# Slow, because it builds a fresh clone of HEAD.
test-packages: package
	@cmake/need-packages $(TEST_PACKAGES)
	BUILD=$(BUILD) python3 tests/packages.py

lint-packages: packages
	@cmake/need-packages $(LINT_PACKAGES)

lint: lint-packages
	@$(MAKE) --no-print-directory configure
	BUILD=$(BUILD) .ci/lint

lint-page:
	npm ci --prefix src/report/page --no-audit --no-fund
	npm run --prefix src/report/page lint

clean:
	rm -rf $(BUILD)

include $(wildcard bench/*.mk tests/*.mk)
