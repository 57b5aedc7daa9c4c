#!/usr/bin/env zsh
# Types each line into an interactive shell on a terminal, presses Tab, and prints the words that the line became.
# Usage: press-tab.zsh 'SHELL COMMAND' SETUP LINE...

zmodload zsh/zpty
export TERM=dumb INPUTRC=/dev/null

# Waits for the shell to print some words between << and >>, and leaves them in $said.
listen() {
    zpty -r shell said '*<<*>>*' || exit 1
    said=${${said##*<<}%%>>*}
}

zpty shell $1
zpty -w shell "$2; show() { printf '<%s>\\n' \"<\$*>\"; }; show ready"
listen
for line in ${@:3}; do
    zpty -w shell $line$'\t\C-ashow '
    listen
    print -r -- $said
done
zpty -d shell
