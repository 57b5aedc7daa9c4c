#!/usr/bin/env bats
# decant-from(7) sends nobody to an option that does not exist. manual.bats runs its examples.

load common

@test "every option that decant-from(7) names is in some tool's help" {
    for tool in vread vpts clipsample tensorcat "imgcodec "{decode,encode,transform} shardcat{," pack"}; do
        $tool --help
    done | grep -oE '^  (-., )?--[a-z-]+' | sed 's/.*--//' >known
    named=$(grep -oE '(Fl -|, -|--)[a-z][a-z-]+' "$BATS_TEST_DIRNAME/../man/decant-from.7" |
        sed -E 's/^(Fl |, )?--?//' | sort -u)
    [ "$(wc -w <<<"$named")" -gt 50 ]
    same "$(grep -vxFf known <<<"$named")" ""
}
