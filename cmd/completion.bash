# shellcheck shell=bash disable=SC2154 # mprof prints its tables before this text

_mprof_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

# Completes the value of an option. What is left empty falls back to file names.
_mprof_value() {
	local head=${current%"${current##*,}"} # the finished items of a list

	case $1 in
	FILE | OLD) ;;
	DIR)
		compopt -o filenames 2>/dev/null
		_mprof_offer -d
		;;
	*)
		compopt +o default 2>/dev/null
		current=${current##*,} _mprof_offer -P "$head" -W "$2"
		;;
	esac
}

# Of a cluster such as -ns, prints the first option that takes a value, with all that follows it.
_mprof_uncluster() {
	local word=$1

	while [[ $word == -[!-]?* && $values != *" ${word:0:2}="* ]]; do
		word=-${word:2}
	done
	printf %s "$word"
}

_mprof() {
	local current=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} options values word at
	local option='' kind=''
	COMPREPLY=()

	if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
		compopt +o default 2>/dev/null
		((COMP_CWORD > 2)) || _mprof_offer -W "$_mprof_commands help --version"
		return 0
	fi
	_mprof_options "$command"
	for ((at = 2; at < COMP_CWORD; at++)); do
		word=$(_mprof_uncluster "${COMP_WORDS[at]}")
		if [[ $word == [=:] ]]; then # bash splits words at these
			kind=${kind:-REST}
		elif [[ $kind ]]; then
			kind=''
		elif [[ $values == *" $word="* ]]; then
			option=$word kind=${values#*" $word="} kind=${kind%% *}
		elif [[ ($word == -- || $word != -*) && $values == *" COMMAND "* ]]; then
			[[ $word == -- ]] && ((at++))
			break
		fi
	done

	if [[ $kind ]]; then
		[[ $current == = ]] && current=''
		_mprof_value "$kind" "$(_mprof_choices "$command" "$option")"
	elif [[ $current == -* && $at == "$COMP_CWORD" ]]; then
		_mprof_offer -W "$options"
	elif [[ $values == *" COMMAND "* && $at == "$COMP_CWORD" && $current != */* ]]; then
		_mprof_offer -c
	fi
	return 0
}

_mprof_choices() {
	case $1/$2 in
	annotate/-s) ;;
	report/-F | report/--fields) echo "overhead overhead_children sample period $_mprof_sort_keys" ;;
	record/-k | record/--clockid) echo mono ;;
	*/-s | */--sort) echo "$_mprof_sort_keys" ;;
	record/-e | record/--event | stat/-e | stat/--event | top/-e | top/--event) echo "$_mprof_events" ;;
	export/--format) echo folded svg pprof ;;
	*/--call-graph) echo dwarf fp raw none ;;
	esac
}

complete -o default -F _mprof mprof
