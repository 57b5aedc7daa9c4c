# bash completion for the decant tools. Each tool lists its own commands and options, with --options.

# Sets the caller's `table` to what a command line's tool, or its command, lists.
_decant_read_table() {
    local tool=${1/#\~\//$HOME/}
    table=$("$tool" --options 2>/dev/null) || return
    if [[ $# -gt 1 && $2 != -* && $'\n'$table == *$'\n'"$2|"* ]]; then
        table=$("$tool" "$2" --options 2>/dev/null)
    fi
}

_decant() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split table name letter value choices word offers=() options_over='' wants_input=''
    _init_completion -s || return
    _decant_read_table "${words[@]:0:cword}" || return
    for word in "${words[@]:0:cword}"; do
        [[ $word != -- ]] || options_over=1
    done

    while [[ ! $options_over ]] && IFS='|' read -r name letter value choices _; do
        if [[ $value && ($prev == "$name" || $prev == "${letter:-$name}") ]]; then
            case $choices in
            /) _filedir ;;
            *) mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur") ;;
            esac
            return
        fi
        case $name in
        -*) [[ $cur != -* ]] || offers+=("$name") ;;
        [a-z]*) [[ $cword != 1 ]] || offers+=("$name") ;;
        *) [[ $cur == -* ]] || wants_input=1 ;;
        esac
    done <<<"$table"

    mapfile -t COMPREPLY < <(compgen -W "${offers[*]}" -- "$cur")
    if [[ $options_over || $wants_input ]]; then
        _filedir
    fi
}

complete -F _decant vread vwrite vpts vscan clipsample imgcodec shardcat tensorcat
