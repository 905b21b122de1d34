// Which jobs have ended that a workflow or a client has not heard of, and how a campaign has come out.
import { pageSize } from '../model/plan.js';
import { type CampaignResult, isFinal, type JobFailure, type JobRecord } from '../model/records.js';
import { type Ends, endsWait, type KnownEnds, wantedJobs, type WaitStop } from '../protocol/ends.js';
import { readMendRequests } from './mending.js';
import type { Stored } from './names.js';
import { takeWithinPayloadLimit } from './payload-limit.js';
import { View } from './view.js';
import { jobRecords } from './job-records.js';
import { summaryOf } from './summary.js';

export const maxFailures = 100;

export interface FoundEnds {
  view: View;
  /** The wanted jobs that have ended, and the number of those that have not. */
  ended: number[];
  underWay: number;
}

/** Undefined while a change is being carried out, since jobs that look ended may be about to run again. */
export async function findEnds(stored: Stored, known: KnownEnds, checkLedger = false): Promise<FoundEnds | undefined> {
  if ((await readMendRequests(stored, stored.header.definition)).requests.length > 0) return undefined;
  const view = await View.of(stored);
  const { states } = view;
  if (checkLedger) await states.addFromLedger(stored);
  const found: FoundEnds = { view, ended: [], underWay: 0 };
  for (const [index, revision] of wantedJobs(known, view.definition.count)) {
    if (!isFinal(states.stateOf(index))) found.underWay++;
    else if ((states.revisions[index] as number) > revision) found.ended.push(index);
  }
  return found;
}

/** Undefined if there is nothing to tell yet. */
export async function describeEnds({ view, ended }: FoundEnds, stop?: WaitStop): Promise<Ends | undefined> {
  if (ended.length > 0) {
    const indexes = ended.slice(0, pageSize);
    const revisions = indexes.map((index) => view.states.revisions[index] as number);
    const records = takeWithinPayloadLimit(await jobRecords(view, indexes));
    // A job may have been reopened since it was found.
    const jobs = records.map((record, at): Ends['jobs'][number] => [
      indexes[at] as number,
      revisions[at] as number,
      record,
    ]);
    return { jobs: jobs.filter(([, , { state }]) => isFinal(state)) };
  }
  if (view.status && !endsWait(view.status, stop)) return undefined;
  // Where no status is stored, as for a job of `runJob` that is under way, the summary's follows from the jobs.
  const result = await resultOf(view, maxFailures);
  return endsWait(result, stop) ? { jobs: [], result } : undefined;
}

/** The campaign's summary, with its first `most` failures. */
export async function resultOf(view: View, most: number): Promise<CampaignResult> {
  const summary = await summaryOf(view);
  const wanted = Math.min(most, summary.counts.failed + summary.counts.unverified);
  const indexes: number[] = [];
  for (let index = 0; indexes.length < wanted && index < view.definition.count; index++)
    if (['failed', 'unverified'].includes(view.stateOf(index))) indexes.push(index);
  return { ...summary, failures: (await jobRecords(view, indexes)).map(failureOf) };
}

function failureOf({ id, cause = 'unknown', attempts }: JobRecord): JobFailure {
  return { id, cause, evidence: attempts.at(-1)?.evidence ?? [] };
}
