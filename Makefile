# Needs only make and Python 3.11 to 3.14. Everything is installed inside this folder.
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python3.14; do \
	$$python scripts/check_platform.py 2>/dev/null && echo $$python && exit; done; echo python3)
UV_VERSION := 0.14.0

UV := .tools/bin/uv
READY := .venv/.ready
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$(PATH)
export UV_PYTHON_DOWNLOADS := never
export UV_PROJECT_ENVIRONMENT := .venv
export FROM

# uv, pip and Snakemake need a cache folder, also where home is read-only.
ifeq ($(shell d="$${XDG_CACHE_HOME:-$$HOME/.cache}"; mkdir -p "$$d" 2>/dev/null && test -w "$$d" && echo ok),)
export XDG_CACHE_HOME := $(CURDIR)/.tools/cache
endif

.PHONY: all setup test data paper bench suite publish

all: setup
	.venv/bin/dvc repro
	@echo; cat reports/headlines.txt

# DVC has to be told when there is no git repository, as in a source archive.
# It rewrites its rwlock in place, so a kill can leave that empty, which it then refuses.
setup: $(READY)
	@test -s .dvc/tmp/rwlock || rm -f .dvc/tmp/rwlock
	@if [ ! -e .git ]; then grep -qs 'no_scm = true' .dvc/config.local || .venv/bin/dvc config --local core.no_scm true; \
	elif grep -qs no_scm .dvc/config.local; then .venv/bin/dvc config --local --unset core.no_scm; fi

test: $(READY)
	.venv/bin/pytest -n auto --dist loadfile

data: $(READY)
	.venv/bin/metavqc data $(if $(FROM),--from "$$FROM")

paper: data
	$(MAKE) all

bench: $(READY) $(UV)
	.venv/bin/python benchmarks/run.py

suite: setup
	.venv/bin/snakemake --config params=suite.yaml

# The page must be as new as the tables beside it.
publish: all $(if $(wildcard reports/suite),suite)
	rm -rf reports/published.partial
	mkdir reports/published.partial
	cp -R reports/index.html $(wildcard $(addprefix reports/,rl classification hardware suite)) reports/published.partial
	find reports/published.partial \( -name '.*' -o -name headlines.txt \) -delete
	.venv/bin/python scripts/publish.py reports/published.partial
	rm -rf reports/published
	mv reports/published.partial reports/published

$(UV):
	@$(PYTHON) scripts/check_platform.py
	$(PYTHON) -m pip --version >/dev/null 2>&1 && pip="$(PYTHON) -m pip" || \
		{ $(PYTHON) -m venv .tools/pip && pip=".tools/pip/bin/python -m pip"; } && \
		$$pip install --quiet --no-user --upgrade --target .tools uv==$(UV_VERSION)

$(READY): pyproject.toml uv.lock | $(UV)
	@$(PYTHON) scripts/check_platform.py
	$(UV) sync --locked --python "$$($(PYTHON) -c 'import sys; print(sys.executable)')"
	touch $@
