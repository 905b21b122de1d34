import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { campaignWorkflowId, handBackFailureType } from '../protocol/commands.js';
import { say } from './output.js';

/** Most troubles show at the start, and a campaign may wait for days. */
const rest = { firstMs: 3000, growth: 1.15, longestMs: 60_000 };
const deadlineMs = 3000;
/** What stops one lane stops them all. */
const lanesAsked = 2;

/**
 * Says why a campaign's activities are being retried, until it is stopped. Temporal is asked,
 * since a full disk or a lost login keeps the news out of the campaign's files.
 */
export function reportTroubles(client: Client, name: string, stopped: AbortSignal): void {
  const campaign = campaignWorkflowId(name);
  const ids = [campaign, ...Array.from({ length: lanesAsked }, (_, lane) => `${campaign}/lane/${lane}`)];
  const said = new Set<string>();
  const ask = async (id: string): Promise<void> => {
    const { raw } = await client.withDeadline(Date.now() + deadlineMs, () => client.workflow.getHandle(id).describe());
    for (const { lastFailure } of raw.pendingActivities ?? []) {
      const { applicationFailureInfo: info, message } = lastFailure ?? {};
      if (!message || !info || info.type === handBackFailureType || said.has(message)) continue;
      said.add(message);
      say(`Waiting, and trying again: ${message}`);
    }
  };
  const keepAsking = async (): Promise<void> => {
    for (let delay = rest.firstMs; ; delay = Math.min(delay * rest.growth, rest.longestMs)) {
      await sleep(delay, undefined, { signal: stopped });
      await Promise.allSettled(ids.map(ask));
    }
  };
  keepAsking().catch(() => {});
}
