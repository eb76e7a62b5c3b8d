# Each target does its own set-up on Debian. Everything that is built goes under build/.
#
#   make               the libraries and the command, in build/release
#   make demo          train on demo/penguins.csv
#   make mpi           the same with stochopt-mpi, in build/mpi; MPI=openmpi chooses Open MPI over MPICH
#   make test          lint, then the C tests under ASan and UBSan, then those of the command, Python and the manual
#   make install       put the command, libraries, header and man pages under PREFIX, by default /usr/local
#   make deb           the same as a Debian package, in dist/
#   make dist          the source package and a wheel, in dist/
#   make test-clang    the C tests, built with clang
#   make test-arm      the C tests, built for aarch64 and run under qemu
#   make test-torch    the tests that need PyTorch, which is too large to install for every run
#   make test-threads  several threaded jobs at once, under ThreadSanitizer
#   make test-huge     fits of more than 2^31 matrix entries
#   make fuzz          each of FUZZ_TARGETS under libFuzzer, for FUZZ_SECONDS of CPU time
#   make lint          clang-format, clang-tidy, ruff and mypy
#   make bench         every benchmark, or those in BENCHMARKS
#   make pictures      redraw those of docs/choosing.md

BUILD_PACKAGES := gcc libc6-dev ninja-build pkgconf libopenblas-pthread-dev libjansson-dev \
                  zlib1g-dev libbz2-dev liblzma-dev libzstd-dev
TEST_PACKAGES := g++ mandoc liblinear-tools clang-format-22 clang-tidy-22 libcmocka-dev python3-dev python3-venv git zstd gnuplot-nox locales-all
BENCH_PACKAGES := g++ gnuplot-nox python3-dev python3-venv liblinear-tools dataset-fashion-mnist time
ARM_LIBRARIES := libopenblas-pthread-dev libopenblas0-pthread libgfortran5 libcmocka-dev libcmocka0 \
                 libjansson-dev libjansson4 zlib1g-dev zlib1g libbz2-dev libbz2-1.0 liblzma-dev liblzma5 \
                 libzstd-dev libzstd1

