// The sentences and tables that the terminal and the page share.
import { brief } from '../model/clues.js';
import { jobStates, noCounts } from '../model/records.js';
import type { CauseGroup, MessageGroup } from './failures.js';
import type { Fit } from './fit.js';
import { isUnwatched, type Report } from './report.js';
import { type Spread, valuesForPercentile } from './spread.js';
import { flowYaml } from './spelling.js';
import type { Suggestion } from './suggestion.js';
import { bytes, counted, duration, number, percent } from './wording.js';

export interface TextTable {
  header: string[];
  rows: string[][];
  /** The positions of the columns that hold numbers, which are aligned to the right. */
  numeric: number[];
}

export function countsLine({ counts }: Pick<Report, 'counts'>): string {
  const states = jobStates.filter((state) => counts[state] > 0);
  return states.map((state) => `${number(counts[state])} ${state}`).join(', ') || 'no jobs';
}

export function alerts(report: Report): string[] {
  const { paused, attention, waiting, stale, counts } = report;
  const isOutOfDate = isUnwatched(report) && counts.queued + counts.running > 0;
  return [
    ...(isOutOfDate
      ? ['Nothing is watching the campaign, so queued and running jobs are as they were last seen.']
      : []),
    ...(paused ? [`Paused: ${paused.reason}`] : []),
    ...attention,
    ...(stale > 0 ? [`${counted(stale, 'job')} stale, with outputs gone or inputs changed`] : []),
    ...waiting.map(({ reason, jobs }) => `${counted(jobs, 'job')} waiting: ${reason}`),
  ];
}

export function spendingTable({ cpuHours }: Report): TextTable {
  return {
    header: ['Outcome', 'Attempts', 'CPU-hours', 'Share'],
    rows: cpuHours.byCause.map((row) => [
      row.wasted ? `wasted: ${row.cause}` : row.cause,
      number(row.attempts),
      hours(row.cpuHours),
      percent(row.cpuHours, cpuHours.total),
    ]),
    numeric: [1, 2, 3],
  };
}

export function stepsTable({ steps, byStep = [] }: Report): TextTable {
  const range = (spread: Spread | undefined, format: (amount: number) => string): string =>
    spread ? [...new Set([spread.median, spread.max].map(format))].join(', up to ') : '';
  return {
    header: ['Step', 'Jobs', 'CPU-hours', 'Wasted', 'Median time', 'Median memory'],
    rows: byStep.map(({ step, cpuHours, walltime, memory }) => [
      step,
      countsLine({ counts: steps?.[step] ?? noCounts() }),
      hours(cpuHours.total),
      percent(cpuHours.wasted, cpuHours.total),
      range(walltime, duration),
      range(memory, bytes),
    ]),
    numeric: [2, 3],
  };
}

export function versionsTable({ versions }: Report): TextTable {
  return {
    header: ['Version', 'Results', 'Such as', 'Command'],
    rows: versions.map(({ version = '(others)', command = '', changedSince, jobs, sampleJobs }) => [
      version,
      number(jobs),
      brief(sampleJobs.join(', '), 40),
      brief(command, 100) + (changedSince ? ` (kept, although ${brief(changedSince, 150)})` : ''),
    ]),
    numeric: [1],
  };
}

/** What to put in the next campaign's file, and the notes that go with it. */
export function nextCampaign({ suggestion, byStep = [] }: Report): { yaml: string; notes: string[] } | undefined {
  if (suggestion) return { yaml: suggestionYaml(suggestion), notes: suggestion.notes };
  const steps = byStep.flatMap(({ step, suggestion: own }) => (own ? { step, ...own } : []));
  if (steps.length === 0) return undefined;
  return {
    yaml: steps.map((it) => `# In step ${it.step}:\n${suggestionYaml(it)}`).join('\n'),
    notes: steps.flatMap(({ step, notes }) => notes.map((note) => `${step}: ${note}`)),
  };
}

