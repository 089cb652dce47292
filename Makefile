# ROS's wheels, ONNX Runtime and scikit-image have no builds for a Python after .python-version's.
PYTHON ?= $(firstword $(shell command -v python$(file <.python-version)) python3)
BIN := .venv/bin
# The ROS wheels of one environment must not reach the Python of another.
unexport LD_LIBRARY_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE
SAV_ROS_WHEELS ?= jazzy
PACKAGING := pyproject.toml setup.py requirements.txt CMakeLists.txt \
	$(wildcard msg/* srv/* launch/*.py config/*)

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/sav demo

test: .venv/test-tools
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

need = @$(1) >/dev/null 2>&1 || { echo "Missing $(2). On Debian or Ubuntu: sudo apt install $(3)"; exit 1; }

.venv/installed: $(PACKAGING)
	$(call need,$(PYTHON) -c "import sys; assert 10 <= sys.version_info.minor <= 14",Python 3.10 to 3.14 (name it in PYTHON),python3.14)
	$(call need,$(PYTHON) -c "import ensurepip",Python's venv module,python3-venv)
	$(call need,test -f "$$($(PYTHON) -c 'import sysconfig as s; print(s.get_path("include"))')/Python.h",Python's headers,python3-dev)
	$(call need,cmake --version,CMake,cmake)
	$(call need,c++ --version,a C++ compiler,g++)
	@test -z "$$ROS_DISTRO" || { echo "ROS $$ROS_DISTRO is sourced, and make brings its own. Use a plain shell, or see 'On a robot' in README.md."; exit 1; }
	test -d .venv || $(PYTHON) -m venv .venv
	SAV_ROS_WHEELS=$(SAV_ROS_WHEELS) $(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/test-tools: .venv/installed test/requirements.txt
	$(BIN)/python -m pip install --quiet --requirement test/requirements.txt
	touch $@
