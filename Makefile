PYTHON ?= python3
EXTRAS ?= test
PACK_EXTRAS ?=
BIN := .venv/bin
# Named for the extras, so that asking for more installs them.
comma := ,
STAMP := .venv/ready-$(subst $(comma),-,$(EXTRAS))

.PHONY: setup gensim demo test test-nlp drills lint bench docs pack

setup: $(STAMP) .venv/warm

$(STAMP): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("Set-up needs Python 3.14 or later: make PYTHON=python3.14")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$(EXTRAS)]"
	scripts/provide_java.sh .venv
	$(BIN)/plotrec jars >/dev/null
	@touch $@

.venv/warm: constraints.txt | $(STAMP)
	@echo "Compiling kernels and archiving Java classes: once, in about a minute"
	-$(BIN)/python scripts/archive_classes.py
	@touch $@

gensim: setup
	@$(BIN)/python -c 'import gensim' 2>/dev/null || scripts/build_gensim.sh $(BIN)/python

demo: setup
	$(BIN)/plotrec demo

# The demo compiles the kernels, so that they are packed too.
pack: setup
	rm -rf build/demo && $(BIN)/plotrec demo --out build/demo >/dev/null && rm -rf build/demo
	$(BIN)/python scripts/pack_environment.py build/environment.tar.gz --extras "$(PACK_EXTRAS)"

test: gensim
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# On Spark 3.5 and Python 3.11, which this also keeps working.
test-nlp:
	scripts/with_spark.sh 3.5 pytest -m nlp tests/text

drills:
	@$(MAKE) --silent gensim EXTRAS=test,drills
	$(BIN)/pytest drills

lint:
	@$(MAKE) --silent setup EXTRAS=lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench:
	@$(MAKE) --silent gensim EXTRAS=bench
	$(BIN)/python benchmarks/speed.py

docs: setup
	$(BIN)/python scripts/settings_page.py >docs/settings.md
	$(BIN)/python scripts/sizing_page.py
