// Listing, cancelling and resizing jobs, in the queue and in the history.
import * as z from 'zod';
import type { CommandResult } from '../../model/command.js';
import type { Size } from '../../model/resources.js';
import type { SchedulerJob } from '../../model/scheduler-job.js';
import { chunks, noInformation } from '../parsing.js';
import type { Conversation, HistoryQuery, SiteOptions } from '../scheduler.js';
import { literal } from './classad.js';
import { sizeAttributes } from './submit-description.js';
import { type JobAd, jobAd, withKnownSpellings } from './job-ad.js';
import { optionsSchema } from './options.js';
import { toSchedulerJob } from './scheduler-job.js';

const idsPerCommand = 2000;
/** How much further back than asked the history is read, since clocks differ and jobs reach it out of order. */
const historySlackSeconds = 3600;

const asJson = ['-json', '-attributes', Object.keys(jobAd.shape).join(',')];
const jobAds = z.array(z.record(z.string(), z.unknown()).transform(withKnownSpellings).pipe(jobAd));

/** Whether this names one job. On a command line, anything else would mean a whole cluster, a user or an option. */
export function isJobId(id: string): boolean {
  return /^\d+\.\d+$/.test(id);
}

function hasIdAmong(ids: string[]): string {
  return `stringListMember(strcat(ClusterId, ".", ProcId), ${literal(ids.join(','))})`;
}

export function succeeded({ exitCode, stderr }: CommandResult): boolean {
  return exitCode === 0 && !/^(?:-- Failed to|Error\b)/im.test(stderr);
}

function readAds(program: string, answer: CommandResult): JobAd[] {
  if (!succeeded(answer)) throw noInformation(program, answer);
  // With no jobs, condor_q prints nothing at all.
  if (!answer.stdout.trim()) return [];
  try {
    return jobAds.parse(JSON.parse(answer.stdout.slice(Math.max(0, answer.stdout.search(/^\[\s*$/m)))));
  } catch {
    throw noInformation(`${program}, whose output is not a list of jobs,`, answer);
  }
}

function* adsInQueue(constraint: string): Conversation<JobAd[]> {
  return readAds('condor_q', yield { argv: ['condor_q', '-allusers', '-constraint', constraint, ...asJson] });
}

export function* list({ user }: SiteOptions): Conversation<SchedulerJob[]> {
  return (yield* adsInQueue(`Owner == ${literal(user)}`)).map((ad) => toSchedulerJob(ad));
}

export function* history({ ids, tokens, since }: HistoryQuery, { user }: SiteOptions): Conversation<SchedulerJob[]> {
  const searches = [
    ...chunks([...new Set(ids.filter(isJobId))], idsPerCommand).map((some) => [
      '-constraint',
      hasIdAmong(some),
      '-match',
      String(some.length),
    ]),
    ...chunks(tokens, idsPerCommand).map((some) => [
      '-constraint',
      `Owner == ${literal(user)} && stringListMember(JobBatchName, ${literal(some.join(','))})`,
    ]),
  ];
  // Stop by EnteredCurrentStatus, since `-completedsince` needs a completion date and a removed job has none.
  const stop =
    since === undefined ? [] : ['-since', `EnteredCurrentStatus < ${Math.floor(since) - historySlackSeconds}`];
  const jobs = new Map<string, SchedulerJob>();
  for (const search of searches) {
    const ads = readAds('condor_history', yield { argv: ['condor_history', ...search, ...stop, ...asJson] });
    // If an id was used twice, keep the first, since condor_history prints the newest first.
    for (const job of ads.map((ad) => toSchedulerJob(ad))) if (!jobs.has(job.id)) jobs.set(job.id, job);
  }
  return [...jobs.values()];
}

export function* cancel(ids: string[]): Conversation<void> {
  for (const some of chunks(ids.filter(isJobId), idsPerCommand)) {
    const answer = yield { argv: ['condor_rm', '-reason', 'jobward', ...some] };
    const settled = /^Job (\d+\.\d+) (?:not found|(?:already )?marked for removal|already completed)/gm;
    const gone = new Set([...`${answer.stdout}\n${answer.stderr}`.matchAll(settled)].map(([, id]) => id));
    // Read each job's line, since condor_rm exits 0 if any one job was removed, and 1 if all had already gone.
    if (!some.every((id) => gone.has(id))) throw noInformation('condor_rm', answer);
  }
}

export function* update(ids: string[], size: Size, site: SiteOptions): Conversation<string[]> {
  const edits = Object.entries(sizeAttributes(size, optionsSchema.parse(site.options)));
  const updated: string[] = [];
  for (const some of chunks(ids.filter(isJobId), idsPerCommand)) {
    const waiting = `${hasIdAmong(some)} && (JobStatus == 1 || JobStatus == 5) && NumJobStarts == 0`;
    yield { argv: ['condor_qedit', '-constraint', waiting, ...edits.map(([name, value]) => `${name}=${value}`)] };
    // Ask the queue, since condor_qedit does not say which jobs it changed, and fails alike for none and for an outage.
    const changed = yield* adsInQueue(
      [hasIdAmong(some), ...edits.map(([name, value]) => `${name} == ${value}`)].join(' && '),
    );
    updated.push(...changed.map((ad) => toSchedulerJob(ad).id));
  }
  return updated;
}
