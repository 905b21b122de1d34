# shellcheck shell=bash disable=SC2154,SC2034,SC2317
# Runs attempts on a compute node. Needs Bash 3.2. A submission's launcher sets these, then sources
# processes.sh, monitor.sh, pack.sh and this file, joined into one:
#   jw_campaign     the campaign's directory            jw_token     the submission's name
#   jw_elements     attempt directories, by element     jw_element   which element this is
#   jw_id           the scheduler's id for this job     jw_parallel  attempts at a time
#   jw_enforce      1: the time and memory limits are ours to enforce
#   jw_time_signal  the scheduler's signal for "time is up"
#   jw_environment  the saved environment               jw_transfer  1: no shared file system
# All user text is data in the attempt's `spec`. The files that this writes are read by run-files.ts.

PATH=${PATH:-/usr/local/bin}:/usr/bin:/bin
jw_proc=${jw_proc:-/proc}
jw_run=$HOSTNAME.$$.$RANDOM

jw_note() { printf '%s\n' "$@" >>"$jw_dir/claim"; }

jw_epoch() { jw_now=${EPOCHSECONDS:-$(date +%s)}; }

jw_nap() { sleep 0.1 2>/dev/null || sleep 1; }

jw_read_spec() {
  local field
  jw_outputs=()
  jw_setup='' jw_expect='' jw_fresh='' jw_warn_signal='' jw_memory_kb=0 jw_stalled=0 jw_warn_at=0 jw_nodes=1
  while IFS= read -r -d '' field; do
    case $field in
      env=*) ;;
      output=*) jw_outputs+=("${field#*=}") ;;
      end=) return 0 ;;
      *) printf -v "jw_${field%%=*}" %s "${field#*=}" ;;
    esac
  done <"$jw_dir/spec"
  return 1
}

# Creating the file is atomic, on NFS too. Whoever creates it owns the attempt: one wrapper, or the worker.
jw_claim() {
  local created=''
  jw_epoch
  set -C
  {
    created=1
    printf 'id=%s\nsubmission=%s\nelement=%s\nrun=%s\nhost=%s\npacked=%s\nstarted=%s\n' \
      "$jw_id" "$jw_token" "$jw_element" "$jw_run" "$HOSTNAME" "$jw_packed" "$jw_now" || created=full
  } >"$jw_dir/claim"
  set +C
  [[ $created == full ]] && rm -f "$jw_dir/claim"
  [[ $created == 1 ]]
}

# The same id in another run means that the scheduler restarted the job. Retries are the workflow's to make.
jw_note_restart() {
  local claim
  IFS= read -r -d '' claim <"$jw_dir/claim"
  [[ $claim == "id=$jw_id"$'\n'*$'\nrun='* && $claim != *$'\n'"run=$jw_run"$'\n'* ]] && jw_note restarted=1
}

# Gives this shell the worker's environment, then the job's, and its directory.
jw_enter() {
  local jw_field
  unset LC_ALL
  # shellcheck disable=SC1090
  [[ -z $2 ]] || . "$2" || exit 126
  while IFS= read -r -d '' jw_field; do
    [[ $jw_field != env=* ]] || export "${jw_field#env=}"
  done <"$1/spec"
  cd -- "$3" || exit 126
}

jw_become_command() {
  trap - INT QUIT
  [[ -z $jw_fresh ]] || mkdir -p -- "$jw_cwd"
  if [[ -z $jw_setup ]]; then
    jw_enter "$jw_dir" "$jw_environment" "$jw_cwd"
    exec "$BASH" -e -o pipefail -c "$jw_command" jobward
  fi
  # A login shell's profile resets the environment, so ours goes in afterwards. Only the command writes to stdout.
  # shellcheck disable=SC2016
  exec "$BASH" -l -c "$(declare -f jw_enter)"'
    jw_enter "$1" "$2" "$3"
    jw_dir=$1 jw_setup=$4 jw_command=$5
    set -e -o pipefail --
    eval "$jw_setup"
    echo setup=done >>"$jw_dir/claim"
    exec 1>&3 3>&-
    eval "$jw_command"' jobward "$jw_dir" "$jw_environment" "$jw_cwd" "$jw_setup" "$jw_command" 3>&1 1>&2
}

