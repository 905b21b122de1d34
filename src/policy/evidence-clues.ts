// What an attempt's evidence shows, as clues and as lines for people to read. classify.ts draws the verdict from them.
import type { Cause } from '../model/causes.js';
import type { Clue } from '../model/clues.js';
import type { Evidence, Exit } from '../model/evidence.js';
import { formatBytes, formatDuration, plural } from '../model/format.js';
import type { Attempt } from '../model/job.js';

/** What is known of an attempt apart from its evidence. */
export interface Circumstances extends Pick<Attempt, 'size' | 'packed' | 'stopping'> {
  /** Idleness from which a job counts as hung. */
  stalledSeconds: number;
  /** A history from before the patch `attempt-verdicts` is being replayed, and must get the verdicts that it got. */
  oldRules?: boolean;
}

const lowNodeMemoryPercent = 10;
/** How far a node's clock may be behind the scheduler's. */
const clockSlackSeconds = 2;
/**
 * How a command ends that is killed for memory before its wrapper hears of it: by the kernel's SIGKILL, or by the SIGINT
 * that LSF sends first. After a SIGTERM, the wrapper waits to see whether it gets one too.
 */
const memoryKillStatuses = new Set([137, 130]);

export function stateClue(cause: Cause, text: string): Clue {
  return { cause, strength: 'state', text };
}

/** The clues in the scheduler's record and in the logs. */
export function cluesOf({ scheduler, clues }: Evidence): Clue[] {
  return [...(scheduler?.clues ?? []), ...clues];
}

/** The scheduler's kills before the command ended. A memory kill's time is that of the job's end, so it always counts. */
export function killsDuring({ endedAt }: Exit, evidence: Evidence): Clue[] {
  return cluesOf(evidence).filter(
    ({ strength, cause, at }) => strength === 'kill' && (cause === 'memory' || at === undefined || at <= endedAt),
  );
}

/** The scheduler's clues that may explain why a command failed whose wrapper outlived it. */
export function cluesAboutExit(exit: Exit, evidence: Evidence, { packed, oldRules }: Circumstances): Clue[] {
  const diedOfSignal = exit.status > 128;
  if (!diedOfSignal) return packed ? [] : killsDuring(exit, evidence);
  if (oldRules) return cluesOf(evidence);
  // Whatever ended the whole pack, or killed the wrapper, came after the exit record. A kill for memory is different,
  // since it picks a single process.
  if (!packed) return cluesOf(evidence).filter(({ cause }) => cause !== 'killed');
  const mayBeVictim = exit.oomKill !== undefined || memoryKillStatuses.has(exit.status);
  return cluesOf(evidence).filter(({ cause }) => mayBeVictim && cause === 'memory');
}

/** The scheduler's record of a preemption outranks the command's status, since a program may save and exit 0. */
export function preemptionClues(exit: Exit, evidence: Evidence, { packed, oldRules }: Circumstances): Clue[] {
  if (oldRules) return [];
  const { scheduler, run } = evidence;
  const asked = exit.preempted
    ? [stateClue('preempted', 'the scheduler was preempting it when the command ended')]
    : [];
  const recorded = cluesOf(evidence).filter(({ cause, strength }) => cause === 'preempted' && strength !== 'hint');
  if (packed) {
    // A pack runs many jobs in turn. A preemption counts against a job that exited 0 only if it came while that job ran.
    const from = exit.status === 0 ? (run?.startedAt ?? 0) : 0;
    return [...recorded.filter(({ at }) => at !== undefined && at >= from && at <= exit.endedAt), ...asked];
  }
  // A job that the scheduler requeued after the command had finished is recorded as preempted too, so that is ignored.
  const inTime = recorded.filter(({ at = 0 }) => at <= exit.endedAt + clockSlackSeconds);
  return [...(scheduler?.restarts || run?.restarts ? [] : inTime), ...asked];
}

/** The restarts and signals that the wrapper has noted. */
export function wrapperClues({ run, scheduler }: Evidence): Clue[] {
  const restarts = Math.max(run?.restarts ?? 0, scheduler?.restarts ?? 0);
  return [
    ...(restarts > 0
      ? [stateClue('preempted', `the scheduler interrupted and requeued it ${plural(restarts, 'time')}`)]
      : []),
    ...(run?.signal ? [stateClue('killed', `the wrapper was sent SIG${run.signal} while the command ran`)] : []),
    ...(run?.orphaned ? [stateClue('killed', 'the wrapper was killed while the command ran')] : []),
  ];
}

/** Memory use near the limit does not prove a memory kill, but it is the likely reason for a SIGKILL. */
export function memoryLimitHints(evidence: Evidence, circumstances: Circumstances): Clue[] {
  const sigkill = evidence.exit ? evidence.exit.status === 137 && !evidence.exit.cut : !evidence.run?.signal;
  return sigkill && nearItsMemory(evidence, circumstances)
    ? describeMemory(evidence, circumstances).map((text) => ({ cause: 'memory', strength: 'hint', text }))
    : [];
}

export function nearItsMemory({ heartbeat }: Evidence, { size }: Circumstances): boolean {
  return (heartbeat?.peakBytes ?? 0) >= (size.memoryBytes ?? Infinity) * 0.95;
}

export function nodeLacksMemory({ heartbeat }: Evidence): boolean {
  return (heartbeat?.nodeFreePercent ?? 100) < lowNodeMemoryPercent;
}

export function describeMemory({ heartbeat }: Evidence, { size }: Circumstances): string[] {
  if (!heartbeat) return [];
  const { peakBytes, nodeFreePercent = 100 } = heartbeat;
  const request = size.memoryBytes ? ` of the ${formatBytes(size.memoryBytes)} requested` : '';
  return [
    ...(peakBytes ? [`it had used ${formatBytes(peakBytes)}${request}`] : []),
    ...(nodeFreePercent < lowNodeMemoryPercent
      ? [`the node had only ${nodeFreePercent}% of its memory free, so a neighbour is the likely cause`]
      : []),
  ];
}

export function describeLeftovers({ leftovers: left }: Exit): string[] {
  if (!left) return [];
  const which = left.count === 1 ? `a process (${left.name})` : `${left.count} processes (such as ${left.name})`;
  return [`the command left ${which} running, which the wrapper stopped`];
}

export function describeIdleness(seconds: number | undefined): string {
  return `it used no CPU and wrote nothing${seconds ? ` for ${formatDuration(seconds)}` : ''}`;
}

export function describeSchedulerState({ scheduler }: Evidence): string[] {
  if (!scheduler) return ['the scheduler no longer knows the job'];
  const { state, exitCode } = scheduler;
  return [`the scheduler says ${state}${exitCode === undefined ? '' : `, exit code ${exitCode}`}`];
}
