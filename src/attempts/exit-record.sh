# shellcheck shell=bash disable=SC2154,SC2034,SC2317
# Part of the wrapper: recording how a command has ended, in a way that outlasts a full disk or a write that NFS loses.

# Sets jw_setup_result. The command's shell notes in the claim when `setup` has finished, so setup failed if the claim
# is intact and has no such note.
jw_check_setup() {
  local claim=''
  jw_setup_result=''
  [[ $jw_setup ]] || return
  IFS= read -r -d '' claim 2>/dev/null <"$jw_claim_path"
  [[ $claim == *$'\nstarted='* && $claim != *$'\nsetup=done\n'* ]] && jw_setup_result=failed || jw_setup_result='done'
}

# Prints the exit record. Its last line, `end=1`, shows a reader that it is whole.
jw_write_exit() {
  printf 'format=1\nstatus=%s\ncut=%s\nstarted=%s\nended=%s\nsaid=%s\nexpected=%s\nsetup=%s\npreempted=%s\n' \
    "$jw_status" "$jw_cut" "$jw_claimed" "$jw_ended" "$jw_said" "$jw_expect_id" "$jw_setup_result" "$jw_preempted" || return
  printf 'warned=%s\noom=%s\nfull=%s\nmarked=%s\n' "$jw_warned" "$jw_oom" "$jw_full" "$jw_marked"
  times
  [[ ${#jw_outputs[@]} == 0 ]] || jw_describe_outputs
  echo end=1
}

# Repeats a command until it succeeds, the job is signalled or its directory is gone, so that a result outlasts a full
# disk.
jw_keep_trying() {
  until "$@"; do
    jw_follow_move
    [[ $jw_signal || ! -d $jw_dir ]] && return 1
    sleep 5
  done
}

# Appends the end marker to stdout, and sets jw_marked to whether it was stored. NFS reports a full disk only when a
# file is closed, which `cat` checks and Bash does not. For an empty stdout, checking its size afterwards saves that
# process, and a local disk reports it at once.
jw_mark_stdout() {
  local marker=$'\n'"[jobward] end $jw_marker status=$jw_status"
  jw_marked=yes
  if [[ $jw_disk_is_local ]]; then
    printf '%s\n' "$marker" >&7 || jw_marked=no
  elif [[ -s $jw_dir/stdout || ! -e $jw_dir/stdout ]]; then
    printf '%s\n' "$marker" | cat >&7 || jw_marked=no
  else
    printf '%s\n' "$marker" >&7 && : <"$jw_dir/stdout" && [[ -s $jw_dir/stdout ]] || jw_marked=no
  fi
}

# Detects a full disk with a test write, since the command's own complaint may not have been stored. Sets jw_full to the
# system's message.
jw_check_disk_full() {
  jw_full=$(LC_ALL=C dd if=/dev/zero of="$jw_dir/room" bs=65536 count=1 conv=fsync 2>&1 | grep -oE -m 1 'No space left on device|Dis[ck] quota exceeded')
  rm -f "$jw_dir/room"
}

# Writes the exit record, and reads it back to catch a write that NFS lost. The first try overwrites the placeholder
# that was made at the start, which needs no free block.
jw_save_exit() {
  local text=''
  if [[ $jw_tried ]]; then jw_write_exit >"$jw_dir/exit"; else jw_write_exit 1<>"$jw_dir/exit"; fi
  jw_tried=1
  IFS= read -r -d '' text <"$jw_dir/exit"
  [[ $text == format=*$'\nend=1\n' ]]
}

# Stops what the command has left running, and writes the exit record. Succeeds if the command did.
jw_record_end() {
  jw_ended=${EPOCHSECONDS:-$(date +%s)} jw_signal=''
  jw_follow_move
  if [[ -z $jw_cut ]]; then
    # Note the status at once. The steps below can be slow, and if the job is killed during them, this note keeps the
    # finished command from being run again.
    jw_note "finished=$jw_status"
    [[ -s $jw_dir/stderr ]] && PATH=$jw_path:$PATH jw_is_preempted "$jw_dir/stderr" && jw_preempted=1
    jw_stop_leftovers
    [[ $jw_warned ]] && jw_await_warning_note
  fi
  [[ ${#jw_script[@]} == 0 ]] || jw_finish_script
  if [[ $jw_expect && $jw_status == 0 ]]; then
    LC_ALL=C grep -qF -e "$jw_expect" "$jw_dir/stdout" 2>/dev/null
    case $? in 0) jw_said=yes ;; 1) jw_said=no ;; esac
  fi
  jw_check_oom "$jw_earlier_kills"
  jw_check_setup
  [[ ${#jw_outputs[@]} == 0 ]] || jw_find_outputs
  [[ $jw_transfer ]] && jw_send_outputs_back
  jw_mark_stdout
  [[ $jw_marked == yes && ($jw_status == 0 || $jw_cut) ]] || jw_check_disk_full
  jw_keep_trying jw_save_exit
  jw_tell_monitor EEE && jw_is_watched=1
  # A monitor that outlived its supervisor would be one more orphan for every other attempt of the pack to examine.
  [[ -z $jw_orphanage || $jw_lasting ]] || { exec 9>&- && wait "$jw_monitor" 2>/dev/null; }
  [[ $jw_status == 0 && -z $jw_cut ]]
}
