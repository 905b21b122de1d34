// Guesses at a failed submission from its plain English, for wrappers and filters that no adapter knows.
import { type Clue, findClues, type Pattern } from '../model/clues.js';
import { breakage, outage } from '../schedulers/diagnose/site-faults.js';
import { hints } from './application-messages.js';

export const spentAllocation = hints(
  'allocation-exhausted',
  /(?:insufficient|not (?:have )?(?:enough|sufficient)|negative|out of) (?!memory)(?:\w+ )?(?:balance|funds|credits?|allocation|SUs|service units|budget)/i,
  /(?<!memory )(?:allocation|budget|balance) (?:\S+ ){0,4}(?:exhausted|overdrawn|depleted|used up)/i,
);

/** A site's rule on where jobs may be submitted from. */
const wrongHost =
  /\b(?:cannot|can't|may not) be used as (?:an? )?submi(?:t|ssion) host|\b(?:cannot|can't|may not|not (?:allowed|permitted) to) submit (?:\w+ )?from (?:\w+ ){0,2}(?:node|host)/i;

/**
 * The first kind that any line matches counts, so that a job that may have been accepted is never taken for refused.
 */
const kinds: readonly (readonly Pattern[])[] = [
  hints(
    'submit-ambiguous',
    /\btimed out|Timeout(?:Expired|Error)|Connection reset|Broken pipe|Zero Bytes were|submit response/i,
  ),
  hints('disk-quota', /Dis[ck] quota exceeded|No space left on device/i),
  spentAllocation,
  hints(
    'submit-transient',
    /Connection refused|connect failure|(?:cannot|can't|could not|unable to) (?:connect|contact)|No route to host/i,
    /temporarily|try again later|too many (?:\w+ ){0,2}jobs|(?:due to|down for) maintenance/i,
    outage,
  ),
  hints('unknown', breakage),
  hints(
    'submit-rejected',
    /\b(?:invalid|illegal|unrecognized) \w|\bunknown (?:option|queue|partition|resource|project|account)|command not found|^\S*FileNotFoundError.{0,300}'(?:sbatch|[qb]sub)'/i,
    /\bnot (?:allowed|permitted|authori[sz]ed|a member|a valid)|(?:must|please) (?:specify|request|provide)|\bis required|cannot proceed|\brejected/i,
    wrongHost,
  ),
];

/** The clues in a text that is known to be a submit command's errors. */
export function submissionClues(text: string): Clue[] {
  return kinds.map((kind) => findClues(text, kind, 'submission')).find((clues) => clues.length > 0) ?? [];
}

const namesScheduler = /\b(?:sbatch|squeue|sacct|qsub|qstat|qacct|bsub|bjobs|condor_submit|condor_q)\b/;
const failedCalls = [
  wrongHost,
  new RegExp(
    String.raw`Command ['"].{0,200}${namesScheduler.source}.{0,1000}(?:returned non-zero|timed out|failed with)`,
  ),
  new RegExp(
    String.raw`${namesScheduler.source}'? (?:(?:command |call )?failed|submi(?:t|ssion) (?:error|failed))|running job via '${namesScheduler.source}`,
  ),
  new RegExp(
    String.raw`${namesScheduler.source}: (?:[Cc]ommand )?not found|No such file or directory: '${namesScheduler.source}`,
  ),
  /submission (?:failed|is not|has been|was (?:denied|refused|rejected))|Job not submitted|(?:Failed to|Error|Unable to) submit|(?:not|n't) (?:return|get|read) (?:a |the )?job ?id/i,
];

/** Whether a tool failed in calling the scheduler. Its stack trace and exit status are then not the job's. */
export function isFailedSchedulerCall(output: string): boolean {
  return failedCalls.some((call) => call.test(output));
}

/** What a submit command said, where that is mixed with a tool's own output. */
export function quotedSubmissionClues(output: string): Clue[] {
  return namesScheduler.test(output) || wrongHost.test(output) || /\bjob submission|\bjob not submitted/i.test(output)
    ? submissionClues(output)
    : [];
}
