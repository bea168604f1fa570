# The front door. Each goal installs what it needs, and repeats no finished work.

PROGRAMS := paddock paddockd paddock-worker
DEMO_DATA := build/demo-data
VENV := .venv/bin
PREFIX ?= /usr/local
sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))

.PHONY: build demo dashboard tools test lint format conformance bench fuzz clean help
.PHONY: operators cluster ports check-deploy sanitize asan tsan
.PHONY: install package check-package client client-package packages venv lint-tools
.NOTPARALLEL:

build: build/build.ninja ## Build the programs in build/bin, and the dashboard
	cmake --build build --target $(PROGRAMS) paddock_runtime_variants dashboard

demo: build ## Profile the example network on an emulated Cortex-M55
	@scripts/demo $(DEMO_DATA)

dashboard: build ## Serve the dashboard on the demo's results
	@echo "Open http://127.0.0.1:7421 in a browser. Ctrl-C stops the daemon."
	@build/bin/paddockd --data $(DEMO_DATA)

tools: venv ## Install Arm's compilers for the Ethos-U and VGF targets

test: build/build.ninja venv ## Run the unit, end-to-end and browser tests
	cmake --build build
	ctest --preset default --parallel $(shell nproc) --progress --no-tests=error
	$(VENV)/python -m pytest -q
	@scripts/install-packages browser
	npm test --silent -w tests/web

lint: lint-tools ## Check formatting, layers, types and clang-tidy's rules
	@clang-format-19 --dry-run --Werror $(call sources,'*.cc' '*.h')
	$(VENV)/python scripts/check_layers.py
	$(VENV)/ruff format --check
	$(VENV)/ruff check
	$(VENV)/python client/python/hatch_build.py
	$(VENV)/mypy $(call sources,'*.py' ':!tests' ':!examples')
	for example in examples/*/; do $(VENV)/mypy $$example || exit; done
	npm run --silent lint
	$(VENV)/python scripts/tidy.py

format: lint-tools ## Format C++, Python and the dashboard
	@clang-format-19 -i $(call sources,'*.cc' '*.h')
	$(VENV)/ruff check --quiet --select I --fix
	$(VENV)/ruff format
	npm run --silent format

conformance: build venv ## Compare with PyTorch, ExecuTorch and Arm's TOSA reference model
	cmake --build build --target sample_program paddock-opt
	tests/conformance/run

operators: build venv ## Run ExecuTorch's operator tests on Cortex-M55, in float and quantized
	tests/conformance/run operators

cluster: build venv ## Test several daemons on PostgreSQL and S3
	cmake --build build --target service_test
	tests/cluster/run

ports: build venv ## Run each board's firmware under Renode
	cmake --build build --target ports_without_helium
	tests/ports/run

check-deploy: build venv ## Check the deployment files, the CI templates and the wheel
	tests/deploy/run
	tests/package/run

sanitize: build venv ## Run the unit tests, and each fuzzer briefly, under AddressSanitizer and UBSan
	@scripts/install-packages fuzz
	cmake --preset asan
	cmake --build --preset asan --target unit_tests fuzzers
	ctest --preset asan --parallel $(shell nproc) --progress --no-tests=error
	tests/fuzz/run seeded

asan: sanitize ## The same, and the end-to-end tests
	cmake --build --preset asan
	PADDOCK=$(CURDIR)/build-asan/bin/paddock $(VENV)/python -m pytest -q tests/e2e

tsan: packages ## Run the queue's, pools' and store's tests under ThreadSanitizer
	@scripts/install-packages fuzz
	cmake --preset tsan
	cmake --build --preset tsan
	build-tsan/testbin/service_test --gtest_brief=1

bench: build ## Run the benchmarks, and fail on a figure over its limit
	tests/bench/run

fuzz: build ## Fuzz each parser for 30 seconds
	tests/fuzz/run

install: build ## Install under PREFIX, /usr/local by default
	cmake --install build --prefix $(PREFIX) --strip

package: build venv ## Make a .deb, a tarball and the wheel in build/package
	@scripts/install-packages package
	cd build && cpack
	scripts/make-wheel build build/package

check-package: build venv ## Install with pip, from the wheel and from source, and use the result
	PADDOCK_FROM_SOURCE=1 tests/package/run

client: ## Build the paddock command alone, for machines that use a shared daemon
	@scripts/install-packages client
	cmake --preset client
	cmake --build build-client

client-package: client ## Make its .deb and tarball in build-client/package
	@scripts/install-packages package
	cd build-client && cpack

clean: ## Remove what was built
	rm -rf build build-*/

help: ## List the goals
	@sed -nE 's/^([a-z-]+):.*## /\1\t/p' Makefile | expand -t 16

build/build.ninja: | packages
	cmake --preset default

packages:
	@scripts/install-packages client build

venv:
	@scripts/make-venv .venv scripts/requirements.txt

lint-tools: packages venv
	@scripts/install-packages lint
	@scripts/install-node-modules
