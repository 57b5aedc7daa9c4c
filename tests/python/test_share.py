import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import decant
from decant import _share
from decant._share import Command, Part
from support import Case, keys


def job(variables):
    return mock.patch.dict(os.environ, [pair.split("=") for pair in variables.split()])


class Sharing(Case):
    def test_the_part_is_the_one_that_the_tools_choose(self):
        for variables, part in {
            "": "0/1",
            "RANK=3 WORLD_SIZE=4": "3/4",
            "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=3 WORLD_SIZE=9": "1/3",
            "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 RANK=2 WORLD_SIZE=4": "2/4",
            "SLURM_PROCID=0 SLURM_NTASKS=2": "0/1",
            "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=3": "2/3",
            "PMI_RANK=1 PMI_SIZE=4": "1/4",
        }.items():
            with self.subTest(variables), job(variables):
                self.assertEqual(str(_share.launched_part()), part)
                auto, stated = (keys(decant.run(self.shardcat(f"--part {how}"))) for how in ("auto", part))
                self.assertEqual(auto, stated)
        with job("SLURM_ARRAY_TASK_ID=2 SLURM_PROCID=0"):
            self.assertEqual(_share.launched_part(), Part(0, 1))

    def test_the_shell_of_an_interactive_job_takes_everything(self):
        script = "from decant import _share; print(_share.launched_part())"
        tool = " ".join(self.shardcat("--part auto")) + " | tensorcat --json | wc -l"
        ours, theirs = os.openpty()
        with job("SLURM_PTY_PORT=1 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4"), open(ours), open(theirs) as terminal:
            for flags, wanted in (("-wc", [b"0/1", b"26"]), ("-w", [b"0/4", b"9"])):
                command = ["setsid", flags, "sh", "-c", f"{sys.executable} -c '{script}'; {tool}"]
                self.assertEqual(subprocess.check_output(command, stdin=terminal).split(), wanted)

    def test_the_tightest_quota_counts(self):
        for name, text in {"v2": "0::/a/b", "v1": "2:cpu,cpuacct:/a/b", "a/cpu.max": "5 10"}.items():
            os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
            Path(name).write_text(text)
        self.assertEqual(_share._cpus_allowed("v2", "."), 1)
        self.assertEqual(_share._cpus_allowed("v1", "."), len(os.sched_getaffinity(0)))

    def test_a_malformed_variable_is_named(self):
        for variables, name in {
            "RANK=1": "WORLD_SIZE",
            "RANK=one WORLD_SIZE=2": "RANK",
            "RANK=2 WORLD_SIZE=2": "RANK",
            "SLURM_STEP_NUM_TASKS=2": "SLURM_PROCID",
        }.items():
            with self.subTest(variables), job(variables):
                self.assertRaisesRegex(decant.Error, name, _share.launched_part)

    def test_workers_take_exactly_their_ranks_inputs(self):
        for workers in (1, 2, 3):
            parts = [Part(1, 4).divided(worker, workers) for worker in range(workers)]
            self.assertEqual(sorted(n for p in parts for n in range(p.number, 99, p.total)), list(range(1, 99, 4)))

    def test_the_machine_is_divided(self):
        srun = "SLURM_STEP_NUM_TASKS=11 SLURM_STEP_TASKS_PER_NODE=4(x2),3 SLURM_CPUS_ON_NODE=24"
        for variables, allowed, workers, jobs in [
            ("LOCAL_WORLD_SIZE=4", 24, 2, 3),
            ("LOCAL_WORLD_SIZE=4", 2, 8, 1),
            (f"{srun} SLURM_NODEID=1", 24, 1, 6),
            (f"{srun} SLURM_NODEID=2", 24, 1, 8),
            (f"{srun} SLURM_NODEID=2", 8, 2, 4),
            (f"{srun} LOCAL_WORLD_SIZE=2", 24, 1, 12),
        ]:
            with self.subTest(variables), job(variables), mock.patch.object(_share, "_cpus_allowed") as cpus:
                cpus.return_value = allowed
                self.assertEqual(_share.jobs_for(_share.launched_neighbours(), workers), jobs)
        self.assertEqual(_share.memory_for(4, 2), 128 << 20)

    def test_options_are_found_however_they_are_spelled(self):
        for words in ("-j 3", "-j3", "-qj3", "--jobs 3", "--jobs=3", "-j 1 --jobs 3", "-j 3 -- -j4"):
            self.assertEqual(Command(["shardcat", *words.split()]).value("jobs", "j"), "3", words)
        self.assertIsNone(Command(["clipsample", "--jitter", "--jobsite"]).value("jobs", "j"))

    def test_options_are_added_where_the_tool_takes_them(self):
        command = Command(["nice", "--", "/bin/imgcodec", "decode", "--", "-a.png"])
        self.assertEqual(" ".join(command.adding({"--skip": 0})), "nice -- /bin/imgcodec decode --skip 0 -- -a.png")

    def test_a_shell_script_must_pass_options_on(self):
        self.assertRaisesRegex(decant.Error, "--part", Command, ["sh", "-c", "shardcat a.tar | tensorcat"])
        self.assertEqual(Command(["sh", "-c", 'shardcat "$@"', "-"]).adding({"--skip": 0})[-2:], ["--skip", "0"])
        for words in (["bash", "-c", 'shardcat "${@}"'], ["sh", "-c", "shardcat $*"], ["ssh", "-c", "cipher", "host"]):
            self.assertEqual(Command(words).adding({}), words)
