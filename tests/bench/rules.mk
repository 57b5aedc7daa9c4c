# make bench    times decant beside the ffmpeg commands and the Python libraries that are installed
#   PYTHON=path     an interpreter with NumPy, and any of torchcodec, torchvision, OpenCV, Pillow, webdataset, PyAV
#   JOBS='a b'      only these jobs; also `gains`, `operations`, `cores` and `start-up`. A wrong name lists them all
#   ROUNDS=5        how often each is timed
#   BENCH_INPUTS=   where the inputs are made, once: about 500 MB

BENCH_NEEDS := time:/usr/bin/time linux-perf:perf
BENCH_INPUTS ?= $(BUILD)/bench
ROUNDS ?= 5

.PHONY: bench
bench: deps
	@$(NEEDS) install $(BENCH_NEEDS)
	@$(MAKE) $(IN_PARALLEL) all $(BUILD)/tests/tools/time-ops
	@/usr/bin/python3 -B tests/bench/inputs.py $(BENCH_INPUTS)
	@$(or $(PYTHON),/usr/bin/python3) -B tests/bench/bench.py --bin $(BUILD)/bin --inputs $(BENCH_INPUTS) \
		--rounds $(ROUNDS) $(JOBS)
