# A thin front to the CMake presets. `make help` lists the goals.

PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
BIN := build/release/bin
VENV := build/venv
FRAMEWORKS_VENV := build/frameworks
PEERS_VENV := build/peers
WHEEL := build/dist/rankfold-*.whl
FUZZ_SECONDS ?= 60
FUZZ_SEED ?= 0
SOAK_CALLS ?= 10000000
SOAK_FAULTS ?= 1000
DEMO_SIZES := 8,64,1K,8K,64K,256K,1M,4M,16M,64M

# $(call build_release,TESTS,BENCHMARKS), each ON or OFF. The Python package is built with the tests.
define build_release
cmake --preset release --log-level=WARNING \
  -DRANKFOLD_BUILD_TESTS=$(1) -DRANKFOLD_BUILD_BENCHMARKS=$(2) -DRANKFOLD_BUILD_PYTHON=$(1) \
  $(if $(filter ON,$(1)),-DPython_EXECUTABLE="$(CURDIR)/$(VENV)/bin/python") $(CMAKE_ARGS)
cmake --build --preset release -j $(JOBS)
endef

.PHONY: all demo test test-aarch64 conformance soak fuzz benchmarks bench bench-collectives bench-network \
        bench-indexed bench-torch bench-preload install venv frameworks-venv wheel test-wheel test-frameworks \
        test-jax bench-hlo plot lint format sanitize asan tsan asan-build tsan-build clean help
# The goals share build folders and the package manager.
.NOTPARALLEL:

all: ## Build the library and the rankfold command in build/release
	@scripts/install-packages build
	$(call build_release,OFF,OFF)

demo: all ## All-reduce and all-gather on 4 ranks, from 8 B to 64 MiB, checked and timed
	$(BIN)/rankfold bench all_reduce -n 4 -c -d f32 --sizes $(DEMO_SIZES)
	$(BIN)/rankfold bench all_gather -n 4 -c -d bf16 --sizes $(DEMO_SIZES)

test: venv ## Build and run the tests; CTEST_ARGS='-R Launcher' picks some
	@scripts/install-packages build test
	$(call build_release,ON,OFF)
	ctest --preset release -j $(JOBS) $(CTEST_ARGS)

test-frameworks: wheel $(if $(FRAMEWORKS_PYTHON),,frameworks-venv) ## Test with PyTorch and JAX
	scripts/test-frameworks $(or $(FRAMEWORKS_PYTHON),$(FRAMEWORKS_VENV)/bin/python) $(WHEEL) \
	  tests/frameworks $(PYTEST_ARGS)

test-jax: wheel $(if $(FRAMEWORKS_PYTHON),,frameworks-venv) ## Compare StableHLO programs with XLA
	scripts/test-frameworks $(or $(FRAMEWORKS_PYTHON),$(FRAMEWORKS_VENV)/bin/python) $(WHEEL) \
	  tests/jax $(PYTEST_ARGS)

test-wheel: wheel ## Test the wheel in a clean environment, and the other ways to install
	timeout --foreground 600 bash tests/install/wheel_test.sh $(VENV)/bin/python $(WHEEL) build/release

test-aarch64: ## Cross-build the kernels' tests, and run them on NEON under qemu
	@scripts/install-packages build aarch64
	scripts/test-aarch64 $(JOBS) $(CTEST_ARGS)

conformance: venv ## Run the whole API suite over every other transport and mixture, or over WIRINGS
	@scripts/install-packages build test
	$(call build_release,ON,OFF)
	for wiring in $(or $(WIRINGS),$$(cat build/release/wirings.txt)); do \
	  echo "==== $$wiring"; \
	  RANKFOLD_TEST_WIRING=$$wiring ctest --preset release -j $(JOBS) \
	    -L '^api_(threads|processes)_test$$' $(CTEST_ARGS) || exit; \
	done

soak: venv ## Random programs and faults from SOAK_SEED on, for SOAK_CALLS calls and SOAK_FAULTS faults
	@scripts/install-packages build test
	$(call build_release,ON,OFF)
	SOAK_CALLS=$(SOAK_CALLS) SOAK_FAULTS=$(SOAK_FAULTS) $(BIN)/soak_test

