PYTHON ?= python3
# With cuda, the targets that take it run on a GPU. See docs/gpu.md.
BACKEND = cpu
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test warm-cache lint robots benchmark costs accuracy stress soak census reference package lowest two-hosts clean

# A Go2 stands in 4096 environments, then steps in place; out/ gets a GIF and a plot of its foot forces.
demo: $(INSTALLED)
	$(BIN)/python examples/sensors/contact_force_go2.py --record out --backend $(BACKEND)

# In two processes, since much of the time goes to compiling kernels, which uses one core.
test: $(INSTALLED)
	$(MAKE) -j 2 lint warm-cache
	$(BIN)/pytest -n 2 --dist loadgroup --backend $(BACKEND)

# A process shares its kernels only when it ends, so each of the tests' processes would compile the whole step anew.
warm-cache: $(INSTALLED)
	$(BIN)/python tests/warm_cache.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Every URDF of example-robot-data, where the tests take a sample.
robots: $(INSTALLED)
	ALL_ROBOTS=1 $(BIN)/pytest --backend $(BACKEND) tests/loaders/test_real_robot_files.py tests/physics/test_real_robots.py

benchmark: $(INSTALLED)
	$(BIN)/python examples/benchmarks/speed.py --backend $(BACKEND)
	$(BIN)/python examples/benchmarks/rays.py

costs accuracy stress soak: $(INSTALLED)
	$(BIN)/python examples/benchmarks/$@.py --backend $(BACKEND)

# Downloads five packages' wheels, runs every URDF and MJCF in them, and compares the MJCFs with MuJoCo. On the CPU.
census: $(INSTALLED)
	$(BIN)/python examples/benchmarks/census.py

# Rewrites docs/reference from the docstrings, and the list of public names.
reference: $(INSTALLED)
	$(BIN)/python tests/system/test_public_api.py
	$(BIN)/python tests/system/reference.py

# Runs the tests on the lowest versions that setup.cfg allows.
lowest:
	PYTHON=$(PYTHON) .ci/check-lowest

# Trains under torchrun in two network namespaces, and checks that the split changes no reading. Needs root.
two-hosts: $(INSTALLED)
	PYTHON=$(BIN)/python .ci/check-two-hosts

# Installs a wheel, and then the last commit by its git URL, into a clean environment, and runs the Go2 from each.
package:
	PYTHON=$(PYTHON) .ci/check-package

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r constraints.txt
	$(BIN)/pip install --quiet -c constraints.txt -e ".[test,viewer,plot,usd,video,rl]"
	touch $@

clean:
	rm -rf .venv build dist out *.egg-info
