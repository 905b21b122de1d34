// What the kernel, shells, launchers and workflow tools write about a job that died, where the scheduler is silent.
import type { Cause } from '../model/causes.js';
import { brief, type Clue, findClues, type Pattern } from '../model/clues.js';
import { causeOfExitCode, causeOfSignal } from '../model/exit-status.js';
import { withoutSystemErrors } from '../policy/application-messages.js';
import { hints, hitOwnLimit } from './application-messages.js';
import { spentAllocation } from './submit-errors.js';

/** What the kernel, drivers, shells and launchers say of a process that they saw die. */
export const systemPatterns: readonly Pattern[] = [
  ...hints(
    'memory',
    /Memory cgroup out of memory|oom-kill:constraint=|Out of memory: Kill(?:ed)? process|invoked oom-killer/i,
    /\bOOMKilled\b(?!\W+false)|killed by the OOM killer|result 'oom-kill'|OOM killer terminated/i,
  ),
  ...hints('walltime', /\bCPU time limit exceeded|Cputime limit exceeded/i),
  ...hints(
    'node-failure',
    /uncorrectable (?:ECC|NVLink) error|CUDA_ERROR_ECC_UNCORRECTABLE|GPU (?:has fallen off the bus|is lost)/i,
    /Kernel panic - not syncing|Uncorrected (?:hardware )?memory error|MCE: Killing/,
  ),
  ...hints(
    'killed',
    /^Killed(?:: 9)?$|^z?sh: (?:\d+ )?killed\b|(?:: line \d+: {1,100}|^\[\d+\][+-]? {1,100})\d* *Killed\b|^Command terminated by signal 9$/,
    // A parent process reports these in an exception, which would otherwise be taken for its own error.
    /died with <Signals\.SIG(?:KILL|TERM)|is killed by signal: Killed|terminated with signal SIGKILL|\{SIGKILL\(-9\)/,
    /SignalException: Process \d+ got signal|Killed signal terminated program|failed \(exitcode: -9\)/,
    /(?:Error|Exception)\b.{0,300}\b(?:status|code):? (?:137|-9)\b/,
  ),
];

/** Signals with which a launcher stops the other tasks after one has failed. They count only if no status is quoted. */
const signalPatterns: readonly Pattern[] = hints(
  'killed',
  /^(?:Terminated|Hangup|User defined signal [12])$|: line \d+: +\d+ (?:Terminated|Hangup|User defined signal)/,
  /process killed \(SIGTERM\)|(?:[Rr]eceived|[Cc]aught|killed by|terminated by) (?:signal:? )?SIG(?:KILL|TERM)\b/,
  /srun: error: \S+ tasks? [\d,-]+: (?:Terminated|User defined signal)/,
);

/** What workflow tools and programs say in their own words of a limit that ended the job. */
const paraphrases: readonly Pattern[] = [
  ...hints(
    'memory',
    /\b(?:due to|because of) excessive memory us(?:e|age)\b/i,
    /ERROR_SCHEDULER_OUT_OF_MEMORY|\b(?:ran|run|running) out of memory|^(?:\S+: |\[\S+\] )*out of memory\b/i,
    /killed (?:by|due to|because of) (?:an? |the )?(?:out[- ]of[- ]memory|OOM)\b|\bused more (?:RAM|memory) than/i,
    /(?:exceed(?:ed|ing)|killed\b.{0,30}\breaching) (?:\S+ ){0,3}(?:memory (?:limit|budget|allocation)|max ?[RP]SS)(?! at some point)/i,
  ),
  ...hints(
    'walltime',
    /\bjob (?:\S+ )?(?:has |is )?timed[- ]out(?! (?:waiting|while|on))|not requeued because: timed-out/i,
    /ERROR_SCHEDULER_OUT_OF_WALLTIME|\bran out of wall ?-?time|\bwall ?-?(?:clock )?time (?:limit )?(?:was )?(?:exceeded|reached)/i,
    /\b(?:job|task|process|step|run)\b.{0,60}\b(?:exceeded|reached|hit) (?:\w+ ){0,3}(?:wall ?-?(?:clock|time)|(?:run ?)?time limit|time-?out)/i,
  ),
  ...hints('node-failure', /ERROR_SCHEDULER_NODE_FAILURE|due to (?:a )?node failure/i),
  ...hints('preempted', /\b(?:job|task|instance|VM)\b.{0,40}\b(?:is|was|has been|got) (?:being )?pre-?empted/i),
  ...spentAllocation,
  ...hints(
    'disk-quota',
    /\bnot enough (?:free )?(?:disk space|space on (?:the )?disk)|\bdisk (?:is )?full\b/i,
    /\b(?:due to|because of) excessive disk us(?:e|age)\b/i,
  ),
];

/** Lines that only advise or speculate about a limit, or are about another kind of memory or time. */
const speculation =
  /\b(?:may|might|could|can|will|would|if|unless|or|never|possibl[ey]|perhaps|likely|probably|usually|avoid|prevent|warn(?:ing)?|(?<!not )retrying|GPU|CUDA|HIP|heap)\b.{0,300}\b(?:memory|time|disk|node|pre-?empted)|\?/i;

/** The limits and failures that a log states in words of its own. */
export function paraphraseClues(text: string): Clue[] {
  const statements = withoutSystemErrors(text)
    .split('\n')
    .filter((line) => !speculation.test(line.slice(-2000)));
  const clues = findClues(statements.join('\n'), paraphrases, 'output');
  return clues.filter(({ cause }) => cause !== 'memory' || !hitOwnLimit(text));
}

/** A status of -1 is left out: far more programs mean "failed" by it than SIGHUP. */
const quotedSignal =
  /(?:\b(?:exited on|(?:killed|terminated|died) (?:by|with|from)|received|caught) signal:? (?:number )?|\(signal |\b(?:code|status|(?:exit|return) value):? -(?!1\b))(\d{1,2})\b(?!\.\d)/gi;
/** Cromwell gives the code 79 to a task that left none. */
const quotedStatus =
  /\b(?:exit(?:ed)?(?: with)?|return)(?: (?:exit|return|error))?[ _]?(?:code|status)[\s:=('"]{1,6}(?!79 which has not)(\d{1,3})\b/gi;
/** MPICH's launcher shows a signal's number as the exit code. */
const hydraSignal = /^= {1,5}EXIT CODE: (9|15)\b/gm;
/** A quoted 0 may be only one step's, and a quoted 9 or 15 may be a launcher's way to show SIGKILL or SIGTERM. */
const uninformativeStatuses = [0, 9, 15];

/** The statuses and signals that a launcher or a workflow tool quotes. */
export function quotedStatusClues(text: string): Clue[] {
  const clues = [
    ...quoted(text, quotedSignal, causeOfSignal),
    ...quoted(text, hydraSignal, causeOfSignal),
    ...quoted(text, quotedStatus, (code) => (uninformativeStatuses.includes(code) ? 'unknown' : causeOfExitCode(code))),
  ];
  // Go by the first that is quoted: later processes were stopped because of that one, or only pass its failure on.
  const inOrder = clues.toSorted((a, b) => a.index - b.index);
  // Intel's launcher lists the ranks by number, and those that it killed itself among them.
  const crashed = text.includes('KILLED BY SIGNAL') ? inOrder.find(({ clue }) => clue.cause !== 'killed') : undefined;
  const first = crashed ?? inOrder[0];
  return first ? [first.clue] : findClues(text, signalPatterns, 'output');
}

function quoted(text: string, pattern: RegExp, causeOf: (value: number) => Cause): { index: number; clue: Clue }[] {
  return [...text.matchAll(pattern)].flatMap(({ 0: words, 1: value, index }) => {
    const cause = causeOf(Number(value));
    return cause === 'unknown' ? [] : [{ index, clue: { cause, strength: 'hint', text: brief(`output: ${words}`) } }];
  });
}
