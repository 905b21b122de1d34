// Tells the user what a `run` does with the jobs that a change touches, so that no rerun comes as a surprise.
import { brief } from '../model/clues.js';
import { plural } from '../model/format.js';
import { isFinal, type JobState } from '../model/records.js';
import type { Mend, Review } from './mend.js';

/** `unblock` is the return of blocked jobs, and `stale` and `lost` what no mend deals with. */
type Kind = Mend['kind'] | 'unblock' | 'stale' | 'lost';

/** Jobs that are dealt with alike for one reason. `samples` are the first few: their indexes, and later their ids. */
export interface Described<Sample = string> {
  kind: Kind;
  /** Absent for the rest of a kind that has many reasons. */
  because?: string;
  jobs: number;
  samples: Sample[];
}

const maxReasons = 8;
const maxSamples = 3;

export function describeChange(
  { findings, states }: Review,
  mends: readonly (Mend | undefined)[],
): Described<number>[] {
  const kinds = new Map<Kind, Map<string | undefined, Described<number>>>();
  const add = (index: number, kind: Kind, reason: string): void => {
    const groups = kinds.get(kind) ?? new Map<string | undefined, Described<number>>();
    const because = groups.has(reason) || groups.size < maxReasons ? reason : undefined;
    const group = groups.get(because) ?? { kind, because, jobs: 0, samples: [] };
    if (group.jobs++ < maxSamples) group.samples.push(index);
    kinds.set(kind, groups.set(because, group));
  };
  for (const [index, found] of findings.entries()) {
    const mend = mends[index];
    if (mend) add(index, found?.wasBlocked ? 'unblock' : mend.kind, mend.because);
    if (found?.stale && mend?.kind !== 'rerun' && states.stateOf(index) === 'succeeded')
      add(index, 'stale', found.stale);
    if (found?.isRecipeLost && !mend && states.stateOf(index) !== 'failed')
      add(index, 'lost', "the attempt's spec and its definition are both lost");
  }
  return [...kinds.values()].flatMap((groups) => [...groups.values()]);
}

function jobsIn(described: readonly Described[], kind: Kind): number {
  return described.reduce((sum, group) => sum + (group.kind === kind ? group.jobs : 0), 0);
}

/** A heading with a line for each reason, or nothing if no job is of this kind. */
function paragraph(described: readonly Described[], kind: Kind, heading: (jobs: string) => string): string[] {
  const lines = described.flatMap(({ kind: own, because = 'other reasons', jobs, samples }) => {
    const ids = samples.map((id) => brief(id, 60)).join(', ') + (jobs > samples.length ? ', …' : '');
    return own === kind ? `  ${jobs === 1 ? `job ${ids}` : `${plural(jobs, 'job')} (${ids})`}: ${because}` : [];
  });
  return lines.length > 0 ? [[heading(plural(jobsIn(described, kind), 'job')), ...lines].join('\n')] : [];
}

/** `redone` is how many jobs `changed: redo` would run again in all. */
export function refusalToMix(described: readonly Described[], redone: number): string {
  const heading = (jobs: string): string =>
    `has been run with other commands or inputs, and their results must not be mixed by accident. The change touches ${jobs} with a result:`;
  return [
    ...paragraph(described, 'ask', heading),
    'Nothing was changed. Choose a way on, with the flag or with "changed:" in the file:',
    `  --changed redo  runs ${plural(redone, 'job')} again in all (--dry-run lists them)`,
    '  --changed keep  keeps those results, and applies the change to the other jobs',
    'Or undo the change, or give the changed campaign a new name (--name).',
  ].join('\n');
}

export function changeNotes(described: readonly Described[]): string[] {
  const unblocked = jobsIn(described, 'unblock');
  return [
    ...paragraph(described, 'rerun', (jobs) => `Running ${jobs} again:`),
    ...(unblocked > 0 ? [`Taking up ${plural(unblocked, 'job')} that could not run before.`] : []),
    ...paragraph(
      described,
      'replace',
      (jobs) => `Changing ${jobs} under way. What is queued is taken back, and what is running finishes:`,
    ),
    ...paragraph(described, 'keep', (jobs) => `Keeping the results of ${jobs}, although:`),
  ];
}

export function changeWarnings(
  name: string,
  described: readonly Described[],
  removed: { jobs: number; hasSteps: boolean },
): string[] {
  const stale = paragraph(described, 'stale', (jobs) => `the results of ${jobs} are stale:`).map(
    (text) =>
      `${text}\n"jobward redo ${name} JOB..." makes them again. "--changed redo" does so for all of them, and also for any result that an earlier "--changed keep" let stand.`,
  );
  const lost = paragraph(described, 'lost', (jobs) => `a change to ${jobs} cannot be seen:`).map(
    (text) => `${text}\nIf a command or a cell has changed since, "jobward redo ${name} JOB..." runs the job again.`,
  );
  const fate = removed.hasSteps
    ? 'They have left their groups, and those that have not started are cancelled.'
    : `A change to its command or settings applies to them too. "jobward cancel ${name} JOB..." stops those that have not ended. To start without them, give the campaign a new name (--name).`;
  const missing = `${plural(removed.jobs, 'job')} of the earlier list, missing from this one, stay in the campaign. ${fate}`;
  return [...stale, ...lost, ...(removed.jobs > 0 ? [missing] : [])];
}

interface Prospects {
  state: JobState;
  mend?: Mend;
  stale?: string;
  isNew: boolean;
  isInFlight: boolean;
  isHeldBack: boolean;
}

/** Whether a `run` would give a job an attempt, and why or why not. */
export function forecastOf({ state, mend, stale, isNew, isInFlight, isHeldBack }: Prospects): {
  runs: boolean;
  why: string;
} {
  const isDue = mend?.kind === 'rerun' || !isFinal(state);
  if (isDue && isHeldBack) return { runs: false, why: 'it is held back by --first' };
  if (mend?.kind === 'keep') return { runs: false, why: `its result is kept, although ${mend.because}` };
  if (mend) return { runs: true, why: mend.because };
  if (isInFlight) return { runs: false, why: 'it is already queued or running' };
  if (isDue) return { runs: true, why: isNew ? 'it is new' : 'it has not run yet' };
  if (stale && state === 'succeeded') return { runs: false, why: `it has succeeded, but ${stale}` };
  return { runs: false, why: state === 'succeeded' || state === 'failed' ? `it has ${state}` : `it is ${state}` };
}
