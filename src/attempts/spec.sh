# shellcheck shell=bash disable=SC2154,SC2034,SC2317
# Part of the wrapper: reading what the worker has written for an attempt, which is only ever data.

# Says why in the scheduler's log, where the worker looks for this wording, and returns failure.
jw_refuse_to_start() {
  printf 'jobward: the command was not started: %s\n' "$1" >&2
  return 1
}

# Sets a jw_ variable for each field of the spec in file $1. Fails unless the spec is whole, which its count of records shows.
jw_read_spec() {
  local field count=0
  jw_outputs=() jw_script=() jw_exports=() jw_own_exports=() jw_unsets='' jw_bundle=''
  jw_marker='' jw_cwd='' jw_command='' jw_setup='' jw_expect='' jw_expect_id='' jw_non_empty='' jw_fresh=''
  jw_warn_signal='' jw_walltime=0 jw_memory_kb=0 jw_stalled=0 jw_warn_at=0 jw_nodes=1
  while IFS= read -r -d '' field; do
    case ${field%%=*} in
      env) jw_exports+=("${field#*=}") ;;
      unset) jw_unsets+=" ${field#*=}" ;;
      output) jw_outputs+=("${field#*=}") ;;
      script) jw_script+=("${field#*=}") ;;
      marker | cwd | command | setup | expect | expect_id | non_empty | fresh | \
        warn_signal | walltime | memory_kb | stalled | warn_at | nodes | members)
        printf -v "jw_${field%%=*}" %s "${field#*=}"
        ;;
      records) [[ ${field#*=} == "$count" ]] && { [[ ${#jw_script[@]} == 0 ]] || jw_load_later_parts; return; } ;;
      *) break ;;
    esac
    count=$((count + 1))
  done <"$1"
  jw_refuse_to_start "$1 is missing or damaged"
}

# Sets jw_environment_text to the script that gives a job the worker's environment. LC_ALL=C was for the submit command.
jw_read_environment() {
  local text=''
  [[ $jw_transfer ]] || IFS= read -r -d '' text 2>/dev/null <"$jw_environment"
  jw_environment_text=$'unset LC_ALL\n'$text
  [[ $jw_transfer || $text == '# '*$'\ntrue\n' ]] || jw_refuse_to_start "$jw_environment is missing or damaged"
}

jw_check_cwd() {
  [[ $jw_transfer || $jw_fresh || -d $jw_cwd ]] || jw_refuse_to_start "$jw_cwd is not a directory on $HOSTNAME"
}