# Sets jw_found to the declared outputs that exist, and jw_absent if one does not.
jw_find_outputs() {
  local IFS='' pattern path count
  jw_found=() jw_absent=''
  cd -- "$jw_cwd" 2>/dev/null || jw_absent=1
  for pattern in "${jw_outputs[@]}"; do
    count=${#jw_found[@]}
    for path in $pattern; do [[ -e $path ]] && jw_found+=("$path"); done
    [[ ${#jw_found[@]} == "$count" ]] && jw_absent=1
  done
}

jw_describe_outputs() {
  local path files=()
  echo "absent=$jw_absent"
  for path in "${jw_found[@]:0:1000}"; do
    [[ -f $path && $path != *$'\n'* ]] || continue
    files+=("$path")
    printf 'output=%s\n' "$path"
  done
  [[ ${#files[@]} == 0 ]] || stat -L -c size=%s -- "${files[@]}" 2>/dev/null || stat -L -f size=%z -- "${files[@]}"
}

jw_send_outputs_back() {
  local path
  for path in "${jw_found[@]}"; do
    if [[ -d $path ]]; then
      mkdir -p -- "$jw_dir/outputs/$path" && cp -RL -- "$path/." "$jw_dir/outputs/$path"
    else
      mkdir -p -- "$jw_dir/outputs/$(dirname -- "$path")" && cp -L -- "$path" "$jw_dir/outputs/$path"
    fi
  done
}

# The last line shows that the record is whole.
jw_write_exit() {
  printf 'format=1\nstatus=%s\ncut=%s\nended=%s\nsaid=%s\nsetup=%s\n' "$@" "${jw_setup:+1}" || return
  times
  [[ ${#jw_outputs[@]} == 0 ]] || jw_describe_outputs
  echo end=1
}

# A full disk must not lose a result, so keep trying for as long as the job is allowed to live.
jw_persist() {
  until "$@"; do
    [[ $jw_signal || ! -d $jw_dir ]] && return 1
    sleep 5
  done
}

jw_mark_stdout() { printf '\n[jobward] end %s status=%s\n' "$jw_marker" "$1" >&7; }
jw_save_exit() { jw_write_exit "$@" >"$jw_dir/exit"; }

jw_trap_signals() {
  local signal
  jw_nudge=''
  trap jw_nudge=USR1 USR1
  trap jw_nudge=USR2 USR2
  for signal in TERM INT HUP XCPU ALRM $jw_time_signal; do
    # shellcheck disable=SC2064
    trap "jw_signal=\${jw_signal:-$signal}" "$signal"
  done
}

# Runs the claimed attempt in jw_dir. Its status is the command's.
jw_supervise() {
  local status cut ended said=''
  jw_signal=''
  jw_trap_signals
  jw_supervisor=${BASHPID:-$(exec sh -c 'echo $PPID')}
  exec 7>>"$jw_dir/stdout" 8>>"$jw_dir/stderr" || return 1

  # Schedulers signal the job's process group, so the command leaves it only where we do the enforcing.
  ((jw_enforce)) && set -m
  jw_become_command </dev/null >&7 2>&8 7>&- 8>&- &
  jw_child=$! jw_group=$((jw_enforce ? $! : $$))
  set +m
  if ((jw_enforce)); then
    # In a group of its own, it survives a kill of ours and can end the command.
    exec 9> >(
      set -m
      jw_watch_command <&0 &
    )
  else
    exec 9> >(jw_watch_command)
  fi

  while [[ -z $jw_signal ]] && kill -0 "$jw_child" 2>/dev/null; do wait "$jw_child" 2>/dev/null; done
  cut=$jw_signal
  if [[ $cut == ALRM ]]; then
    jw_stop_command 3
  elif [[ $cut ]]; then
    jw_note "signal=$cut"
    jw_stop_command 25
  fi
  # Bash can lose the status of a child that dies just as a signal interrupts `wait`, and would then wait for ever.
  if [[ $cut$jw_nudge && $'\n'$(jobs -pr)$'\n' == *$'\n'$jw_child$'\n'* ]] && ! kill -0 "$jw_child" 2>/dev/null; then
    status=143 cut=${cut:-$jw_nudge}
  else
    wait "$jw_child" 2>/dev/null
    status=$?
  fi
  jw_epoch
  ended=$jw_now jw_signal=''

  # What follows can be slow, and a kill during it must not get the command run again.
  [[ -z $cut && ($jw_expect || ${#jw_outputs[@]} != 0) ]] && jw_note "finished=$status"
  if [[ $jw_expect && $status == 0 ]]; then
    LC_ALL=C grep -qF -e "$jw_expect" "$jw_dir/stdout" 2>/dev/null
    case $? in 0) said=yes ;; 1) said=no ;; esac
  fi
  [[ ${#jw_outputs[@]} == 0 ]] || jw_find_outputs
  [[ $jw_transfer ]] && jw_send_outputs_back
  jw_persist jw_mark_stdout "$status"
  jw_persist jw_save_exit "$status" "$cut" "$ended" "$said"
  trap : PIPE
  echo ended >&9 2>/dev/null
  [[ $status == 0 && -z $cut ]]
}

# $2 is 1 for the one runner that reports restarts.
jw_take() {
  jw_dir=$1
  if [[ ! -e $jw_dir/claim ]] && jw_read_spec && jw_claim; then return 0; fi
  [[ $2 == 1 && -e $jw_dir/claim ]] && jw_note_restart
  return 1
}

# The status is never the command's own: Grid Engine gives 99 and 100 meanings.
jw_main() {
  local runner runners=()
  jw_attempts=${jw_elements[jw_element]} jw_signal='' jw_packed=''
  # A submission that was taken for refused has lost its files, and must leave the claims to the next.
  [[ $jw_transfer || -r $jw_environment ]] || exit 1
  if [[ $jw_transfer ]]; then
    mkdir -p result work && cp spec result/ && jw_take "$PWD/result" 1 || exit 1
    jw_cwd=$PWD/work
    jw_supervise || exit 1
  elif [[ $jw_attempts != *' '* ]]; then
    if jw_take "$jw_campaign/$jw_attempts" 1; then jw_supervise || exit 1; else [[ -e $jw_dir/claim ]] || exit 1; fi
  else
    jw_enforce=1 jw_packed=1
    jw_trap_signals
    for ((runner = 0; runner < jw_parallel; runner++)); do
      jw_run_pack "$runner" &
      runners+=($!)
    done
    jw_await "${runners[@]}"
    [[ -z $jw_signal ]] || exit 1
  fi
  exit 0
}

jw_main
