import copy
import gc
import json
import multiprocessing
import os
import signal
import sys
import warnings
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import torch
from torch.utils.data import DataLoader, get_worker_info

import decant
from decant.torch import Dataset
from support import KEYS, Case, output

SHUFFLED = "--shuffle --seed 1 --buffer 4 --random-crop 8"
RANK = """
import json, os, sys, torch, decant
torch.distributed.init_process_group("gloo")
rank = os.environ.pop("RANK")
data = decant.torch.Dataset(sys.argv[1:])
loader = torch.utils.data.DataLoader(data, None, num_workers=2, multiprocessing_context=["fork", "spawn"][int(rank)])
json.dump([item["__key__"] for item in loader], open(f"rank{rank}.json", "w"))
torch.distributed.barrier()
"""


def loader(dataset, workers, **options):
    return DataLoader(dataset, batch_size=None, num_workers=workers, **options)


def seen(items, field="ppm"):
    return [(item["__key__"], item[field].numpy().tobytes()) for item in items]


def through_json(dataset):
    return json.loads(json.dumps(dataset.state_dict()))


class Loading(Case):
    def test_items(self):
        item = next(iter(Dataset(self.shardcat("--dtype bf16", "1"))))
        self.assertEqual((item["__key__"], item["cls"], item["txt"], item["ppm"].dtype), ("1-0", 0, "", torch.bfloat16))
        self.assertEqual(
            item["ppm"].float().tolist(), next(decant.run(self.shardcat("--dtype bf16", "1")))["ppm"].tolist()
        )
        batch = next(iter(Dataset(self.shardcat("--batch 2"))))
        self.assertEqual((batch["__key__"], batch["cls"].tolist()), (KEYS[:2], [0, 1]))

    def test_each_iteration_takes_the_next_epoch_until_one_is_set(self):
        def epochs(items):
            return {int(item["__meta__"]["epoch"]) for item in items}

        dataset = Dataset(self.shardcat("--epoch 3"), meta=True)
        lasting = loader(dataset, 2, persistent_workers=True)
        found = [epochs(items) for items in (dataset, loader(dataset, 3), lasting)]
        found += [epochs(islice(lasting, 1)), epochs(lasting)]
        self.assertEqual(found, [{3}, {4}, {5}, {6}, {7}])
        dataset.set_epoch(1)
        self.assertEqual([epochs(lasting), epochs(lasting)], [{1}, {1}])

    def test_a_transform_makes_the_items(self):
        self.assertEqual(list(Dataset(self.shardcat(), transform=lambda item: item["__key__"])), KEYS)

    def test_a_state_knows_its_order_from_the_start(self):
        first = Dataset(self.shardcat(SHUFFLED))
        items = iter(first)
        for options, shards in (("--seed 2", "{0..3}"), ("--buffer 5", "{0..3}"), ("", "{3..0}")):
            other = Dataset(self.shardcat(f"{SHUFFLED} {options}", shards))
            other.load_state_dict(through_json(first))
            self.assertRaisesRegex(decant.Error, "not the order", list, other)
        self.assertEqual(len(list(items)), len(KEYS))

    def test_a_state_of_0_2_loads_and_warns_where_the_order_has_changed(self):
        state = {"epoch": 0, "part": "0/1", "position": 20}
        plain, shuffled = Dataset(self.shardcat()), Dataset(self.shardcat(SHUFFLED))
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            plain.load_state_dict(state)
        self.assertEqual([item["__key__"] for item in plain], KEYS[20:])
        self.assertWarnsRegex(UserWarning, "0.2", shuffled.load_state_dict, state)

    def test_the_states_of_0_3_resume(self):
        folder = Path(__file__).resolve().parent.parent / "released/0.3"
        for saved in map(json.loads, (folder / "states.jsonl").read_text().splitlines()):
            dataset = Dataset([folder / word if word.startswith("pets") else word for word in saved["argv"]])
            dataset.load_state_dict(saved["state"])
            self.assertEqual([item["__key__"] for item in dataset], saved["rest"])

    def test_under_accelerate_the_part_must_be_given(self):
        running = SimpleNamespace(PartialState=SimpleNamespace(_shared_state={"num_processes": 2}))
        with mock.patch.dict(sys.modules, {"accelerate.state": running}):
            self.assertRaisesRegex(decant.Error, "--part 0/1", list, Dataset(self.shardcat()))
            self.assertEqual(len(list(Dataset(self.shardcat("--part 0/1")))), len(KEYS))

    def test_epochs_reach_every_kind_of_worker(self):
        for workers, options in [(0, {}), (2, {}), (3, {"persistent_workers": True})]:
            dataset = copy.deepcopy(Dataset(self.shardcat(f"{SHUFFLED} --epoch 5")))
            items = loader(dataset, workers, **options)
            for epoch in (5, 0):
                wanted = decant.run(self.shardcat(f"{SHUFFLED} --epoch {epoch}"))
                self.assertEqual(sorted(seen(items)), sorted((r.meta["key"], r["ppm"].tobytes()) for r in wanted))
                dataset.set_epoch(0)

    def test_a_part_in_the_command_stands_for_the_rank(self):
        found = sorted(item["__key__"] for item in loader(Dataset(self.shardcat("--part 1/2")), 2))
        self.assertEqual(found, [key for key in KEYS if key[0] in "13"])

    def test_large_batches_from_workers_keep_their_values(self):
        argv = self.shardcat("--batch 2 --short 256 --dtype f32 --repeat")
        wanted = [batch["ppm"] for batch in islice(Dataset(argv), 40)]
        kept = {}
        for n, batch in enumerate(islice(loader(Dataset(argv), 1), 40)):
            self.assertTrue(torch.equal(batch["ppm"], wanted[n]))
            if n % 3 == 0:
                kept[n] = batch["ppm"].numpy()[1]
        self.assertTrue("memfd:decant" in Path("/proc/self/maps").read_text(), "torch copied the batches")
        self.assertTrue(all((array == wanted[n][1].numpy()).all() for n, array in kept.items()))

    def test_a_killed_tool_raises_and_a_dropped_loader_ends_the_tools(self):
        for workers in (0, 2):
            items = iter(loader(Dataset(self.shardcat("--repeat")), workers))
            list(islice(items, 4))
            os.kill(self.running()[0], signal.SIGKILL)
            self.assertRaisesRegex(decant.Error, "killed", list, items)
            del items
            gc.collect()
            self.assert_all_end()

    def test_cores_and_memory_are_divided_unless_given(self):
        def words(options):
            list(loader(Dataset(["sh", "-c", 'echo "$@" >>words; "$@"', "-", *self.shardcat(options, "1")]), 2))
            return Path("words").read_text().splitlines()[-1]

        os.environ.update(RANK="0", WORLD_SIZE="4096", LOCAL_WORLD_SIZE="4096")
        self.assertRegex(words("--batch 9"), f" -j 1 --memory {128 << 10}$")
        self.assertRegex(words("--batch 9 -j3 --memory=9M"), " --part [0-9]+/8192 --order-id -$")

    def test_misuse(self):
        for options in ("--skip 3", "--part 2/2", "--epoch x"):
            self.assertRaisesRegex(decant.Error, options.split()[0], Dataset, self.shardcat(options))
        self.assertRaisesRegex(decant.Error, "--seed", Dataset, self.shardcat("--shuffle"))
        self.assertRaisesRegex(decant.Error, "not the state", Dataset(self.shardcat()).load_state_dict, {"epoch": 1})

    def test_torchrun(self):
        Path("rank.py").write_text("if __name__ == '__main__':" + RANK.replace("\n", "\n    "))
        launch = ["env", "GLOO_SOCKET_IFNAME=lo", sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
        meet = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
        output(*launch, *meet, "rank.py", *self.shardcat(SHUFFLED))
        first, second = (json.loads(Path(f"rank{rank}.json").read_text()) for rank in (0, 1))
        self.assertTrue(first and second)
        self.assertEqual(sorted(first + second), KEYS)


class Resuming(Case):
    def assert_resumes_anywhere(self, argv, field, count):
        whole, state = seen(islice(Dataset(argv), count + 3), field), Dataset(argv).state_dict()
        for stop in range(count):  # each run is itself a resumed one
            dataset = Dataset(argv)
            dataset.load_state_dict(state)
            dataset.set_epoch(0)
            items = iter(dataset)
            self.assertEqual(through_json(dataset), {"order": mock.ANY, **state})
            found = seen(islice(items, 1), field)
            state = through_json(dataset)
            self.assertEqual(found + seen(islice(items, 2), field), whole[stop : stop + 3])

    def test_after_any_sample_or_batch(self):
        self.assert_resumes_anywhere(self.shardcat(SHUFFLED), "ppm", 27)
        self.assert_resumes_anywhere(self.shardcat(f"{SHUFFLED} --repeat --batch 5"), "ppm", 12)

    def test_in_the_middle_of_a_video(self):
        for name, frames in (("a", 3), ("b", 5), ("c", 2)):
            Path(f"{name}.y4m").write_bytes(
                b"YUV4MPEG2 W2 H2 F5:1 C444\n" + b"".join(b"FRAME\n" + bytes([50 + 9 * n] * 12) for n in range(frames))
            )
        self.assert_resumes_anywhere(["vread", "."], "video", 11)
        self.assert_resumes_anywhere(["vread", "--batch", "4", "--repeat", "."], "video", 8)

    def test_a_state_serves_one_iteration_of_its_own_epoch(self):
        state = {"epoch": 0, "part": "0/1", "position": 20}
        for workers, options in [(0, {}), (1, {}), (1, {"persistent_workers": True})]:
            dataset = Dataset(self.shardcat())
            items = loader(dataset, workers, **options)
            for _ in range(2):
                dataset.load_state_dict(state)
                self.assertEqual([len(list(items)), len(list(items))], [6, 26])
            dataset.load_state_dict(state)
            dataset.set_epoch(1)
            self.assertEqual(len(list(items)), 26)

    def test_a_state_that_is_loaded_late_leaves_the_epoch_that_was_set(self):
        dataset, unbroken = (Dataset(self.shardcat(SHUFFLED)) for _ in range(2))
        for each in dataset, unbroken:
            each.set_epoch(1)
        dataset.load_state_dict({"epoch": 0, "part": "0/1", "position": 26})
        self.assertEqual(list(dataset), [])
        self.assertEqual(seen(dataset), seen(unbroken))

    def test_each_worker_has_its_own(self):
        dataset, fresh = (Dataset(self.shardcat(SHUFFLED)) for _ in range(2))
        whole = list(loader(dataset, 2, collate_fn=lambda item: (get_worker_info().dataset.state_dict(), item)))
        self.assertRaisesRegex(decant.Error, "workers", dataset.state_dict)
        states = [state for state, _ in whole[6:8]]
        rest = loader(fresh, 2, worker_init_fn=lambda n: get_worker_info().dataset.load_state_dict(states[n]))
        self.assertEqual(seen(rest), seen(item for _, item in whole[8:]))
        fresh.load_state_dict(states[0])
        self.assertRaisesRegex(decant.Error, "part 0/2", list, fresh)
        self.assertRaisesRegex(decant.Error, "2 workers", list, loader(fresh, 2))

    def test_a_forked_rank_has_its_own(self):
        dataset = Dataset(self.shardcat())
        rank = multiprocessing.get_context("fork").Process(target=dataset.set_epoch, args=(7,))
        rank.start()
        rank.join()
        self.assertEqual((rank.exitcode, dataset.state_dict()["epoch"]), (0, 0))
