// What to do about a job that did not succeed, with the command to type.
import type { JobAdvice } from '../../diagnosis/job-advice.js';
import { formatBytes, formatDuration } from '../../model/format.js';
import type { JobRecord } from '../../model/records.js';
import { pausesCampaign } from '../../policy/decide.js';
import type { Logs } from '../../protocol/commands.js';
import { asArgument } from './as-argument.js';

export async function nextStep(name: string, job: JobRecord, logs: Logs | undefined): Promise<string[]> {
  const [blocker] = job.blockedBy ?? [];
  if (blocker !== undefined)
    return [
      'Next: Cure the earlier job, and this one comes back by itself.',
      `  jobward explain ${name} ${asArgument(blocker)}`,
      ...(gathers(job, blocker) ? ['  To go on without that job, give the step that gathers it `allowFailures`.'] : []),
    ];
  if (!needsPerson(job)) return [];
  // The tables of advice are loaded only now, so that they do not slow the start of every command.
  const { adviseOnJob } = await import('../../diagnosis/job-advice.js');
  const advice = adviseOnJob(job, [logs?.stdout?.text, logs?.stderr?.text].filter(Boolean).join('\n'));
  return [...advice.steps, ...commands(name, job, advice)].map((line, n) => `${n === 0 ? 'Next: ' : '  '}${line}`);
}

/** Ids are `step/row`, or only `step` for a job of all rows. So a blocker of another row is one of several. */
function gathers({ id }: JobRecord, blocker: string): boolean {
  const rowOf = (it: string): string => it.replace(/^[^/]*\/?/, '');
  return rowOf(blocker) !== '' && rowOf(blocker) !== rowOf(id);
}

/** Whether the job has failed, has paused its campaign, or was cancelled through the scheduler. */
function needsPerson({ state, attempts }: JobRecord): boolean {
  const { cause = 'unknown', evidence = [] } = attempts.at(-1) ?? {};
  if (state === 'waiting') return pausesCampaign(cause);
  if (state === 'cancelled') return cause === 'cancelled' && !evidence.includes('it was cancelled on request');
  return state === 'failed' || state === 'unverified';
}

function commands(name: string, { id, state }: JobRecord, { needsChange, request = {} }: JobAdvice): string[] {
  if (state === 'waiting') return [`jobward resume ${name}`];
  if (state === 'unverified')
    return [
      `To look again: jobward recheck ${name} ${asArgument(id)}`,
      `To run it again: jobward retry ${name} ${asArgument(id)}`,
    ];
  const { walltimeSeconds, memoryBytes } = request;
  const flags = [
    ...(walltimeSeconds ? ['--walltime', formatDuration(walltimeSeconds)] : []),
    ...(memoryBytes ? ['--memory', formatBytes(memoryBytes)] : []),
  ];
  const retry = ['jobward retry', name, ...flags, asArgument(id)].join(' ');
  // `retry` sends the job as it was last run, so it would repeat a mistake in the command or the request.
  return needsChange
    ? [
        'If you change the command, its settings, sheet, job script or declared inputs: repeat your "jobward run", which takes up the change.',
        `If you change anything else, or nothing: ${retry}`,
      ]
    : [retry];
}
