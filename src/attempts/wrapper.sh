# shellcheck shell=bash disable=SC2154,SC2034,SC2317
# Runs attempts on a compute node. Needs Bash 3.2. A submission's launcher sets these, then sources
# the wrapper's other parts and this file, joined into one:
#   jw_campaign     the campaign's directory            jw_token     the submission's name
#   jw_elements     attempt directories, by element     jw_element   which element this is
#   jw_id           the scheduler's id for this job     jw_parallel  attempts at a time
#   jw_enforce      1: the time and memory limits are ours to enforce
#   jw_time_signal  the scheduler's signal for "time is up"
#   jw_environment  the saved environment               jw_transfer  1: no shared file system
#   jw_end_time     when the scheduler will end the job jw_node_count the nodes that it has, if the scheduler says
#   jw_cpus         the CPUs of this scheduler job on each node
#   jw_is_preempted a function that asks the scheduler, given the command's stderr
#
# Each attempt has three main processes. The supervisor (jw_supervise) starts the command, waits for it and writes the
# exit record. The monitor (monitor.sh) writes the heartbeat and watches the limits. The third is the command itself.
# The user's text is only ever data, in the attempt's `spec`. run-files.ts reads the files that are written here.
# Functions return values in jw_ variables, since $(...) would cost a process. The locals of any function that is
# running when the command starts have that prefix too, so that they cannot shadow one of the job's variables.

# The system's programs come first, so that the user's PATH can neither replace one nor stall on network storage.
jw_path=$PATH
PATH=/usr/bin:/bin:${PATH:-/usr/local/bin}
jw_proc=${jw_proc:-/proc}
jw_run=$HOSTNAME.$$.$RANDOM

jw_read_epoch() { jw_now=${EPOCHSECONDS:-$(date +%s)}; }

jw_sleep_briefly() { sleep 0.1 2>/dev/null || sleep 1; }

# The parts for job scripts, packs and pilots follow this file in the joined wrapper, so that other jobs do not pay for
# parsing them.
jw_load_later_parts() {
  declare -F jw_run_pilot >/dev/null && return
  eval "$(sed '1,/^jw_main$/d' "${BASH_SOURCE[0]}")"
  declare -F jw_run_pilot >/dev/null || jw_refuse_to_start 'its wrapper is missing or damaged'
}

# USR1 and USR2 are the user's own signals, which are passed on. The others mean that the job must stop.
jw_trap_signals() {
  local signal
  jw_user_signal=''
  trap 'jw_forward_signal USR1' USR1
  trap 'jw_forward_signal USR2' USR2
  for signal in TERM INT HUP XCPU ALRM $jw_time_signal; do
    # shellcheck disable=SC2064
    trap "jw_signal=\${jw_signal:-$signal}" "$signal"
  done
}

jw_forward_signal() {
  jw_user_signal=$1
  [[ -z $jw_child ]] || kill -s "$1" "$jw_child" 2>/dev/null
}

