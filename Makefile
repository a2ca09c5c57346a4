# Every target installs what it lacks first: see scripts/deps.
PYTHON := build/deps/venv/bin/python
CONFIGURE := cmake -S . -B build -G Ninja --log-level=WARNING >/dev/null
BUILD := cmake --build build --target
SANITIZED := build/sanitized
TEST_WORKERS ?= 3
FUZZ_SECONDS ?= 600
FUZZ_JOBS ?= $(shell nproc)
MAVEN := mvn --batch-mode --quiet --file bindings/java
JAVA_CLASSES := build/java/target/cloister.jar:build/java/target/test-classes

.PHONY: all install uninstall deb test-package simulate test-kills test-limits bench-scaling soak examples test test-sanitized fuzz test-fuzz test-languages bench-languages java-native java test-java bench-java demo bench bench-latency bench-peers bench-storage bench-search lint format clean

all:
	@scripts/deps product
	@$(CONFIGURE)
	@$(BUILD) all

# Under sudo, another user's build is installed as it is: root would start again from Wasmtime, in a cache of its own.
install:
	@if [ ! -e build ] || [ -O build ]; then $(MAKE) --no-print-directory all; fi
	@scripts/install

uninstall:
	@scripts/install --remove

deb: all
	@scripts/deps deb
	@scripts/build-deb

examples: all
	@scripts/deps guests
	@$(BUILD) examples

test: examples
	@scripts/deps tests
	@$(BUILD) test-programs
	OPENSSL_CONF=/dev/null $(PYTHON) -m pytest -n $(TEST_WORKERS) $(PYTEST_ARGS)

test-sanitized: examples
	@scripts/deps tests
	@$(BUILD) test-guests
	@cmake -S . -B $(SANITIZED) -G Ninja --log-level=WARNING -DCLOISTER_SANITIZE=ON -DCLOISTER_COVERAGE=ON \
		-DCMAKE_C_FLAGS_RELWITHDEBINFO="-O1 -g1" >/dev/null
	@cmake --build $(SANITIZED) --target all test-programs
	@find $(SANITIZED)/CMakeFiles -name '*.gcda' -delete
	CLOISTER_BUILD=$(SANITIZED) OPENSSL_CONF=/dev/null $(PYTHON) -m pytest -n $(TEST_WORKERS) --timeout=600 $(PYTEST_ARGS)
	@scripts/coverage.py $(SANITIZED)

SIMULATION ?= seeds 1 5000
simulate: examples
	@scripts/deps tests
	@$(BUILD) test-guests simulation
	build/tests/simulation $(SIMULATION)

test-kills:
	@$(MAKE) --no-print-directory test TEST_WORKERS=0 \
		PYTEST_ARGS="tests/e2e/test_crashes.py --kills 200 --timeout=1800 $(PYTEST_ARGS)"

test-limits:
	@$(MAKE) --no-print-directory test TEST_WORKERS=0 PYTEST_ARGS="tests/e2e/limits -m costly --timeout=600 $(PYTEST_ARGS)"

soak: examples
	@scripts/deps tests
	@$(BUILD) tests/guests/keeper.wasm tests/guests/filer.wasm
	@$(PYTHON) -m bench.soak $(SOAK_ARGS)

fuzz: FUZZ_COMMAND = run --seconds $(FUZZ_SECONDS)
test-fuzz: FUZZ_COMMAND = replay
fuzz test-fuzz: examples
	@scripts/deps tests fuzz
	@$(BUILD) test-guests
	OPENSSL_CONF=/dev/null $(PYTHON) -m tests.fuzz.run $(FUZZ_COMMAND) --jobs $(FUZZ_JOBS) $(FUZZ_TARGETS)

# Compiling JavaScript and Python takes minutes.
test-languages: all
	@scripts/deps tests rust js python
	OPENSSL_CONF=/dev/null $(PYTHON) -m pytest --timeout=900 tests/e2e/languages $(PYTEST_ARGS)

test-package: examples
	@scripts/deps deb package-tests
	OPENSSL_CONF=/dev/null $(PYTHON) -m pytest --timeout=1800 tests/package $(PYTEST_ARGS)

java-native:
	@scripts/deps product java
	@$(CONFIGURE)
	@$(BUILD) java-native

java: java-native
	$(MAVEN) install -DskipTests

test-java: examples java-native
	@scripts/deps tests
	$(MAVEN) install
	$(PYTHON) -m pytest bindings/java/example_check.py

bench-java: all java
	@java -Dcloister.build=build -cp $(JAVA_CLASSES) cloister.CrossingBenchmark \
		$(if $(filter --write-docs,$(BENCH_ARGS)),docs/java.md)

demo: examples
	@$(PYTHON) -m bench.demo

# One after the other, and the second even if the first misses a goal.
bench:
	@$(MAKE) --no-print-directory --jobs=1 --keep-going bench-peers bench-latency

bench-latency: examples
	@$(PYTHON) -m bench.latency $(BENCH_ARGS)

bench-peers: examples
	@scripts/deps peers
	@$(BUILD) peers-load tests/guests/cruncher.wasm
	@$(PYTHON) -m bench.peers $(BENCH_ARGS)

bench-storage: examples
	@$(PYTHON) -m bench.storage $(BENCH_ARGS)

bench-scaling: examples
	@scripts/deps tests
	@$(BUILD) test-guests
	@$(PYTHON) -m bench.scaling $(BENCH_ARGS)

bench-languages: examples
	@$(PYTHON) -m bench.languages $(BENCH_ARGS)

bench-search: examples
	@scripts/deps tests
	@$(BUILD) byte-loop epc-pager epc-hook
	@$(PYTHON) -m bench.search $(BENCH_ARGS)

lint: examples java-native
	@scripts/deps tests lint js python
	@$(BUILD) test-programs
	scripts/lint

format:
	@scripts/deps lint
	scripts/lint --fix

clean:
	rm -rf build
