# Completion for jitlamp in bash. It asks the command what may stand at the cursor.
# shellcheck shell=bash

# bash cuts a word such as --format=ctf or gc:mark into pieces. This joins them again, into `words`,
# and notes in `starts` where each begins in COMP_WORDS. The last ends at the cursor.
_jitlamp_join_words() {
    local line=${COMP_LINE:0:COMP_POINT} at piece blanks
    for ((at = 0; at <= COMP_CWORD; at++)); do
        blanks=${line%%[![:space:]]*}
        line=${line:${#blanks}}
        if [[ $blanks ]] || ((at == 0)); then
            words+=("") starts+=("$at")
        fi
        piece=${COMP_WORDS[at]}
        ((at < COMP_CWORD)) || piece=$line
        line=${line:${#piece}}
        words[-1]+=${piece//[\"\'\\]/}
    done
}

# The words from COMP_WORDS[$1] on are another program's, and $2 is the text at the cursor.
_jitlamp_program() {
    if (($1 == COMP_CWORD)) && [[ $2 != */* ]]; then
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
    elif (($1 < COMP_CWORD)) && declare -F _command_offset >/dev/null; then
        _command_offset "$1" # from the package bash-completion
    else
        compopt -o default
    fi
}

_jitlamp() {
    local words=() starts=() answer=(files) line before=
    COMPREPLY=()
    _jitlamp_join_words
    # What follows a redirection is a file, whatever the command is.
    [[ $3 == *[\<\>] ]] || mapfile -t answer < <(
        "${words[0]/#\~\//$HOME/}" completion --query "${words[@]:1}" 2>/dev/null)
    case ${answer[0]-} in
    files) compopt -o default ;;
    directories) compopt -o dirnames ;;
    program*) _jitlamp_program "${starts[${answer[0]#* }]}" "$2" ;;
    words)
        # This is so only if the user has taken = out of COMP_WORDBREAKS.
        [[ $2 != --*=* ]] || before=${2%%=*}=
        for line in "${answer[@]:1}"; do
            COMPREPLY+=("$before${line%%:*}")
        done
        ;;
    esac
}

complete -F _jitlamp jitlamp