PREFIX := /usr/local
# MPICH starts a job in a quarter of the time that Open MPI takes.
MPI := mpich
MPI_PACKAGES_mpich := libmpich-dev mpich
MPI_PACKAGES_openmpi := libopenmpi-dev openmpi-bin
WITH_MPI := -DSTOCHOPT_MPI=ON -DMPI_EXECUTABLE_SUFFIX=.$(MPI)
JOBS := $(shell getconf _NPROCESSORS_ONLN)
VENV := build/venv
C_FILES = $(shell find $(wildcard bench cli examples include python src tests) -name '*.[ch]')
TIDY := xargs -P $(JOBS) -n 4 clang-tidy-22 --quiet --extra-arg=-fno-caret-diagnostics -p
CTEST := ctest --parallel $(JOBS) --output-on-failure --no-tests=error --test-dir
SANITIZED := -G Ninja --log-level=WARNING -DSTOCHOPT_TESTS=ON -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE='-O1 -g1'
# A benchmark is a script in bench/ that runs as a program.
BENCHMARKS = $(shell grep -l __main__ bench/*.py)
FUZZ_TARGETS := libsvm table vw model resume online cache
FUZZ_SECONDS := 600

export PATH := $(CURDIR)/build/cmake/bin:$(PATH)
export PIP_DISABLE_PIP_VERSION_CHECK := 1
export PYTHONDONTWRITEBYTECODE := 1

.PHONY: all demo install deb dist test test-clang test-arm test-torch lint bench pictures clean
.PHONY: checked-tree binding-tree package build-packages test-packages dist-packages bench-packages
.PHONY: mpi mpi-packages test-threads test-huge fuzz
.NOTPARALLEL:

all: build-packages
	cmake -S . -B build/release -G Ninja --log-level=WARNING
	cmake --build build/release

demo: all
	build/release/stochopt train demo/penguins.csv --label species --holdout 0.2 -o build/penguins.model

mpi: build-packages mpi-packages
	cmake -S . -B build/mpi -G Ninja --log-level=WARNING $(WITH_MPI)
	cmake --build build/mpi

install: all
	cmake --install build/release --prefix $(PREFIX)
	@if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then /sbin/ldconfig; fi

deb: all
	@scripts/install-packages dpkg-dev file
	cd build/release && cpack
	mkdir -p dist && mv build/release/*.deb dist

# The wheel is built from the source package, which shows that nothing is missing from that.
dist: export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)
dist: dist-packages $(VENV)/dist.installed
	rm -rf build/dist
	$(VENV)/bin/python -m build --outdir build/dist
	$(VENV)/bin/auditwheel repair --wheel-dir dist build/dist/*.whl
	mv build/dist/*.tar.gz dist

test: export STOCHOPT_COMMAND := $(CURDIR)/build/checked/stochopt
test: lint package
	cmake --build build/checked
	$(CTEST) build/checked
	$(VENV)/bin/pytest --numprocesses $(JOBS) tests

test-clang: build-packages
	@scripts/install-packages clang-22 libcmocka-dev locales-all
	cmake -S . -B build/clang -G Ninja --log-level=WARNING -DSTOCHOPT_TESTS=ON -DSTOCHOPT_WERROR=ON -DCMAKE_C_COMPILER=clang-22
	cmake --build build/clang
	$(CTEST) build/clang

test-arm: build-packages build/arm-root/unpacked
	@scripts/install-packages clang-22 gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user locales-all
	cmake -S . -B build/arm -G Ninja --log-level=WARNING -DSTOCHOPT_TESTS=ON -DSTOCHOPT_WERROR=ON \
	    -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake
	cmake --build build/arm
	$(CTEST) build/arm

build/arm-root/unpacked:
	scripts/unpack-packages arm64 $(@D) $(ARM_LIBRARIES)
	@touch $@

test-torch: build-packages test-packages $(VENV)/test.installed $(VENV)/torch.installed package
	$(VENV)/bin/pytest tests/python/test_torch.py

test-threads: build-packages
	@scripts/install-packages libcmocka-dev
	cmake -S . -B build/threads $(SANITIZED) -DSTOCHOPT_SANITIZE=thread
	cmake --build build/threads --target threads stochopt_cli
	build/threads/tests/threads
	build/threads/stochopt online demo/penguins.csv --label species --threads 2 --checkpoint-every 50 \
	    --predictions /dev/null --quiet -o build/threads/model

test-huge: build-packages
	@scripts/install-packages libcmocka-dev
	cmake -S . -B build/huge -G Ninja --log-level=WARNING -DSTOCHOPT_TESTS=ON
	cmake --build build/huge --target huge_matrix
	build/huge/tests/huge_matrix

# An input that fails is left in build/fuzz. To run it again: build/fuzz/tests/fuzzer TARGET 60 FILE
fuzz: build-packages
	@scripts/install-packages clang-22 llvm-22 libclang-rt-22-dev libcmocka-dev
	cmake -S . -B build/fuzz $(SANITIZED) -DSTOCHOPT_SANITIZE=address,undefined,fuzzer-no-link -DCMAKE_C_COMPILER=clang-22
	cmake --build build/fuzz --target fuzzer
	cd build/fuzz && for target in $(FUZZ_TARGETS); do mkdir -p corpus/$$target && \
	    OPENBLAS_NUM_THREADS=1 tests/fuzzer $$target $(FUZZ_SECONDS) corpus/$$target -max_len=4096 -malloc_limit_mb=256 \
	        -print_final_stats=1 -artifact_prefix=$$target- || exit; \
	done

lint: checked-tree binding-tree $(VENV)/test.installed
	@echo clang-format; clang-format-22 --dry-run --Werror $(C_FILES)
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy
	@echo clang-tidy; echo $(filter-out python/%,$(filter %.c,$(C_FILES))) | $(TIDY) build/checked
	@echo $(filter python/%.c,$(C_FILES)) | $(TIDY) build/binding

bench: export STOCHOPT_BUILD := $(CURDIR)/build/bench
bench: build-packages bench-packages mpi-packages $(VENV)/bench.installed $(VENV)/torch.installed build/liblinear-multicore package
	cmake -S . -B build/bench -G Ninja --log-level=WARNING -DSTOCHOPT_BENCH=ON $(WITH_MPI)
	cmake --build build/bench
	@failed=; for script in $(BENCHMARKS); do \
	    echo "== $$script"; $(VENV)/bin/python $$script || failed="$$failed $$script"; \
	done; [ -z "$$failed" ] || { echo "Failed or short of the target:$$failed"; exit 1; }

pictures: all
	@scripts/install-packages gnuplot-nox python3
	python3 scripts/draw-guide.py build/release/stochopt docs/images

clean:
	rm -rf build

checked-tree: build-packages test-packages mpi-packages
	cmake -S . -B build/checked $(SANITIZED) -DSTOCHOPT_BENCH=ON $(WITH_MPI) \
	    -DSTOCHOPT_WERROR=ON -DSTOCHOPT_SANITIZE=address,undefined

binding-tree: build-packages test-packages
	cmake -S . -B build/binding -G Ninja --log-level=WARNING -DSTOCHOPT_PYTHON=ON -DSTOCHOPT_WERROR=ON

package: | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --config-settings build-dir=build/package .

$(VENV)/bin/pip:
	python3 -m venv $(VENV)

$(VENV)/%.installed: scripts/requirements-%.txt | $(VENV)/bin/pip
	@echo "Installing into $(VENV):" $$(grep -v '^[#-]' $<)
	$(VENV)/bin/pip install --quiet --requirement $<
	@touch $@

# Both builds of LIBLINEAR install a package called liblinear, so this one has a folder of its own.
build/liblinear-multicore: | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --no-deps --target $@ liblinear-multicore

build-packages:
	@scripts/install-packages $(BUILD_PACKAGES)
	@scripts/install-cmake build/cmake
mpi-packages:
	@scripts/install-packages $(MPI_PACKAGES_$(MPI))
test-packages:
	@scripts/install-packages $(TEST_PACKAGES)
dist-packages:
	@scripts/install-packages gcc libc6-dev python3-dev python3-venv
bench-packages:
	@scripts/install-packages $(BENCH_PACKAGES)
