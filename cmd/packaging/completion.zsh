#compdef vread vwrite vpts vscan clipsample imgcodec shardcat tensorcat
# zsh completion for the decant tools. Each tool lists its own commands and options, with --options.

local tool=${(Q)words[1]/#\~\//$HOME/} row name letter value choices help takes result=1
local -a table commands specs

table=(${(f)"$($tool --options 2>/dev/null)"})
if ((CURRENT > 2)) && [[ $words[2] != -* && -n ${(M)table:#$words[2]\|*} ]]; then
    table=(${(f)"$($tool $words[2] --options 2>/dev/null)"})
    shift words
    ((CURRENT--))
fi

for row in $table; do
    IFS='|' read -r name letter value choices help <<<$row
    case $name in
    \*) specs+=('*:input:_files'); continue ;;
    [a-z]*) commands+=("$name:$help"); continue ;;
    esac
    help="[${help//(#m)[][\\:]/\\$MATCH}]"
    case $choices in
    '') takes=' ' ;;
    /) takes=_files ;;
    *) takes="($choices)" ;;
    esac
    takes=${value:+:${value//:/\\:}:$takes}
    specs+=("*$name${value:+=}$help$takes")
    [[ -z $letter ]] || specs+=("*$letter${value:++}$help$takes")
done

if ((CURRENT == 2 && $#commands)) && [[ $PREFIX != -* ]]; then
    _describe command commands && result=0
fi
_arguments -s -S $specs && result=0
return result
