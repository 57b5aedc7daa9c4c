import multiprocessing
import os
import shlex
import signal
import sys
import time
from itertools import islice
from pathlib import Path
from unittest import mock

import decant
from support import KEYS, Case, keys, output


class Running(Case):
    def test_the_version_is_the_tools(self):
        self.assertEqual(output("shardcat", "--version").split()[2].decode(), decant.__version__)

    def test_only_numpy_is_needed(self):
        script = "import decant, sys; print(len(list(decant.run(sys.argv[1:]))), 'torch' in sys.modules)"
        self.assertEqual(output(sys.executable, "-c", script, *self.shardcat()), b"26 False\n")

    def test_paths_numbers_and_a_folder_of_its_own(self):
        os.mkdir("inner")
        self.assertEqual(keys(decant.run(["shardcat", "-j", 1, Path("../0.tar")], cwd="inner")), KEYS[:9])
        self.assertRaisesRegex(TypeError, "list of words", decant.run, "shardcat 0.tar")
        self.assertRaisesRegex(decant.Error, "shardkat: no such command", decant.run, ["shardkat"])

    def test_a_failure_follows_the_last_record_and_stays(self):
        found = decant.run(self.shardcat(shards="{0,missing,1}"))
        self.assertEqual(keys(islice(found, 13)), KEYS[:13])
        for _ in range(2):
            self.assertRaisesRegex(decant.Error, r"status 1:\nshardcat: .*missing\.tar", next, found)
        self.assertIn("missing.tar", self.stderr.getvalue())

    def test_every_way_to_end_badly(self):
        for script, cause in {
            "shardcat 0.tar; kill -KILL $$": "killed",
            "shardcat 0.tar | head -c 3000; kill -TERM $$": "killed",
            "shardcat 0.tar | head -c 3000": "ends inside",
            "exec >&-; sleep 0.1; printf late >&2; exit 3": "status 3:\nlate",
            "yes 'not for reading'": "not a record",
            "echo cause >&2; yes 'sh: warning: noise' | head -n 50000 >&2; exit 1": "status 1:\ncause$",
        }.items():
            with self.subTest(script):
                self.assertRaisesRegex(decant.Error, cause, list, decant.run(["sh", "-c", script]))
        self.assertEqual(self.stderr.getvalue().count("noise\n"), 50000)

    def test_a_lost_status_is_not_success(self):
        self.addCleanup(signal.signal, signal.SIGCHLD, signal.signal(signal.SIGCHLD, signal.SIG_IGN))
        self.assertRaisesRegex(decant.Error, "SIGCHLD", list, decant.run(["false"]))

    def test_an_interrupted_read_is_not_the_end(self):
        found = decant.run(self.shardcat("--repeat"))
        with mock.patch("decant._read.parse_header", side_effect=KeyboardInterrupt):
            self.assertRaises(KeyboardInterrupt, next, found)
        self.assertRaisesRegex(decant.Error, "KeyboardInterrupt", next, found)
        self.assertEqual(self.running(), [])

    def test_close_ends_a_whole_pipeline_though_a_fork_holds_the_pipe(self):
        with decant.run(["sh", "-c", f"{shlex.join(self.shardcat('--repeat'))} | tensorcat"]) as found:
            next(found)
            bystander = multiprocessing.get_context("fork").Process(target=time.sleep, args=(100,))
            bystander.start()
            self.addCleanup(bystander.join)
            self.addCleanup(bystander.kill)
            self.assertEqual(len(self.running()), 2)
        self.assert_all_end()
        self.assertEqual(list(found), [])

    def test_close_kills_what_ignores_it(self):
        found = decant.run(["sh", "-c", f"trap '' TERM; shardcat {self.folder}/0.tar; while :; do sleep 1; done"])
        next(found)
        with mock.patch("decant._run._GRACE_SECONDS", 0.05):
            found.close()
        self.assert_all_end()

    def test_leaving_a_loop_ends_the_command(self):
        for _ in decant.run(self.shardcat("--repeat")):
            self.assertTrue(self.running())
            break
        self.assertEqual(self.running(), [])

    def test_a_fork_neither_reads_nor_ends_the_command(self):
        def trespass():
            self.assertRaisesRegex(decant.Error, "only the process", next, found)
            found.close()

        with decant.run(self.shardcat("--repeat")) as found:
            child = multiprocessing.get_context("fork").Process(target=trespass)
            child.start()
            child.join()
            self.assertEqual(child.exitcode, 0)
            self.assertEqual(keys(islice(found, 26 * 100)), KEYS * 100)
