# make test-cluster   runs the recipes of decant-cluster(7) on a private Slurm, as root or through sudo
#
# torch comes from conda-forge, unless DECANT_PYTHON names a Python that has it, with torchrun beside it.
# Under systemd, installing Debian's Slurm and munge also enables their own services, which this never uses.

CLUSTER_NEEDS := slurmctld:/usr/sbin/slurmctld slurmd:/usr/sbin/slurmd slurm-client:sbatch munge:/usr/sbin/munged \
	parallel:parcat iproute2:/sbin/ip
TORCH_PYTHON := $(BUILD)/torch/bin/python

.PHONY: test-cluster lint-cluster

test-cluster: deps $(if $(DECANT_PYTHON),,$(TORCH_PYTHON))
	@$(NEEDS) install $(CLUSTER_NEEDS)
	@$(MAKE) $(IN_PARALLEL) all
	@tests/cluster/run.sh $(BUILD) "$(or $(DECANT_PYTHON),$(TORCH_PYTHON))"

$(TORCH_PYTHON):
	@command -v micromamba >/dev/null || { echo "Install micromamba, or give DECANT_PYTHON." >&2; false; }
	micromamba create --yes --quiet --prefix $(abspath $(@D)/..) --channel conda-forge python=3.12 pytorch-cpu numpy

lint: lint-cluster

lint-cluster:
	@$(NEEDS) install shellcheck:shellcheck
	shellcheck -x tests/cluster/*.sh tests/cluster/*.bats