fuzz: ## Fuzz the network's decoders and the readers of StableHLO and .npy, each for FUZZ_SECONDS
	@scripts/install-packages build clang
	cmake -S tests/fuzz -B build/fuzz -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-22 \
	  -DFUZZ_SECONDS=$(FUZZ_SECONDS) -DFUZZ_SEED=$(FUZZ_SEED)
	cmake --build build/fuzz -j $(JOBS)
	ctest --test-dir build/fuzz --output-on-failure -j $(JOBS) $(CTEST_ARGS)

benchmarks: ## Build the benchmarks without running them
	@scripts/install-packages build bench
	$(call build_release,OFF,ON)

bench: bench-collectives bench-network bench-indexed bench-torch bench-preload bench-hlo ## Run all the comparisons

bench-collectives: benchmarks ## Compare with Open MPI and MPICH; BENCH_ARGS=--help lists the choices
	python3 bench/compare.py --build-dir build/release $(BENCH_ARGS)

bench-network: benchmarks ## Compare all_reduce with MPI over TCP: on loopback, then on two hosts
	python3 bench/compare.py --build-dir build/release --layout tcp $(BENCH_ARGS)
	python3 bench/compare.py --build-dir build/release --layout hosts $(BENCH_ARGS)

bench-preload: benchmarks ## Time an MPI program with and without rankfold; see PRELOAD_ARGS=--help
	python3 bench/compare_preload.py --build-dir build/release $(PRELOAD_ARGS)

bench-indexed: all ## Compare with PyTorch, ONNX Runtime, NumPy and JAX; see INDEXED_ARGS=--help
ifndef PEERS_PYTHON
	@scripts/install-packages python
	@scripts/make-venv $(PEERS_VENV) bench/requirements.txt
endif
	$(or $(PEERS_PYTHON),$(PEERS_VENV)/bin/python) bench/compare_indexed.py \
	  --build-dir build/release $(INDEXED_ARGS)

bench-torch: wheel frameworks-venv ## Compare with Gloo through torch.distributed; see TORCH_ARGS=--help
	scripts/uv pip install --python $(FRAMEWORKS_VENV)/bin/python --no-deps --reinstall $(WHEEL)
	$(FRAMEWORKS_VENV)/bin/python bench/compare_torch.py $(TORCH_ARGS)

bench-hlo: wheel frameworks-venv ## Time StableHLO programs, and compare with XLA; see HLO_ARGS=--help
	scripts/uv pip install --python $(FRAMEWORKS_VENV)/bin/python --no-deps --reinstall $(WHEEL)
	$(FRAMEWORKS_VENV)/bin/python bench/compare_hlo.py $(HLO_ARGS)

plot: venv ## Draw the README's picture from the results of bench-collectives
	$(VENV)/bin/python bench/plot.py build/release/bench/results.json docs/all_reduce.svg

install: all ## Install under PREFIX (default /usr/local)
	@scripts/install-tree build/release "$(PREFIX)"

wheel: venv ## Build the Python package's wheel in build/dist
	@scripts/install-packages build
	rm -f $(WHEEL)
	CMAKE_ARGS='$(CMAKE_ARGS)' CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(VENV)/bin/python -m pip wheel \
	  --quiet --no-deps --no-build-isolation -Cbuild-dir=build/release --wheel-dir build/dist .

venv:
	@scripts/install-packages python
	@scripts/make-venv $(VENV) scripts/requirements.txt

frameworks-venv:
	@scripts/install-packages python
	@scripts/make-venv $(FRAMEWORKS_VENV) scripts/frameworks-requirements.txt

lint: venv ## Check the format and lint C++, Python and shell; FILES='a.cpp b.py' picks some
	@scripts/install-packages build test bench lint
	cmake --preset lint --log-level=WARNING
	scripts/lint check $(FILES)

format: venv ## Format C++ and Python in place; FILES picks some
	@scripts/install-packages lint
	scripts/lint format $(FILES)

sanitize: asan tsan ## Run the tests under ASan and UBSan, then under TSan

asan tsan: %: %-build ## Run one half of that
	ctest --preset $@ -j $(JOBS) $(CTEST_ARGS)

asan-build tsan-build: %-build:
	@scripts/install-packages build test clang
	cmake --preset $* --log-level=WARNING $(CMAKE_ARGS)
	cmake --build --preset $* -j $(JOBS)

clean: ## Remove build/
	rm -rf build

help: ## List these goals
	@awk -F ':.*## ' '/^[a-z0-9 -]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' Makefile
