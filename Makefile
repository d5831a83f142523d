# Every target sets up what it needs in a local virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BUILD_INPUTS := pyproject.toml setup.py $(wildcard $(addprefix sklearn_stability/_kernels/*.,pyx pxd h))
CHECKED := build/sanitize
COMMA := ,

.PHONY: demo test lint doc bench sanitize clean
.PRECIOUS: $(VENV)/.with-%

demo: $(VENV)/.built
	$(BIN)/python examples/demo.py

test: $(VENV)/.with-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

doc: $(VENV)/.with-doc
	$(BIN)/python -m sphinx -W --keep-going -b html doc doc/_build/html

# The two further peers have no wheels on some platforms, and are then left out.
bench: $(VENV)/.with-bench
	-$(BIN)/python -m pip install --quiet --only-binary :all: faiss-cpu
	-$(BIN)/python -m pip install --quiet --only-binary :all: scikit-learn-intelex
	$(BIN)/python benchmarks/run.py $(ONLY)

# Needs GCC on Linux. The checked kernels are built in a copy, so the usual ones stay as they are.
sanitize: $(VENV)/.with-test
	rm -rf $(CHECKED) && mkdir -p $(CHECKED)
	cp -r sklearn_stability tests benchmarks setup.py pyproject.toml README.md LICENSE $(CHECKED)
	$(BIN)/python -m pip install --quiet "setuptools>=77" "Cython>=3.1"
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
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# Each install compiles the kernels, so `.with-lint+test` gets several extras in one.
$(VENV)/.with-%: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$(subst +,$(COMMA),$*)]"
	touch $@ $(VENV)/.built $(addprefix $(VENV)/.with-,$(subst +, ,$*))
