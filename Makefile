# Each target does its own set-up, and needs only Python 3.11+ and make.
PYTHON ?= python3
BIN := .venv/bin
# polars' usual build needs AVX2, which older and emulated x86 processors lack.
FOR_OLD_CPU := $(shell grep -qsw sse2 /proc/cpuinfo && ! grep -qsw avx2 /proc/cpuinfo && echo "'polars[rtcompat]'")

.PHONY: run test check bench constraints clean

run: .venv/with-run
	$(BIN)/oddsmith serve $(ARGS)

test: .venv/with-test
	$(BIN)/pytest -q -n 2 $(ARGS)

check: .venv/with-check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The peers live in environments of their own. This also needs Linux, wrk, curl, and R with mgcv.
bench: .venv-peers/ready .venv-kserve/ready .venv-mlserver/ready
	.venv-peers/bin/python -m benchmarks $(ARGS)

constraints:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate -q -o constraints.txt

clean:
	rm -rf .venv .venv-* .tools build dist

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "oddsmith needs Python 3.11 or later: set PYTHON.")'
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -q -c constraints.txt -e '.$(if $(filter run,$*),,[$*])' $(FOR_OLD_CPU)
	@touch $@

.venv-%/ready: benchmarks/peers/%.txt pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install -q -r $<
	@touch $@