/** Each key is on one line, so that it can be pasted at any depth of indentation. */
function suggestionYaml({ resources, pack }: Suggestion): string {
  return [`resources: ${flowYaml(resources)}`, ...(pack ? [`pack: ${flowYaml(pack)}`] : [])].join('\n');
}

function spreadPhrase({ count, median, p95, max }: Spread, format: (amount: number) => string): string {
  if (count === 1) return format(max);
  const percentile = count >= valuesForPercentile ? `, ${format(p95)} at the 95th percentile` : '';
  return `${format(median)} at the median${percentile} and ${format(max)} at most`;
}

export function hours(cpuHours: number): string {
  return cpuHours > 0 && cpuHours < 0.01 ? '<0.01' : number(cpuHours);
}

export function fitSentences({ used, requested, share, ranOut }: Fit, format: (amount: number) => string): string[] {
  const sentences = [
    used && `Measured for ${counted(used.count, 'attempt')} that succeeded: ${spreadPhrase(used, format)}.`,
    requested &&
      share &&
      (share.count === 1
        ? `That is ${percent(share.median)} of the ${format(requested.median)} requested.`
        : `At the median they asked for ${format(requested.median)}, and used ${percent(share.median)} of their request.`),
    ranOut > 0 && `${counted(ranOut, 'attempt')} ran out.`,
  ].filter((sentence) => typeof sentence === 'string');
  return sentences.length > 0 ? sentences : ['Not measured for any job that succeeded.'];
}

export function timeSentences({ walltime, estimates }: Report): string[] {
  const overruns =
    estimates.jobs > 0
      ? [`${number(estimates.exceeded)} of ${counted(estimates.jobs, 'job')} outran their estimate.`]
      : [];
  return [...fitSentences(walltime, duration), ...overruns];
}

export function waitsLine({ queueWaits: { spread } }: Report): string {
  if (!spread) return 'No attempt is known to have started.';
  return `${counted(spread.count, 'attempt')} waited ${spreadPhrase(spread, duration)}.`;
}

export function restartLines({ restarts }: Report): string[] {
  const { retries, jobsRetried, jobsRescued, continuations, byScheduler, reruns } = restarts;
  const lines = [
    retries > 0 &&
      `${counted(jobsRetried, 'job')} took ${counted(retries, 'more attempt')}; ${number(jobsRescued)} then succeeded.`,
    reruns > 0 && `A change or a redo had jobs run again ${counted(reruns, 'time')}.`,
    continuations > 0 && `${counted(continuations, 'attempt')} went on from a checkpoint.`,
    byScheduler > 0 && `The scheduler itself restarted jobs ${counted(byScheduler, 'time')}.`,
  ].filter((line) => line !== false);
  return lines.length > 0 ? lines : ['Nothing ran more than once.'];
}

export function causeLine({ attempts, jobs }: CauseGroup): string {
  return `${counted(attempts, 'attempt')}, ${jobs > 0 ? `${counted(jobs, 'job')} ended this way` : 'run again'}`;
}

/** A cause's commonest messages, and a last row for the rest. */
export function messageRows({ attempts, messages }: CauseGroup): MessageGroup[] {
  const rest = messages.reduce((left, group) => left - group.attempts, attempts);
  const rows = messages.map((group) => ({ ...group, message: group.message || '(no message)' }));
  return rest > 0 ? [...rows, { message: '(other messages)', attempts: rest, sampleJobs: [] }] : rows;
}

export function nodesTable({ failures }: Report): TextTable {
  return {
    header: ['Node', 'Failed', 'Attempts', 'Rate', 'Mostly'],
    rows: failures.nodes.map((node) => [
      node.host,
      number(node.failures),
      number(node.attempts),
      percent(node.failures, node.attempts),
      node.commonestCause,
    ]),
    numeric: [1, 2, 3],
  };
}

/** A time to the minute or second, such as `2026-03-01 14:05`. */
export function utc(iso: string, seconds = false): string {
  return iso.slice(0, seconds ? 19 : 16).replace('T', ' ');
}
