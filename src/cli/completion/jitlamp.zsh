#compdef jitlamp
# Completion for jitlamp in zsh. It asks the command what may stand at the cursor.

_jitlamp() {
    local program=${${(Q)words[1]}/#\~\//$HOME/}
    local -a answer offers
    answer=("${(@f)$($program completion --query "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" \
        2>/dev/null)}")
    if [[ $answer[1] == program* ]]; then
        shift ${answer[1]#* } words
        (( CURRENT -= ${answer[1]#* } ))
        _normal
        return
    fi
    compset -P 1 '--*='
    case $answer[1] in
    files) _files ;;
    directories) _files -/ ;;
    words)
        offers=("${(@)answer[2,-1]%:}")
        (( $#offers )) && _describe argument offers
        ;;
    *) return 1 ;;
    esac
}

# From fpath, this file is the body of the function's first call. Otherwise it was sourced.
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
    _jitlamp "$@"
else
    compdef _jitlamp jitlamp
fi
