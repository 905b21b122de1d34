// A job's record as text.
import { formatBytes, formatDuration, plural } from '../../model/format.js';
import type { AttemptRecord, JobRecord } from '../../model/records.js';
import type { JobLine, Logs } from '../../protocol/commands.js';
import { nextStep } from './next-step.js';
import { indent } from './terminal.js';

const linesShown = 6;

/** One line of `status --jobs`. */
export function renderJobLine({ id, state, cause, note, attempts }: JobLine): string {
  const { host = '', schedulerId = '', evidence = [] } = attempts.at(-1) ?? {};
  let why = note === state ? '' : note;
  if (state === 'failed' || state === 'unverified' || state === 'verifying') why ??= evidence.join('; ');
  if (state === 'failed') why = `${cause}: ${why}`;
  const tries = plural(attempts.length, 'attempt');
  return [id.padEnd(12), state.padEnd(10), tries.padEnd(11), schedulerId.padEnd(12), host.padEnd(10), why]
    .join(' ')
    .trimEnd();
}

function usedOfRequested(
  used: number | undefined,
  requested: number | undefined,
  format: (value: number) => string,
): string {
  if (used === undefined) return `not measured${requested === undefined ? '' : `; it asked for ${format(requested)}`}`;
  return `${format(used)}${requested === undefined ? '' : ` of ${format(requested)}`}`;
}

function renderAttempt(attempt: AttemptRecord): string {
  const { number, cause, host, schedulerId, requested, used, version, command = '' } = attempt;
  const where = [
    schedulerId && `${attempt.packed ? 'sharing scheduler job' : 'scheduler job'} ${schedulerId}`,
    host && `on ${host}`,
  ]
    .filter(Boolean)
    .join(' ');
  const rows: [string, string | number | undefined][] = [
    ['rerun', attempt.rerunBecause],
    ['command', version && `version ${version}: ${command}`],
    ...attempt.evidence.map((line): [string, string] => ['evidence', line]),
    ['time', usedOfRequested(used.walltimeSeconds, requested.walltimeSeconds, formatDuration)],
    ['estimate', requested.estimateSeconds && formatDuration(requested.estimateSeconds)],
    ['memory', usedOfRequested(used.memoryBytes, requested.memoryBytes, formatBytes)],
    ['CPU', used.cpuSeconds && `${formatDuration(used.cpuSeconds)} on ${plural(requested.cpus, 'CPU')}`],
    ['request', attempt.requestedBecause],
    ['restarts', attempt.restarts],
    ['started', attempt.startedAt],
    ['decision', attempt.decision],
    ['directory', attempt.directory],
  ];
  const lines = rows.flatMap(([label, value]) => (value ? `  ${label.padEnd(10)} ${value}` : []));
  return [`Attempt ${number}: ${cause ?? 'not ended'}${where && ` (${where})`}`, ...lines].join('\n');
}

function renderLastLines(logs: Logs | undefined): string[] {
  const [stdout = '', stderr = ''] = (['stdout', 'stderr'] as const).map((stream) => {
    const lines = logs?.[stream]?.text.trimEnd().split('\n').slice(-linesShown) ?? [];
    return lines.map((line) => (line.length > 200 ? `…${line.slice(-200)}` : line)).join('\n');
  });
  // A job script may send both streams to one log, whose end is then in both.
  const texts = stdout === stderr ? { 'stdout and stderr': stdout } : { stdout, stderr };
  return Object.entries(texts).flatMap(([stream, text]) =>
    text ? [`Last lines of ${stream}:`, indent(text, '  | ')] : [],
  );
}

function heading({ id, state, cause, note }: JobRecord): string {
  const why = cause && cause !== state ? ` (${cause})` : '';
  return `Job ${id}: ${state}${why}${note && note !== state ? `, ${note}` : ''}`;
}

/** What `explain` prints: every attempt, the last lines of output, and what to do next. */
export async function renderJob(name: string, job: JobRecord, logs: Logs | undefined): Promise<string> {
  const result = job.result === undefined ? [] : [`Result: ${JSON.stringify(job.result)}`];
  return [
    heading(job),
    ...result,
    ...job.attempts.map(renderAttempt),
    ...renderLastLines(logs),
    ...(await nextStep(name, job, logs)),
  ].join('\n');
}

/** What `run` prints about a job that did not succeed: its last attempt, and what to do next. */
export async function renderFailure(name: string, job: JobRecord, logs: Logs | undefined): Promise<string> {
  const { evidence = [], decision, directory, host } = job.attempts.at(-1) ?? {};
  const body = [
    ...evidence.map((line) => `Evidence: ${line}`),
    ...(decision ? [`Decision: ${decision}`] : []),
    ...renderLastLines(logs),
    ...(directory ? [`Directory: ${directory}${host ? ` (it ran on ${host})` : ''}`] : []),
    ...(await nextStep(name, job, logs)),
  ];
  return [heading(job), indent(body.join('\n'))].join('\n');
}
