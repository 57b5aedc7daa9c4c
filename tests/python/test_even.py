import json
import warnings
from itertools import islice

from torch.utils.data import DataLoader, get_worker_info

import decant
from decant.torch import Dataset
from support import KEYS, Case, output


def dataset(options="", **keywords):
    return Dataset(["shardcat", "--shuffle", "--seed", "1", *options.split(), "index.json"], **keywords)


def loader(source, workers, **options):
    return DataLoader(source, batch_size=None, num_workers=workers, **options)


def names(items):
    return [item["__key__"] for item in items]


def valid_keys(batches):
    return [key for batch in batches for key, valid in zip(batch["__key__"], batch["valid"]) if valid]


def with_state(item):
    worker = get_worker_info()
    return worker.id, worker.dataset.state_dict(), item


class Even(Case):
    def setUp(self):
        super().setUp()
        output("shardcat", "index", "-o", "index.json", "{0..3}.tar")

    def test_only_an_even_dataset_has_a_length(self):
        for options, length in (("", 26), ("--part 2/3", 9), ("--part 1/3 --batch 4", 3), ("--batch 4 --drop-last", 6)):
            source = dataset(options)
            self.assertEqual((len(source), sum("valid" in item for item in source)), (length, length))
        for source in (dataset("--repeat"), Dataset(self.shardcat("--select cls,a.json")), dataset("0.tar")):
            self.assertRaises(TypeError, len, source)
            self.assertTrue(source)
        self.assertRaisesRegex(decant.Error, "gone.json", list, dataset("gone.json"))

    def test_workers_change_no_item(self):
        alone = names(dataset("--part 1/3 --batch 2"))
        self.assertEqual(names(loader(dataset("--part 1/3 --batch 2"), 2)), alone)

    def test_a_state_of_the_parent_resumes_on_other_ranks_and_workers(self):
        learnt, states = [], []
        for rank in range(2):
            source = dataset(f"--part {rank}/2 --batch 3 --epoch 4")
            learnt += valid_keys(list(islice(loader(source, 2), 3))[:2])
            states.append(json.loads(json.dumps(source.state_dict(2))))
        self.assertEqual(states[0], states[1])
        for rank in range(3):
            source = dataset(f"--part {rank}/3 --batch 2")
            source.load_state_dict(states[0])
            batches = list(loader(source, rank))
            self.assertEqual((len(batches), source.state_dict(1)["position"], len(source)), (3, 18, 5))
            learnt += valid_keys(batches)
        self.assertEqual(sorted(learnt), KEYS)
        self.assertEqual(names(source), names(dataset("--part 2/3 --batch 2 --epoch 5")))
        source.set_epoch(9)
        self.assertEqual(source.state_dict(0), {**states[0], "epoch": 9, "position": 0})

    def test_a_worker_resumes_its_own_state_only_as_it_was(self):
        whole = list(loader(dataset("--batch 2"), 2, collate_fn=with_state))
        states = {worker: state for worker, state, _ in whole[:4]}

        def resumed(options):
            def load(worker):
                get_worker_info().dataset.load_state_dict(states[worker])

            return names(loader(dataset(options), 2, worker_init_fn=load))

        self.assertEqual(resumed("--batch 2"), names(item for *_, item in whole[4:]))
        self.assertRaisesRegex((decant.Error, RuntimeError), "same ranks", resumed, "--batch 3")

    def test_a_state_is_of_its_own_order(self):
        source, bare = dataset(), Dataset(self.shardcat())
        next(iter(source)), next(iter(bare))
        self.assertRaisesRegex(decant.Error, "--even", bare.state_dict, 1)
        for other in (dataset("--seed 2"), bare):
            other.load_state_dict(source.state_dict(1))
            self.assertRaises(decant.Error, list, other)

    def test_ranks_are_warned_of_bare_shards(self):
        with self.assertWarnsRegex(UserWarning, "different numbers of steps"):
            iter(Dataset(self.shardcat("--shuffle --seed 1 --part 0/2")))
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            for source in (dataset("--part 0/2"), Dataset(self.shardcat("--shuffle --seed 1 --part 0/2 --repeat"))):
                next(iter(source))
