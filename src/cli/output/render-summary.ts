// A campaign's summary as text.
import { endedCount, jobCount } from '../../client/summary.js';
import { formatDuration, plural } from '../../model/format.js';
import { jobStates, type Summary } from '../../model/records.js';

const barWidth = 30;

export function countsLine({ counts }: Pick<Summary, 'counts'>): string {
  return jobStates.flatMap((state) => (counts[state] > 0 ? `${counts[state]} ${state}` : [])).join(', ');
}

export function progressBar(summary: Summary): string {
  const ended = endedCount(summary.counts);
  const filled = Math.floor((barWidth * ended) / Math.max(1, jobCount(summary)));
  return `${'█'.repeat(filled)}${'░'.repeat(barWidth - filled)} ${ended}/${jobCount(summary)}`;
}

export function renderSummary(summary: Summary): string {
  const { name, state, cluster, secondsLeft } = summary;
  return [
    `${name} on ${cluster}: ${state}. ${countsLine(summary) || 'no jobs'}`,
    ...renderSteps(summary),
    ...(secondsLeft === undefined ? [] : [`  About ${roughly(secondsLeft)} left, if it goes on as it has.`]),
    ...renderNotes(summary),
  ].join('\n');
}

/** An estimate is no better than about a tenth, so it is rounded to a unit that says so. */
function roughly(seconds: number): string {
  const unit = [86_400, 3600, 600, 60, 10].find((it) => seconds >= 4 * it) ?? 1;
  return formatDuration(Math.max(1, Math.round(seconds / unit)) * unit);
}

export function renderSteps({ steps = {} }: Summary): string[] {
  const width = Math.max(...Object.keys(steps).map(({ length }) => length));
  return Object.entries(steps).map(([step, counts]) => `  ${step.padEnd(width)}  ${countsLine({ counts })}`);
}

/** Why jobs that have ended have no verdict yet. Without this, a wait for an output that never comes looks like a hang. */
export function verifyingNote({ name, counts }: Summary): string {
  return `${plural(counts.verifying, 'job')}: ended, and jobward is waiting for an output or a record that may be late, for up to verify.timeout (by default 10m). "jobward status ${name} --jobs" says what is missing.`;
}

export function renderNotes(summary: Summary): string[] {
  const { name, counts, paused, waiting, stale, attention } = summary;
  return [
    ...(paused ? [`  Paused because ${paused.reason}. "jobward resume ${name}" carries on.`] : []),
    ...waiting.map(({ reason, jobs }) => `  ${plural(jobs, 'job')}: ${reason}`),
    ...(counts.verifying > 0 ? [`  ${verifyingNote(summary)}`] : []),
    ...(stale > 0
      ? [
          `  ${plural(stale, 'job')}: stale, with outputs gone or inputs changed. "jobward status ${name} --jobs" says which.`,
        ]
      : []),
    ...attention.map((text) => `  Attention: ${text}`),
  ];
}

/**
 * Marks a summary as not watched. A running campaign also gets a note that its counts may be old, which ends with
 * `fix`, a sentence on how to have it watched again.
 */
export function markUnwatched(summary: Summary, fix = `"jobward resume ${summary.name}" carries on.`): Summary {
  const { state, attention } = summary;
  const note = `nothing is watching it, so these counts may be old. ${fix}`;
  return {
    ...summary,
    watched: false,
    secondsLeft: undefined,
    attention: state === 'running' ? [note, ...attention] : attention,
  };
}
