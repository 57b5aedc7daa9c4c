#!/usr/bin/env bats
# decant-from(7) sends nobody to an option that does not exist, and its recipes work. manual.bats runs its examples.

load common

@test "every option that decant-from(7) names is in some tool's help" {
    for tool in vread vwrite vpts vscan clipsample tensorcat "imgcodec "{decode,encode,transform} shardcat{," pack"}; do
        $tool --help
    done | grep -oE '^  (-., )?--[a-z-]+' | sed 's/.*--//' >known
    named=$(grep -oE '(Fl -|, -|--)[a-z][a-z-]+' "$BATS_TEST_DIRNAME/../man/decant-from.7" |
        sed -E 's/^(Fl |, )?--?//' | sort -u)
    [ "$(wc -w <<<"$named")" -gt 50 ]
    same "$(grep -vxFf known <<<"$named")" ""
}

@test "the recipe for Parquet packs every row" {
    local python=${DECANT_PYTHON:-/usr/bin/python3}
    "$python" -c 'import pyarrow' 2>/dev/null || skip "$python has no pyarrow; set DECANT_PYTHON to one that has"
    ff -f lavfi -i testsrc2=s=32x24 -frames:v 1 a.jpg -frames:v 1 b.png
    "$python" -c '
import pyarrow, pyarrow.parquet
rows = [{"image": {"bytes": open(name, "rb").read(), "path": name}, "label": n} for n, name in enumerate(["a.jpg", "b.png"])]
pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows * 150), "rows.parquet")'
    sed -n '/^# rows.py/,/^\.Ed/p' "$BATS_TEST_DIRNAME/../man/decant-from.7" | sed '$d' >rows.py
    PYTHONPATH=$BATS_TEST_DIRNAME/../lib/python "$python" -B rows.py rows.parquet rows.parquet | shardcat pack -o 'train-%06d.tar' -
    same "$(shardcat train-index.json | query '[.tensors.jpg.shape, .tensors.cls.value]' | sort | uniq -c | xargs)" \
        '300 [[24,32,3],0] 300 [[24,32,3],1]'
}
