# Every target sets up what it needs in a local virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BUILD_INPUTS := pyproject.toml setup.py $(wildcard $(addprefix sklearn_stability/_kernels/*.,pyx pxd h))
CHECKED := build/sanitize
COMMA := ,
# Python compiles the few modules that get imported, which is quicker than pip compiling them all.
INSTALL := $(BIN)/python -m pip install --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE
# The test processes already fill the cores. Tests of threads raise these limits themselves.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PARALLEL := --numprocesses auto --maxprocesses 4 --dist worksteal
# ARGS goes to pytest, as in `make test ARGS="-x -k spectral"`.
PYTEST := $(ONE_THREAD) $(BIN)/python -m pytest $(PARALLEL)

.PHONY: demo test test-slow test-all test-windows test-arm test-oldest test-newest dist
.PHONY: lint doc bench sanitize clean
.PRECIOUS: $(VENV)/.with-%

demo: $(VENV)/.with-demo
	$(BIN)/python examples/demo.py

test: $(VENV)/.with-test
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(VENV)/.with-test
	$(PYTEST) -m slow $(ARGS)

test-all: $(VENV)/.with-test
	$(PYTEST) $(ARGS)

# The next five need Linux, and work on a copy under build/. See doc/platforms.rst.
test-windows test-arm: test-%: $(VENV)/.with-test $(VENV)/.tools
	$(ONE_THREAD) $(BIN)/python tools/emulate.py $* $(ARGS)

test-oldest test-newest: test-%: $(VENV)/.tools
	$(ONE_THREAD) $(BIN)/python tools/versions.py $* $(PARALLEL) $(ARGS)

dist: $(VENV)/.tools
	$(BIN)/python tools/dist.py

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

doc: $(VENV)/.with-doc
	$(BIN)/python -m sphinx -W --keep-going -b html doc doc/_build/html

# The two further peers have no wheels on some platforms, and are then left out.
bench: $(VENV)/.with-bench
	-$(INSTALL) --only-binary :all: faiss-cpu
	-$(INSTALL) --only-binary :all: scikit-learn-intelex
	$(BIN)/python benchmarks/run.py $(ONLY)

# Needs GCC on Linux. The checked kernels are built in a copy, so the usual ones stay as they are.
sanitize: $(VENV)/.with-test
	rm -rf $(CHECKED) && mkdir -p $(CHECKED)
	cp -r sklearn_stability tests benchmarks setup.py pyproject.toml README.md LICENSE $(CHECKED)
	$(INSTALL) "setuptools>=77" "Cython>=3.1"
	cd $(CHECKED) && SKLEARN_STABILITY_SANITIZE=1 $(abspath $(BIN))/python setup.py --quiet \
		build_ext --inplace --force
	cd $(CHECKED) && HYPOTHESIS_PROFILE=long ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		$(abspath $(BIN))/python -m pytest --capture=sys tests -m hypothesis

clean:
	rm -rf $(VENV) build dist doc/_build doc/auto_examples doc/generated *.egg-info
	rm -f sklearn_stability/_kernels/*.c sklearn_stability/_kernels/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.built: $(BUILD_INPUTS) | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

# The name finds the installed project, where its path would compile the kernels again.
# `.with-lint+test` gets several extras at once.
$(VENV)/.with-%: $(VENV)/.built
	$(INSTALL) "sklearn-stability[$(subst +,$(COMMA),$*)]"
	touch $@ $(addprefix $(VENV)/.with-,$(subst +, ,$*))

$(VENV)/.tools: tools/requirements.txt | $(BIN)/python
	$(INSTALL) --requirement $<
	touch $@
