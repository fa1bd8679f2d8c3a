# shellcheck shell=bash
# Completes ATP's commands in bash. The options are those that a command's --help lists.

_atp_options() {
    [[ $2 == -* ]] || return 1
    mapfile -t COMPREPLY < <(compgen -W "$("$1" --help | grep -oE -- '--[a-z][a-z-]*=?')" -- "$2")
    [[ ${COMPREPLY[0]} != *= ]] || compopt -o nospace
}

# What follows atp-run's own options is a command line.
_atp_run() {
    local word
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == -* ]] || return 0
    done
    _atp_options "$1" "$2" || mapfile -t COMPREPLY < <(compgen -c -- "$2")
}

complete -o default -F _atp_run atp-run
complete -o default -F _atp_options atp-dump atp-gdb atp-trace atpview
