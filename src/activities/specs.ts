import { type AttemptSpec, attemptSpec } from '../attempts/job-spec.js';
import type { Campaign } from '../clusters/cluster.js';
import type { JobEntry } from '../model/campaign.js';
import { indexOfKey } from '../model/job.js';
import type { ByJob, Target } from '../protocol/activities.js';
import { maxPayloadBytes } from '../protocol/payloads.js';
import { readEntries } from '../store/definition.js';
import { attemptPath } from '../store/layout.js';

export async function specsOf(
  campaign: Campaign,
  attempts: readonly Pick<Target, 'key' | 'size' | 'continues'>[],
): Promise<AttemptSpec[]> {
  const entries = await readEntries(
    campaign,
    campaign.definition,
    attempts.map(({ key }) => indexOfKey(key)),
  );
  return attempts.map((attempt, at) => attemptSpec(campaign, entries[at] as JobEntry, attempt));
}

export function directoryOf({ root }: Campaign, { key }: { key: string }): string {
  return `${root}/${attemptPath(key)}`;
}

export function byJob<T>(targets: readonly { key: string }[], answers: readonly T[]): ByJob<T> {
  return Object.fromEntries(answers.map((answer, at) => [indexOfKey(targets[at]?.key ?? ''), answer]));
}

/** As many of `answers`, from the front, as make one payload. The lane asks again for the rest. */
export function fitting<T>(answers: readonly T[]): T[] {
  let bytes = 0;
  const over = answers.findIndex((answer) => (bytes += Buffer.byteLength(JSON.stringify(answer))) > maxPayloadBytes);
  return answers.slice(0, over < 0 ? undefined : Math.max(1, over));
}