# Starts the command and the monitor. The command leads its own process group, as a batch script does, so that a `kill
# 0` in it does not reach the wrapper.
jw_start_command() {
  jw_said='' jw_preempted='' jw_warned='' jw_full='' jw_tried='' jw_started=$SECONDS jw_oom_kills=0
  # If neither the spec nor the scheduler says how many nodes there are, assume several.
  ((jw_nodes)) || jw_nodes=${jw_node_count:-2}
  [[ ${#jw_outputs[@]} == 0 || ! -r $jw_cwd ]] || exec 5<"$jw_cwd"
  [[ -z $jw_cgroup ]] || jw_count_oom_kills
  jw_earlier_kills=$jw_oom_kills
  [[ -z $jw_orphanage ]] || read -r jw_old_orphans <"$jw_orphanage"
  [[ ${#jw_script[@]} == 0 ]] || jw_prepare_script
  set -m
  jw_exec_command </dev/null >&7 2>&8 3>&- 4<&- 5<&- 6<&- 7>&- 8>&- 9>&- 58>&- &
  jw_child=$!
  set +m
  [[ ${#jw_script[@]} == 0 ]] || exec 7>&59 8>&60 59>&- 60>&-
  if [[ $jw_lasting ]]; then
    echo "$jw_child $jw_walltime $jw_memory_kb $jw_stalled $jw_nodes ${#jw_outputs[@]} $jw_marker $jw_attempt ${jw_bundle:+b}" >&9
  else
    exec 9> >(jw_start_monitor)
    jw_monitor=$!
  fi
}

# Sets jw_status, and jw_cut to the signal for which the command was stopped, if any.
jw_wait_for_command() {
  while [[ -z $jw_signal ]] && kill -0 "$jw_child" 2>/dev/null; do wait "$jw_child" 2>/dev/null; done
  jw_cut=$jw_signal
  if [[ $jw_cut ]]; then
    jw_tell_monitor SSS
    [[ $jw_cut == ALRM ]] || jw_note "signal=$jw_cut"
    jw_rescan_processes
    jw_note_open_files
    # ALRM comes from the monitor, when it has found a reason to stop the command. Other signals come from outside.
    if [[ $jw_cut == ALRM ]]; then jw_stop_command 3; else jw_stop_command 25; fi
  fi
  # Bash can lose the status of a child that dies just as a signal interrupts `wait`, and would then wait for ever.
  if [[ $jw_cut$jw_user_signal$jw_warned && $'\n'$(jobs -pr)$'\n' == *$'\n'$jw_child$'\n'* ]] && ! kill -0 "$jw_child" 2>/dev/null; then
    jw_status=143 jw_cut=${jw_cut:-${jw_user_signal:-URG}}
  else
    wait "$jw_child" 2>/dev/null
    jw_status=$?
  fi
  # Status 143 means SIGTERM. It counts as a stop from outside only if the wrapper is signalled too, and a scheduler may
  # signal the command first, so wait a second for that.
  if [[ $jw_status == 143 && -z $jw_cut ]]; then
    [[ $jw_signal ]] || sleep 1
    jw_cut=$jw_signal
    [[ -z $jw_cut || $jw_cut == ALRM ]] || jw_note "signal=$jw_cut"
  fi
}

# S says that the command is being stopped, and E that it has ended. A letter is repeated because the monitor's timeout
# can strike in the middle of a line, and lose a character.
jw_tell_monitor() {
  trap : PIPE
  echo "$1" >&9 2>/dev/null
}

# Runs the claimed attempt in jw_dir, and succeeds if the command did.
jw_supervise() {
  [[ $jw_lasting ]] || jw_signal=''
  jw_trap_signals
  trap jw_warned=1 URG
  jw_supervisor=${BASHPID:-$(exec sh -c 'echo $PPID')}
  [[ -z $jw_fresh ]] || mkdir -p -- "$jw_cwd"
  exec 7>>"$jw_dir/stdout" 8>>"$jw_dir/stderr" || return 1
  echo >"$jw_dir/exit"
  exec 6<"$jw_dir"
  jw_start_command
  jw_wait_for_command
  jw_record_end
}

# Runs this element's attempts. It never exits with the command's status, because Grid Engine requeues or holds a job
# that exits 99 or 100. Outside a pack, it exits 0 only if the attempt succeeded here or was taken elsewhere.
jw_main() {
  local jw_runner jw_runners=()
  jw_attempts=${jw_elements[jw_element]} jw_signal='' jw_packed='' jw_child=''
  jw_find_cgroup
  # The worker deletes the files of a submission that it believes was refused. If such a job runs after all, it must
  # claim nothing, so that the next submission can.
  jw_read_environment || exit 1
  if [[ $jw_pilot_seat ]]; then
    jw_load_later_parts || exit 1
    jw_run_pilot
  elif [[ $jw_transfer ]]; then
    mkdir -p result work && cp spec result/ && jw_take "$PWD/result" 1 || exit 1
    jw_cwd=$PWD/work
    [[ ! -e after ]] || jw_own_exports=("JOBWARD_AFTER=$PWD/after")
    jw_supervise || exit 1
  elif [[ $jw_attempts != *' '* ]]; then
    if jw_take "$jw_campaign/$jw_attempts" 1; then jw_supervise || exit 1; else jw_is_taken || exit 1; fi
  else
    jw_load_later_parts || exit 1
    jw_enforce=1 jw_packed=1
    jw_trap_signals
    jw_prepare_for_many
    for ((jw_runner = 0; jw_runner < jw_parallel; jw_runner++)); do
      jw_run_pack "$jw_runner" &
      jw_runners+=($!)
    done
    jw_wait_and_forward "${jw_runners[@]}"
    [[ -z $jw_signal ]] || exit 1
  fi
  exit 0
}

jw_main
