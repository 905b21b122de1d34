# shellcheck shell=bash disable=SC2154,SC2034,SC2317
# Part of the wrapper: the claim, which lets only one wrapper run an attempt, and then logs what happens to it.

# Sets jw_dir to $1, and jw_claim_path. The claim of an attempt that came from a bundle lies beside that bundle.
jw_use_directory() {
  jw_dir=$1 jw_claim_path=$1/claim
  [[ -z $jw_bundle ]] || jw_claim_path=${1%/*}/bundled/${1##*/}
}

# Updates jw_dir if the project was moved under a running job. Descriptor 6 still leads to the attempt's directory.
jw_follow_move() {
  local moved
  [[ -d $jw_dir ]] || { moved=$(readlink "$jw_proc/self/fd/6" 2>/dev/null) && [[ -d $moved ]] && jw_use_directory "$moved"; }
}

# Appends lines to the claim, which also serves as the log of what happened to the attempt.
jw_note() {
  jw_follow_move
  printf '%s\n' "$@" >>"$jw_claim_path"
}

# Claims the attempt by creating its `claim` file exclusively, which is atomic on NFS too. Only one creator succeeds: a
# wrapper, which runs the attempt, or the worker, which revokes it.
jw_claim() {
  local created=''
  jw_claimed=${EPOCHSECONDS:-$(date +%s)}
  set -C
  {
    created=void
    # A bundle is removed before its claims are folded away, so a claim that is made after that counts for nothing.
    { [[ -z $jw_bundle ]] || true <"$jw_campaign/$jw_bundle"; } &&
      printf 'id=%s\nsubmission=%s\nelement=%s\nrun=%s\nhost=%s\npacked=%s\nstarted=%s\n' \
        "$jw_id" "$jw_token" "$jw_element" "$jw_run" "$HOSTNAME" "$jw_packed" "$jw_claimed" && created=1
    # The exit record's CPU times are the supervisor's so far. A pilot's runner has run others, whose times are subtracted.
    ((jw_lasting && jw_warn_at == 0 && ${#jw_script[@]} == 0)) && times
  } >"$jw_claim_path"
  set +C
  [[ $created == void ]] && rm -f "$jw_claim_path"
  [[ $created == 1 ]]
}

# Any of these files proves that the attempt was taken, even if its claim has been deleted since.
jw_is_taken() { [[ -e $jw_dir/claim || -e $jw_dir/stdout || -e $jw_dir/heartbeat || -e $jw_dir/exit ]]; }

# Notes a restart by the scheduler, which shows as a claim with this job's id from another run of the wrapper. The
# command is not run again: only the workflow decides on retries.
jw_note_restart() {
  local claim
  IFS= read -r -d '' claim <"$jw_claim_path"
  [[ $claim == "id=$jw_id"$'\n'*$'\nrun='* && $claim != *$'\n'"run=$jw_run"$'\n'* ]] && jw_note restarted=1
}

# Claims the attempt in directory $1, and fails if it is taken or cannot start. $2 is 1 if this runner is to note
# restarts, which only one of a pack's runners does.
jw_take() {
  jw_bundle=''
  jw_use_directory "$1"
  if ! jw_is_taken && jw_read_spec "$1/spec"; then
    jw_check_cwd || return
    jw_claim && return
  fi
  [[ $2 == 1 && -e $jw_dir/claim ]] && jw_note_restart
  return 1
}
